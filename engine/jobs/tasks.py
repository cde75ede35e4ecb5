"""What a job can do. Each task imports its part of the engine when it runs, and returns its report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.jobs.uploads import discard_uploads
from engine.progress import Progress
from engine.store import Workspace
from engine.wording import counted

if TYPE_CHECKING:
    from engine.store import Run


@dataclass(frozen=True)
class Task:
    title: str
    work: Callable[..., list[str]]
    endless: bool = False  # it runs until it is cancelled, so it has no progress to show
    then_score: bool = False  # it brings histories that the ranking should judge at once


def _ingest(
    workspace: Workspace,
    progress: Progress,
    paths: Sequence[str] = (),
    labels: Sequence[str] = (),
    prices: Sequence[tuple[str, str]] = (),
    complete: Sequence[str] = (),
    options: dict[str, Any] | None = None,
    file_options: dict[str, dict[str, Any]] | None = None,
) -> list[str]:
    from engine.ingest import Options, ingest

    report = ingest(
        workspace,
        paths,
        labels=labels,
        prices=prices,
        complete=complete,
        options=Options(**options or {}),
        file_options={path: Options(**own) for path, own in (file_options or {}).items()},
        progress=progress,
    )
    discard_uploads(workspace, map(Path, [*paths, *labels, *complete, *(path for _, path in prices)]))
    return report.lines()


def _remove(workspace: Workspace, progress: Progress, files: Sequence[str | int]) -> list[str]:
    from engine.ingest import remove

    return remove(workspace, files, progress).lines()


def _collect(workspace: Workspace, progress: Progress, **arguments: Any) -> list[str]:
    from engine.ingest.collect import collect

    return collect(workspace, progress=progress, **arguments).lines()


def _follow(workspace: Workspace, progress: Progress, query: str, **arguments: Any) -> list[str]:
    from engine.investigate import TraceQuery, fetch_and_trace

    return fetch_and_trace(workspace, TraceQuery.from_json(query), progress=progress, **arguments).lines()


def _prices(workspace: Workspace, progress: Progress, **arguments: Any) -> list[str]:
    from engine.ingest.collect import collect_prices

    return collect_prices(workspace, progress=progress, **arguments)


def _train(workspace: Workspace, progress: Progress, **settings: Any) -> list[str]:
    from engine.ranking import Settings, train

    run = train(workspace, Settings().changed(settings), progress=progress)
    return _run_report(run, workspace)


def _score(workspace: Workspace, progress: Progress) -> list[str]:
    from engine.ranking import score

    return _run_report(score(workspace, progress=progress), workspace)


def _evaluate(workspace: Workspace, progress: Progress, **options: Any) -> list[str]:
    from engine.ranking import evaluate

    evaluate(workspace, progress=progress, **options)
    return []


def _maps(workspace: Workspace, progress: Progress, run_id: str) -> list[str]:
    from engine.ranking import draw_maps

    for run in workspace.runs():
        if run.id == run_id:
            draw_maps(run, progress)
    return []


def _watch(workspace: Workspace, progress: Progress, folder: str | None, every: str) -> list[str]:
    """It takes no webhook and no endpoint, because any member of a team can start it."""
    from engine.watch import keep_watch, parse_duration

    for result in keep_watch(workspace, parse_duration(every), folder=folder):
        print(*result.lines(), *result.problems, sep="\n", flush=True)
    return []


def _run_report(run: "Run", workspace: Workspace) -> list[str]:
    ranked = counted(run.summary["accounts"], workspace.kind.noun)
    return [f"{ranked} ranked, {run.summary['flagged']:,} flagged."]


TASKS = {
    "ingest": Task("Adding data", _ingest),
    "remove": Task("Removing a file", _remove),
    "collect": Task("Fetching histories", _collect, then_score=True),
    "follow": Task("Following the money", _follow, then_score=True),
    "prices": Task("Fetching prices", _prices),
    "train": Task("Training", _train),
    "score": Task("Applying saved models", _score),
    "evaluate": Task("Testing forward in time", _evaluate),
    "maps": Task("Drawing maps", _maps),
    "watch": Task("Keeping watch", _watch, endless=True),
}
