"""Turning files into tables of our own columns, by the kind of thing that each holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.ingest.assets import AssetBook
from engine.ingest.formats.side import VERDICTS
from engine.ingest.labels import page_tags, read_labels
from engine.ingest.lookups import Lookups
from engine.ingest.market import divert_escrow, read_sales
from engine.ingest.offers import read_offers
from engine.ingest.options import Options
from engine.ingest.prices import read_prices
from engine.ingest.reading.cells import Cells, Context, is_null
from engine.ingest.reading.reader import Reader
from engine.ingest.reading.sheets import Sheet
from engine.ingest.reading.sources import Source
from engine.ingest.report import FileReport
from engine.ingest.side_tables import as_frame
from engine.ingest.storing.downloads import Downloads
from engine.ingest.storing.verdicts import read_verdicts
from engine.ingest.transfers import read_transfers
from engine.ingest.valuation import nfts_in, read_nfts
from engine.progress import Progress, within

_TURNS = 3
_PARTIES = ("sender", "receiver", "tx_hash")


@dataclass(frozen=True)
class Input:
    source: Source
    options: Options
    lists_complete: bool = False  # it names the accounts whose whole histories the other files hold


class Intake:
    """Streams transfers, and holds the rows of the small tables until the transfers are stored."""

    def __init__(self, options: Options, holds_skipped: bool = False) -> None:
        self.context = Context(options)
        self.report = self.context.report
        self.reader = Reader(self.context)
        self.files: list[tuple[Source, Options]] = []  # for each of the report's files
        self.downloads = Downloads()
        self._readers: dict[tuple[str, bool], Reader] = {}
        self._held: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._holds_skipped = holds_skipped
        self._lookups = Lookups()

    @property
    def is_simulated(self) -> bool:
        return any(reader.is_simulated for reader in self._readers.values())

    def transfers(self, inputs: list[Input], progress: Progress) -> Iterator[pa.Table]:
        total, done = sum(each.source.size for each in inputs) or 1, 0
        for turn in range(_TURNS):
            waiting = []
            for each in inputs:
                reader, source = self._reader_of(each), each.source
                sheets = reader.sheets(source)
                first = list(islice(sheets, 1))
                if first and _turn(reader, source, first[0]) > turn:
                    waiting.append(each)
                    continue
                share = within(progress, done / total, (done + source.size) / total)
                yield from self._route(reader.read(source, chain(first, sheets), share), each.lists_complete)
                self.files += [(source, each.options)] * (len(self.report.files) - len(self.files))
                done += source.size
            for (_, lists_complete), reader in self._readers.items():
                yield from self._route(reader.flush(), lists_complete)
            inputs = waiting
        for (_, lists_complete), reader in self._readers.items():
            if not lists_complete:
                reader.recogniser.refuse_unused_mapping()

    def understand(self, cells: Cells) -> pa.Table:
        assets = AssetBook(cells.options.chain)
        match cells.layout.format.kind:
            case "labels" if cells.layout.format is VERDICTS:
                verdicts, rest = read_verdicts(cells)
                if len(rest):
                    self.hold("labels", read_labels(rest))
                return verdicts
            case "labels":
                return read_labels(cells)
            case "prices":
                return read_prices(cells)
            case "offers":
                return read_offers(cells)
            case "sales":
                return read_sales(cells, assets)
            case "nfts":
                return read_nfts(cells)
            case "lookups":
                return self._lookups.read(cells)
        if cells.layout.format.uses_lookups:
            self._lookups.complete(cells)
        return read_transfers(cells, assets)

    def register(self, source: Source, file: FileReport) -> int:
        """Put a file that is read elsewhere in the report, and return its place."""
        self.report.files.append(file)
        self.context.sources.append(source)
        self.files.append((source, self.context.options))
        return len(self.files) - 1

    def hold(self, kind: str, *tables: pa.Table | pd.DataFrame) -> None:
        for table in filter(len, tables):
            self._held[kind].append(table if isinstance(table, pd.DataFrame) else as_frame(table))

    def held(self) -> dict[str, pd.DataFrame]:
        """The rows of each kind. `file` is their place in the report."""
        return {
            kind: pd.concat(frames, ignore_index=True).rename(columns={"source": "file"})
            for kind, frames in self._held.items()
        }

    def _reader_of(self, each: Input) -> Reader:
        """A reader pools small files, so each set of options has its own."""
        key = repr(each.options), each.lists_complete
        if key not in self._readers:
            self._readers[key] = Reader(replace(self.context, options=each.options))
        return self._readers[key]

    def _route(self, batches: Iterable[Cells], lists_complete: bool) -> Iterator[pa.Table]:
        for cells in batches:
            if lists_complete:
                self._hold_complete(cells)
                continue
            whole, table = cells.table, self.understand(cells)
            match kind := cells.layout.format.kind:
                case "transfers":
                    self._note_what_comes_with(table, cells, whole)
                    table, escrow = divert_escrow(table)
                    self.hold("market", escrow)
                    yield table
                case "sales":
                    self.hold("market", table)
                    self.hold("nfts", read_nfts(cells))
                case "lookups":
                    pass
                case _:
                    self.hold("verdicts" if cells.layout.format is VERDICTS else kind, table)

    def _note_what_comes_with(self, transfers: pa.Table, cells: Cells, whole: pa.RecordBatch) -> None:
        """`whole` has the rows of `cells` as they were before any was skipped."""
        self.hold("nfts", nfts_in(transfers))
        if history := cells.layout.format.history:
            self.downloads.see(transfers, history)
        if "sender_tag" in cells or "receiver_tag" in cells:
            for source in np.unique(cells.sources):
                tags = page_tags(replace(cells, table=cells.table.filter(cells.sources == source)))
                self.hold("labels", *(as_frame(each).assign(source=source) for each in tags))
        if self._holds_skipped and len(cells) < len(whole):
            skipped = replace(cells, table=whole.filter(~np.isin(_places(whole), _places(cells.table))))
            self.hold(
                "skipped",
                pa.table({name: skipped.text(name) for name in _PARTIES} | {"source": skipped.sources}),
            )

    def _hold_complete(self, cells: Cells) -> None:
        cells.skip_as_format_says()
        cells.skip(is_null(cells.text("account")), "without an account")
        self.hold("complete", pa.table({"account": cells.account("account"), "source": cells.sources}))
        for source in np.unique(cells.sources):
            file = self.report.files[source]
            file.kind, file.format = "complete", "complete histories"


def _turn(reader: Reader, source: Source, sheet: Sheet) -> int:
    """A file waits for those that may complete it, and longest if it has no times of its own."""
    layout = reader.layout(source, sheet) if sheet.table.num_columns else None
    if layout is None or not layout.format.uses_lookups:
        return 0
    return 1 if "timestamp" in layout.indices else 2


def _places(rows: pa.RecordBatch) -> np.ndarray:
    return rows["row"].to_numpy() << 24 | rows["source"].to_numpy()
