"""`score`: the saved models on the transfers that the workspace holds now."""

import numpy as np
import pyarrow as pa

from engine.progress import Progress, silent, within
from engine.ranking.drift import drift_warnings
from engine.ranking.outcome import Outcome
from engine.ranking.pipeline import Study, machine
from engine.ranking.publishing import publish_ranking
from engine.ranking.recipe import MODELS_FOLDER, Recipe
from engine.ranking.samples import publish_samples
from engine.store import Casebook, Run, Workspace, WorkspaceLike, latest_training, new_run

MIN_RISE = 0.2


def score(
    workspace: WorkspaceLike,
    *,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Run:
    """Publish a run made with the latest training's models. Its `changes` are new and risen accounts."""
    workspace = Workspace.open(workspace)
    with new_run(workspace) as run, machine(device, scheduler) as on:
        trained, previous = latest_training(workspace), workspace.runs()[-1]
        models = trained.copy_folder(MODELS_FOLDER, run)
        recipe, ledger, labels = Recipe.load(models), workspace.ledger(), Casebook(workspace).labels().label
        study = Study.prepare(
            ledger, labels, recipe.settings.seed, run.folder, on, within(progress, 0, 0.35), recipe
        )
        outcome = study.apply(recipe, models, np.empty(0, np.int64), on, within(progress, 0.35, 0.85))
        progress("Writing reasons", 0.85)
        drift = drift_warnings(study, models)
        summary = {
            "kind": "score",
            "device": on.device,
            "trained": trained.id,
            "weights": trained.summary["weights"],
            "is_probability": trained.summary["is_probability"] and not drift,
            "drift": drift,
        }
        order = publish_ranking(run, study, recipe, outcome, summary)
        publish_samples(run, study, recipe, outcome, order, on.device)
        run.put_table("changes", _changes(study, outcome, recipe, previous))
        study.tidy()
    return run


def _changes(study: Study, outcome: Outcome, recipe: Recipe, previous: Run) -> pa.Table:
    """New: flagged, and unknown to the previous run. Risen: known to it, and newly flagged or far higher."""
    before, flagged = previous.rows(study.ledger.keys), outcome.flagged(recipe.threshold)
    is_new = before < 0
    old_score, was_flagged = (previous.scores[name].to_numpy()[before] for name in ("score", "flagged"))
    risen = ~is_new & ~outcome.thin & ((flagged & ~was_flagged) | (outcome.score - old_score >= MIN_RISE))
    rows = np.flatnonzero((is_new & flagged) | risen)
    rows = rows[np.argsort(-outcome.score[rows], kind="stable")]
    return pa.table(
        {
            "account": study.ledger.accounts["account"].take(rows),
            "change": np.where(is_new[rows], "new", "risen"),
            "score": outcome.score[rows],
            "previous_score": pa.array(old_score[rows], mask=is_new[rows]),
        }
    )
