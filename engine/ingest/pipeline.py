"""One ingest: read every file, and publish all of it or none."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.errors import LedgerhoundError
from engine.ingest.elliptic.files import separate
from engine.ingest.elliptic.storing import store_graph
from engine.ingest.intake import Input, Intake
from engine.ingest.options import Options
from engine.ingest.reading.sources import Source, find_sources
from engine.ingest.report import Report
from engine.ingest.storing.coverage import store_coverage
from engine.ingest.storing.mending import mend_transfers
from engine.ingest.storing.pins import follow_pins
from engine.ingest.storing.readings import Readings
from engine.ingest.storing.settling import settle_tables
from engine.ingest.storing.unrecorded_files import release_mistaken_lists
from engine.ingest.storing.verdicts import store_verdicts
from engine.ingest.valuation import value_nfts
from engine.progress import Progress, silent, within
from engine.store import UNRECORDED, Change, Provenance, Workspace, WorkspaceLike

PathLike = Path | str
_READING_SHARE = 0.55
_TRANSFERS_SHARE = 0.95


def ingest(
    workspace: WorkspaceLike,
    paths: Iterable[PathLike] | PathLike = (),
    *,
    labels: Iterable[PathLike] | PathLike = (),
    prices: Mapping[str, PathLike] | Iterable[tuple[str, PathLike]] = (),
    complete: Iterable[PathLike] | PathLike = (),
    options: Options | None = None,
    file_options: Mapping[Any, Options] | None = None,
    coverage: Sequence[Mapping[str, Any]] | None = None,
    origin: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Report:
    """Add files and folders to a workspace, which is made if need be. A bad file leaves it as it was.

    `paths` may hold any kind of file; `labels` and `prices` (by asset) say outright what theirs hold, and
    `complete` lists the accounts whose whole histories are here. A file that was read before replaces that
    reading. `file_options` has, by path, the options of files and folders for which `options` do not hold.

    A collector gives `coverage` rows, which replace those of the same accounts, and the `origin` under which
    its pages are logged together.
    """
    options, origin = options or Options(), origin or (None if coverage is None else "Fetched histories")
    sources = [source for path in _each(paths) for source in find_sources(path)]
    sources += [source for path in _each(labels) for source in find_sources(path, "labels")]
    for asset, path in prices.items() if isinstance(prices, Mapping) else prices:
        sources += find_sources(path, "prices", asset)
    lists = [source for path in _each(complete) for source in find_sources(path, "labels")]
    if not sources and not lists and coverage is None:
        raise LedgerhoundError(
            "Nothing to ingest. After the workspace, name a file or folder, --labels or --prices."
        )
    graph_files, sources = separate(sources)
    chosen = {Path(path).expanduser().resolve(): own for path, own in (file_options or {}).items()}
    inputs = [Input(source, _options_of(source, chosen, options)) for source in sources]
    inputs += [Input(source, _options_of(source, chosen, options), lists_complete=True) for source in lists]

    with Workspace.creating(workspace) as opened, opened.change() as change:
        before = change.ledger
        intake = Intake(options, holds_skipped=before.table("ingest_log")["reading"].null_count > 0)
        readings = Readings(change, intake.report)

        def provenance() -> Provenance:
            files = intake.files
            taken = readings.take_in_fetched(files, origin) if origin else readings.take_in(files)
            return replace(taken, failures=intake.context.failures)

        unchanged = [readings.unchanged(each.source, each.options) for each in inputs]
        inputs = [each for each, file in zip(inputs, unchanged, strict=True) if not file]
        tables = intake.transfers(inputs, within(progress, 0, _READING_SHARE))
        sorting = within(progress, _READING_SHARE, _TRANSFERS_SHARE)
        for source, count in change.add_transfers(tables, sorting, scheduler, provenance).items():
            intake.report.files[source].added += count
        _report_voided(readings)
        if graph_files:
            store_graph(readings, graph_files, intake, within(progress, 0, _TRANSFERS_SHARE))
        _refuse_money_in_a_graph(change, intake.report)

        progress("Adding labels and values", _TRANSFERS_SHARE)
        held = intake.held()
        mend_transfers(readings, held.get("skipped"))
        release_mistaken_lists(readings)
        settle_tables(readings, held, intake.context.sources)
        downloads = [] if origin else intake.downloads.records(intake.report)
        store_coverage(readings, downloads, held.get("complete"), coverage or ())
        if change.manifest != before.manifest:
            value_nfts(change, before)
        if intake.is_simulated:
            change.update(simulated=True)
        if "verdicts" in held:
            store_verdicts(opened, held["verdicts"], intake.report)
        readings.write_log(change.manifest != before.manifest, intake.is_simulated)
    intake.report.files[:0] = filter(None, unchanged)
    if change.has_dropped_legs:
        follow_pins(opened, before, intake.report)
    return intake.report


def _options_of(source: Source, chosen: dict[Path, Options], default: Options) -> Options:
    """Its own, or those of the nearest folder that has any."""
    path = source.path.resolve()
    return next((chosen[place] for place in (path, *path.parents) if place in chosen), default)


def _report_voided(readings: Readings) -> None:
    voided = readings.change.voided.copy()
    for file, number in zip(readings.report.files, readings.numbers, strict=True):
        if number != UNRECORDED and number in voided:
            file.skipped["of failed transactions"] += voided.pop(number)
    if voided:
        readings.report.note(f"Earlier rows of failed transactions, now left out: {voided.total():,}.")


def _refuse_money_in_a_graph(change: Change, report: Report) -> None:
    money = [file for file in report.files if file.kind in ("transfers", "sales", "offers", "prices")]
    if money and not change.ledger.kind.has_amounts:
        raise LedgerhoundError(
            f"{money[0].name}: {money[0].kind} cannot join a transaction graph. Name a new workspace."
        )


def _each(paths: Iterable[PathLike] | PathLike) -> Iterable[PathLike]:
    return [paths] if isinstance(paths, Path | str) else paths
