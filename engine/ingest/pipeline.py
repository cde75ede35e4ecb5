"""One ingest: read every file, and publish all of it or none."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from engine.errors import LedgerhoundError
from engine.ingest import log
from engine.ingest.assets import AssetBook
from engine.ingest.labels import page_tags, read_labels, store_labels
from engine.ingest.offers import read_offers, store_offers
from engine.ingest.options import Options
from engine.ingest.prices import read_prices, store_prices
from engine.ingest.reading.cells import Cells, Context
from engine.ingest.reading.reader import Reader
from engine.ingest.reading.sources import Source, find_sources
from engine.ingest.report import Report
from engine.ingest.side_tables import as_frame, put_frame, stored_frame
from engine.ingest.transfers import read_transfers
from engine.progress import Progress, silent, within
from engine.store import Change, Workspace, WorkspaceLike

PathLike = Path | str
_READING_SHARE = 0.5


def ingest(
    workspace: WorkspaceLike,
    paths: Iterable[PathLike] | PathLike = (),
    *,
    labels: Iterable[PathLike] | PathLike = (),
    prices: Mapping[str, PathLike] | Iterable[tuple[str, PathLike]] = (),
    options: Options | None = None,
    coverage: Sequence[Mapping[str, Any]] | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Report:
    """Add files and folders to a workspace, which is made if need be. A bad file leaves it as it was.

    `paths` may hold any kind of file; `labels` and `prices` (by asset) say outright what theirs hold.
    `coverage` rows, from a collector, replace those of the same accounts.
    """
    sources = [source for path in _each(paths) for source in find_sources(path)]
    sources += [source for path in _each(labels) for source in find_sources(path, "labels")]
    for asset, path in prices.items() if isinstance(prices, Mapping) else prices:
        sources += find_sources(path, "prices", asset)
    if not sources and coverage is None:
        raise LedgerhoundError("Nothing to ingest. Name a file or folder, --labels or --prices.")
    with Workspace.creating(workspace) as opened, opened.change() as change:
        before = change.manifest
        job = Ingestion(change, options or Options())
        tables = job.transfers(sources, within(progress, 0, _READING_SHARE))
        added = change.add_transfers(tables, within(progress, _READING_SHARE, 0.95), scheduler)
        for source, count in added.items():
            job.report.files[source].added += count
        progress("Adding labels and prices", 0.95)
        job.store_the_rest()
        if coverage:
            rows = pd.concat([stored_frame(change, "coverage"), pd.DataFrame(coverage)])
            put_frame(change, "coverage", rows.drop_duplicates("account", keep="last").sort_values("account"))
        if change.manifest != before:
            log.record(change, job.report)
    return job.report


def _each(paths: Iterable[PathLike] | PathLike) -> Iterable[PathLike]:
    return [paths] if isinstance(paths, Path | str) else paths


class Ingestion:
    """Streams transfers to the store, and holds the small tables back until the transfers are in."""

    def __init__(self, change: Change, options: Options) -> None:
        self.change = change
        self.context = Context(options)
        self.report = self.context.report
        self.reader = Reader(self.context)
        self.assets = AssetBook(change.ledger.assets, options.chain)
        self.held: dict[str, list[pa.Table]] = defaultdict(list)

    def transfers(self, sources: list[Source], progress: Progress) -> Iterator[pa.Table]:
        total, done = sum(source.size for source in sources) or 1, 0
        for source in sources:
            progress("Reading files", done / total)
            for cells in self.reader.read(source, self.reader.sheets(source)):
                yield from self._convert(cells)
            done += source.size
        yield from chain.from_iterable(map(self._convert, self.reader.flush()))

    def _convert(self, cells: Cells) -> Iterator[pa.Table]:
        match kind := cells.layout.format.kind:
            case "transfers":
                yield read_transfers(cells, self.assets)
                self.held["labels"] += page_tags(cells)
            case "labels":
                self.held[kind].append(read_labels(cells))
            case "prices":
                self.held[kind].append(read_prices(cells))
            case "offers":
                self.held[kind].append(read_offers(cells))

    def store_the_rest(self) -> None:
        held = {
            kind: as_frame(pa.concat_tables(tables, promote_options="default"))
            for kind, tables in self.held.items()
            if tables
        }
        if self.reader.is_simulated:
            self.change.update(simulated=True)
        if "labels" in held:
            store_labels(self.change, held["labels"], self.report)
        if "offers" in held:
            store_offers(self.change, held["offers"], self.report)
        if "prices" in held:
            store_prices(self.change, held["prices"], self.context, self.assets)
