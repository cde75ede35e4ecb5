"""The parts that read the table of features. Each has a model for every fold."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.detectors import BoostedTrees, Linear, TreeSettings
from engine.graph import EXPOSURE, Graph, Known
from engine.ranking.labels.supervision import FOLDS, GROUPS, Floats, Rows, folds_of_group
from engine.ranking.parts.base import MAX_LOG_ODDS, Models, Part, Scoring, Task, Training
from engine.ranking.parts.fold_tables import (
    COVERAGE,
    Taught,
    fold_table,
    fold_tables,
    views_of,
)
from engine.ranking.parts.priors import small_trees, trees_for

_ROWS_AT_ONCE = 16_384


class TablePart(Part):
    """Boosted trees on every column, unless a subclass says otherwise."""

    detector: type[BoostedTrees | Linear] = BoostedTrees
    model_count = FOLDS  # or GROUPS, where a group's folds share one
    scores_everyone = True  # else only the accounts that are judged
    if_unfitted = -np.inf  # the log-odds where there was nothing to learn from

    def columns(self, models: Models) -> list[str]:
        return models.columns

    def read(self, models: Models, table: pd.DataFrame) -> NDArray[np.float32]:
        return table[self.columns(models)].to_numpy()

    def taught(self, training: Training, fold: int) -> Taught | None:
        return training.once(fold_tables)(fold).with_young

    def trees(self, training: Training, fold: int) -> TreeSettings:
        examples = training.once(fold_tables)(fold).whole.examples
        return trees_for(training.models.settings.trees, examples, training.supervision)

    def fit(self, training: Training) -> Iterable[Task]:
        models = training.models

        def task(fold: int, taught: Taught, settings: TreeSettings) -> None:
            features, seed = self.read(models, taught.table), training.supervision.seed + fold
            models.save(self.name, fold, model=self.detector.fit(features, taught.examples, settings, seed))

        for fold in range(self.model_count):
            if taught := self.taught(training, fold):
                yield partial(task, fold, taught, self.trees(training, fold))
            else:
                models.save(self.name, fold)

    def score_table(self, models: Models, fold: int, table: pd.DataFrame) -> Floats:
        if not (states := models.load(self.name, fold % self.model_count)):
            return np.full(len(table), self.if_unfitted)
        return (
            self.detector.restore(states["model"])
            .score(self.read(models, table))
            .clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        )

    def score(self, scoring: Scoring) -> Floats:
        return scoring.once(_score_tables)[self.name]

    def explain(self, models: Models, fold: int, table: pd.DataFrame) -> pd.DataFrame:
        model = self.detector.restore(models.load(self.name, fold % self.model_count)["model"])
        return pd.DataFrame(model.attributions(self.read(models, table)), table.index, self.columns(models))


def _score_tables(scoring: Scoring) -> dict[str, Floats]:
    """All the table's parts in one pass, since making the table costs more than reading it."""
    parts, folds = [part for part in scoring.parts if isinstance(part, TablePart)], scoring.known.folds
    wanted = np.arange(len(folds)) if scoring.everyone else scoring.judged
    by_fold = (wanted[folds[wanted] == fold] for fold in np.unique(folds[wanted]))
    batches = [rows for each in by_fold for rows in np.array_split(each, len(each) // _ROWS_AT_ONCE + 1)]
    task = partial(_score_rows, scoring.graph, scoring.known, scoring.models, parts, scoring.judged)
    odds = np.full((len(parts), len(folds)), -MAX_LOG_ODDS, np.float32)
    with scoring.known.holding():
        for rows, found in zip(batches, scoring.pool.map(task, batches), strict=True):
            odds[:, rows] = found
    return {part.name: each for part, each in zip(parts, odds, strict=True)}


def _score_rows(
    graph: Graph, known: Known, models: Models, parts: list[TablePart], judged: Rows, rows: Rows
) -> Floats:
    """The rows are of one fold."""
    fold, is_judged = int(known.folds[rows[0]]), np.isin(rows, judged)
    table = fold_table(graph, known, models, graph.subjects(rows), fold)
    odds = np.full((len(parts), len(rows)), -MAX_LOG_ODDS, np.float32)
    for part, found in zip(parts, odds, strict=True):
        if part.scores_everyone:
            found[:] = part.score_table(models, fold, table)
        elif is_judged.any():
            found[is_judged] = part.score_table(models, fold, table[is_judged])
    return odds


class Trees(TablePart):
    name, title, usual_weight = "trees", "Boosted trees", 0.42


class Regression(TablePart):
    name, title, usual_weight, detector = "linear", "Logistic regression", 0.26, Linear


class Peers(TablePart):
    """One column, as it stands. It needs no fitting, and so matters most with few labels."""

    name, title, usual_weight = "peers", "Peers' suspicion", 0.2
    fit, explain = Part.fit, Part.explain

    def score_table(self, models: Models, fold: int, table: pd.DataFrame) -> Floats:
        return table["peers.lean"].to_numpy()


class Baseline(TablePart):
    """Plain trees on the columns that use no labels, for comparison only."""

    name, title, scores_everyone = "baseline", "Baseline: trees alone", False

    def columns(self, models: Models) -> list[str]:
        return [name for name in models.columns if name not in EXPOSURE.features]

    def taught(self, training: Training, fold: int) -> Taught | None:
        return training.once(fold_tables)(fold).whole


class Familiarity(TablePart):
    """How much an account looks like any labelled one. The decision damps the scores of the others."""

    name, title, if_unfitted, revision = "familiarity", "Likeness to labelled accounts", np.inf, 2
    model_count = GROUPS

    def columns(self, models: Models) -> list[str]:
        return [*models.columns, COVERAGE]

    def taught(self, training: Training, fold: int) -> Taught | None:
        if training.fair_sample or training.supervision.mode != "labelled":
            return None
        views, hidden = training.once(views_of), folds_of_group(fold)
        examples = training.supervision.labelled_or_not(hidden)
        return views.taught(training.known, examples, examples.where(examples.labels == 1), fold, hidden)

    def trees(self, training: Training, fold: int) -> TreeSettings:
        return replace(
            small_trees(training.models.settings.trees), feature_share=0.5, rounds=40, learning_rate=0.25
        )
