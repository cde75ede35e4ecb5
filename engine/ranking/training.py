"""`train`: from a workspace's transfers and labels to a published ranking."""

from typing import Any

from engine.errors import LedgerhoundError
from engine.parties import parties_of
from engine.progress import Progress, silent, within
from engine.ranking.evaluation.held_out import held_out_evaluation, is_probability
from engine.ranking.labels.split import PAPER_SPLIT, parse_split
from engine.ranking.model_card import MODELS_FOLDER
from engine.ranking.outputs.drift import remember_recent
from engine.ranking.outputs.maps import draw_maps
from engine.ranking.outputs.scores import publish_ranking
from engine.ranking.pipeline import Dataset, Machine, fit, machine
from engine.ranking.settings import Settings
from engine.store import Run, Workspace, WorkspaceLike, new_run


def train(
    workspace: WorkspaceLike,
    settings: Settings | None = None,
    *,
    device: str = "auto",
    scheduler: str | None = None,
    maps: bool = False,
    progress: Progress = silent,
) -> Run:
    """Train on the workspace's labels and verdicts, score every account, and publish the run.

    The dashboard draws the t-SNE and UMAP maps when they are first opened. With `maps`, they are drawn now.
    """
    workspace = Workspace.open(workspace)
    with new_run(workspace) as run, machine(device, scheduler) as on:
        train_into(run, workspace, settings or Settings(), on, within(progress, 0, 0.9))
    if maps:
        draw_maps(run, within(progress, 0.9, 1))
    return run


def train_into(
    run: Run, workspace: Workspace, settings: Settings, on: Machine, progress: Progress, **summary: Any
) -> None:
    parties, split = parties_of(workspace), settings.split
    if parse_split(split) and split != PAPER_SPLIT and parties.ledger.kind.has_dates:
        raise LedgerhoundError("Only a transaction graph, such as Elliptic's, can be split by steps.")
    data = Dataset(parties, parties.labels, settings, run.folder, on, within(progress, 0, 0.13))
    ranking = fit(data, within(progress, 0.13, 0.88))
    progress("Writing reasons", 0.88)
    remember_recent(data, run.folder / MODELS_FOLDER)
    figures = held_out_evaluation(ranking, parties)
    summary |= {"kind": "train", "is_probability": is_probability(ranking)}
    publish_ranking(run, ranking, parties, summary)
    run.put_document("evaluation", figures | {"flagged_share": run.summary["flagged_share"]})
