"""Turning files into tables of our own columns, by the kind of thing that each holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from engine.ingest.assets import AssetBook
from engine.ingest.labels import page_tags, read_labels
from engine.ingest.lookups import Lookups
from engine.ingest.market import divert_escrow, read_sales
from engine.ingest.offers import read_offers
from engine.ingest.options import Options
from engine.ingest.prices import read_prices
from engine.ingest.reading.cells import Cells, Context
from engine.ingest.reading.reader import Reader
from engine.ingest.reading.sheets import Sheet
from engine.ingest.reading.sources import Source
from engine.ingest.side_tables import as_frame
from engine.ingest.transfers import read_transfers
from engine.ingest.valuation import nfts_in, read_nfts
from engine.progress import Progress, within

_TURNS = 3


class Intake:
    """Streams transfers, and keeps the rows of the small tables in `held` until the transfers are stored."""

    def __init__(self, options: Options, assets: AssetBook) -> None:
        self.context = Context(options)
        self.report = self.context.report
        self.reader = Reader(self.context)
        self.assets = assets
        self.held: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._lookups = Lookups()

    def transfers(self, sources: list[Source], progress: Progress) -> Iterator[pa.Table]:
        total, done = sum(source.size for source in sources) or 1, 0
        for turn in range(_TURNS):
            waiting = []
            for source in sources:
                sheets = self.reader.sheets(source)
                first = list(islice(sheets, 1))
                if first and self._turn(source, first[0]) > turn:
                    waiting.append(source)
                    continue
                share = within(progress, done / total, (done + source.size) / total)
                yield from self._route(self.reader.read(source, chain(first, sheets), share))
                done += source.size
            yield from self._route(self.reader.flush())
            sources = waiting
        self.reader.recogniser.refuse_unused_mapping()

    def understand(self, cells: Cells) -> pa.Table:
        match cells.layout.format.kind:
            case "labels":
                return read_labels(cells)
            case "prices":
                return read_prices(cells)
            case "offers":
                return read_offers(cells)
            case "sales":
                return read_sales(cells, self.assets)
            case "nfts":
                return read_nfts(cells, self.assets)
            case "lookups":
                return self._lookups.read(cells)
        if cells.layout.format.uses_lookups:
            self._lookups.complete(cells)
        return read_transfers(cells, self.assets)

    def _turn(self, source: Source, sheet: Sheet) -> int:
        """A file waits for those that may complete it, and longest if it has no times of its own."""
        layout = self.reader.layout(source, sheet) if sheet.table.num_columns else None
        if layout is None or not layout.format.uses_lookups:
            return 0
        return 1 if "timestamp" in layout.indices else 2

    def _route(self, batches: Iterable[Cells]) -> Iterator[pa.Table]:
        for cells in batches:
            table = self.understand(cells)
            match kind := cells.layout.format.kind:
                case "transfers":
                    self._hold("labels", *page_tags(cells))
                    self._hold("nfts", nfts_in(table))
                    table, escrow = divert_escrow(table)
                    self._hold("market", escrow)
                    yield table
                case "sales":
                    self._hold("market", table)
                    self._hold("nfts", read_nfts(cells, self.assets).drop_columns("source"))
                case "lookups":
                    pass
                case _:
                    self._hold(kind, table)

    def _hold(self, kind: str, *tables: pa.Table | pd.DataFrame) -> None:
        for table in filter(len, tables):
            self.held[kind].append(table if isinstance(table, pd.DataFrame) else as_frame(table))
