"""The models that read the table of features, one set for each fold, and the priors that feed it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from engine.detectors import BoostedTrees, Examples, Linear, TreeSettings, load_state, save_state
from engine.graph import Exposure, Graph
from engine.ranking.metrics import Flags, area_under_roc
from engine.ranking.supervision import GROUPS, Floats, Rows, Supervision, folds_of_group
from engine.ranking.table import Matrix, label_free_columns, training_exposure

# Telling labelled accounts from the rest no better than this, the labels are a fair sample of all accounts.
MAX_FAIR_SAMPLE_AUC = 0.6
MIN_CROWD = 50
LABELS_FOR_EXACT_CUTS = 5000


def _small(settings: TreeSettings) -> TreeSettings:
    return replace(
        settings, rounds=min(settings.rounds, 80), learning_rate=max(settings.learning_rate, 0.12), leaves=8
    )


def _for_examples(settings: TreeSettings, examples: Examples, supervision: Supervision) -> TreeSettings:
    if (supervision.labels[examples.rows] >= 0).all():
        plenty = len(examples.rows) >= LABELS_FOR_EXACT_CUTS
        return replace(settings, random_cuts=False, leaves=min(settings.leaves, 8)) if plenty else settings
    # Fraud hides in the crowd. Trees that could single those accounts out would learn to clear fraud.
    fraud = int(examples.labels.sum())
    return replace(
        settings, leaves=min(settings.leaves, 6), leaf_rows=40, shrinkage=max(settings.shrinkage, fraud / 50)
    )


def labels_are_a_fair_sample(graph: Graph, supervision: Supervision, settings: TreeSettings) -> bool:
    """Whether labelled accounts behave like all the others, so that the crowd has nothing to add."""
    if len(supervision.pool) < MIN_CROWD:
        return True
    examples = supervision.labelled_or_not(hidden=())
    features, held = graph.features[examples.rows], supervision.folds[examples.rows] % GROUPS == 0
    if len(np.unique(examples.labels[held])) < 2:
        return False
    trees = BoostedTrees.fit(features[~held], examples.where(~held), _small(settings), supervision.seed)
    labelled = examples.labels[held] == 1
    doubt = 2 * float(12 * labelled.sum()) ** -0.5
    return area_under_roc(labelled, trees.score(features[held])) + doubt < MAX_FAIR_SAMPLE_AUC


def fit_prior(
    graph: Graph, supervision: Supervision, group: int, least_crowd: float, settings: TreeSettings
) -> BoostedTrees:
    """A first guess from an account's own behaviour. A second round draws the crowd's harder cases."""
    features, hidden = graph.features, folds_of_group(group)

    def fit(examples: Examples) -> BoostedTrees:
        small = _for_examples(_small(settings), examples, supervision)
        return BoostedTrees.fit(features[examples.rows], examples, small, supervision.seed)

    examples = supervision.examples(hidden, least_crowd=least_crowd)
    if (supervision.labels[examples.rows] >= 0).all():
        return fit(examples)
    guesses = np.zeros(len(features), np.float32)
    guesses[supervision.pool] = expit(fit(examples).score(features[supervision.pool]))
    return fit(supervision.examples(hidden, guesses, least_crowd, clean=False))


@dataclass(frozen=True)
class FoldTable:
    """What the models that leave one fold out learn from."""

    examples: Examples
    labelled_or_not: Examples | None  # where the labels are no fair sample
    rows: Rows  # of both, ascending
    matrix: Matrix
    label_free_width: int

    @classmethod
    def of(
        cls, graph: Graph, exposure: Exposure, supervision: Supervision, fair_sample: bool, fold: int
    ) -> Self:
        view = exposure.view(fold % GROUPS)
        examples = supervision.examples([fold], view.prior)
        known = (
            supervision.labelled_or_not([fold])
            if not fair_sample and supervision.mode == "labelled"
            else None
        )
        rows = np.union1d(examples.rows, (known or examples).rows)
        label_free = label_free_columns(graph, rows)[1]
        matrix = np.hstack([label_free, training_exposure(view, rows, fold)])
        return cls(examples, known, rows, matrix, label_free.shape[1])

    def features(self, examples: Examples) -> Matrix:
        return self.matrix[np.searchsorted(self.rows, examples.rows)]


@dataclass(frozen=True)
class FoldModels:
    trees: BoostedTrees
    linear: Linear
    baseline: BoostedTrees  # plain trees on the label-free columns, for comparison only
    familiarity: BoostedTrees | None  # how much an account looks like any labelled one

    @classmethod
    def fit(cls, table: FoldTable, supervision: Supervision, settings: TreeSettings, seed: int) -> Self:
        examples, known = table.examples, table.labelled_or_not
        chosen, tuned = table.features(examples), _for_examples(settings, examples, supervision)
        return cls(
            BoostedTrees.fit(chosen, examples, tuned, seed),
            Linear.fit(chosen, examples),
            BoostedTrees.fit(chosen[:, : table.label_free_width], examples, tuned, seed),
            BoostedTrees.fit(table.features(known), known, _small(settings), seed) if known else None,
        )

    def score(self, table: Matrix, with_baseline: Flags) -> dict[str, Floats]:
        """Log-odds from each model. The baseline scores only the marked rows."""
        baseline = np.full(len(table), np.nan)
        if with_baseline.any():
            baseline[with_baseline] = self.baseline.score(
                table[with_baseline, : self.baseline.booster.num_feature()]
            )
        return {
            "trees": self.trees.score(table),
            "linear": self.linear.score(table),
            "peers": table[:, -1],
            "baseline": baseline,
            "familiarity": self.familiarity.score(table) if self.familiarity else np.full(len(table), np.inf),
        }

    def save(self, folder: Path, fold: int) -> None:
        save_state(
            folder / f"fold-{fold}.safetensors", {name: model for name, model in vars(self).items() if model}
        )


@lru_cache(maxsize=18)
def load_fold(folder: Path, fold: int) -> FoldModels:
    states = load_state(folder / f"fold-{fold}.safetensors")
    return FoldModels(
        BoostedTrees.restore(states["trees"]),
        Linear.restore(states["linear"]),
        BoostedTrees.restore(states["baseline"]),
        BoostedTrees.restore(states["familiarity"]) if "familiarity" in states else None,
    )
