"""`score`: the saved models on the transfers that the workspace holds now."""

from engine.graph import open_graph
from engine.parties import parties_of
from engine.progress import Progress, silent, within
from engine.ranking.model_card import MODELS_FOLDER, ModelCard, Outdated
from engine.ranking.outputs.drift import drift_warnings
from engine.ranking.outputs.scores import publish_ranking
from engine.ranking.pipeline import Dataset, Machine, apply, machine
from engine.ranking.settings import Settings
from engine.ranking.training import train_into
from engine.ranking.updating import growth_since, update_into
from engine.store import Run, Workspace, WorkspaceLike, latest_training, new_run


def score(
    workspace: WorkspaceLike,
    *,
    new_only: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Run:
    """Publish a run made with the latest training's models.

    Models whose inputs have changed are not applied. They are trained again with the stored settings, and
    the summary's `retrained` says why. With `new_only`, accounts that have no new transfers keep their
    scores, unless more has changed than that some transfers were added.
    """
    workspace = Workspace.open(workspace)
    with new_run(workspace) as run, machine(device, scheduler) as on:
        trained, previous = latest_training(workspace), workspace.runs()[-1]
        try:
            _apply_into(run, workspace, trained, previous if new_only else None, on, progress)
        except Outdated as why:
            settings = Settings().changed(trained.summary["settings"])
            note = f"The saved models were trained again, with the same settings, because {why}."
            train_into(run, workspace, settings, on, progress, retrained=note)
    return run


def _apply_into(
    run: Run, workspace: Workspace, trained: Run, kept: Run | None, on: Machine, progress: Progress
) -> None:
    parties = parties_of(workspace)
    ledger = parties.ledger
    graph = open_graph(ledger, run.folder)
    card = ModelCard.load(trained.folder / MODELS_FOLDER, graph.catalogue(ledger))
    if graph.clock(ledger, card.step_seconds).width != card.step_seconds:
        raise Outdated("the transfers now span far more time than those that they learned from")
    models = trained.copy_folder(MODELS_FOLDER, run)
    growth = growth_since(kept, ledger) if kept else None
    data = Dataset(parties, parties.labels, card, run.folder, on, within(progress, 0, 0.35), growth)
    if kept and growth:
        update_into(run, kept, data, growth, card, models, parties)
        return
    ranking = apply(data, card, models, None, within(progress, 0.35, 0.85))
    progress("Writing reasons", 0.85)
    drift = drift_warnings(data, models)
    is_probability = trained.summary["is_probability"] and not drift
    summary = {"kind": "score", "trained": trained.id, "drift": drift, "is_probability": is_probability}
    publish_ranking(run, ranking, parties, summary)
