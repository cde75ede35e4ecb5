"""A transaction graph forward in time: trees retrained before each test step, beside trees that stay frozen.

Only the trees are retrained. They read the given features and degrees, and flag at a probability of a half.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from engine.detectors import BoostedTrees, Examples
from engine.graph import GivenGraph
from engine.progress import Progress
from engine.ranking.judging import Jury, step_figures
from engine.ranking.metrics import Floats
from engine.ranking.settings import Settings
from engine.ranking.split import SplitByTime, in_words
from engine.ranking.table import Matrix, label_free_columns
from engine.workers import workers

HALF_LIFE_STEPS = 4
FLAGGED_FROM = 0.5


@dataclass(frozen=True)
class _Labelled:
    """One entry for each labelled transaction."""

    table: Matrix
    labels: NDArray[np.int8]
    steps: NDArray[np.int16]
    settings: Settings

    def scores(self, weights: Floats, wanted: NDArray[np.bool_]) -> Floats:
        """For the wanted transactions, from trees fitted on those that have weight."""
        rows = np.flatnonzero(weights)
        examples = Examples(rows, self.labels[rows], weights[rows] / weights[rows].mean())
        trees = BoostedTrees.fit(self.table[rows], examples, self.settings.trees, self.settings.seed)
        return expit(trees.score(self.table[wanted]))

    def retrained(self, step: int) -> Floats:
        ages = np.where(self.steps < step, step - self.steps, np.inf)
        return self.scores(0.5 ** (ages / HALF_LIFE_STEPS), self.steps == step)


def retrain_each_step(
    graph: GivenGraph, labels: NDArray[np.int8], split: SplitByTime, settings: Settings, progress: Progress
) -> dict[str, Any]:
    """`labels` is -1 where unknown. A step's own labels and later ones never reach its trees."""
    rows, steps = np.flatnonzero(labels >= 0), graph.steps
    known = _Labelled(label_free_columns(graph, rows)[1], labels[rows], steps[rows], settings)
    jury = Jury.of(split.test, "labelled")
    tested = np.unique(steps[jury.rows]).tolist()
    scores: dict[str, Floats] = {name: np.zeros(len(labels)) for name in ("frozen", "retrained")}
    progress("Retraining before each step", 0)
    with workers() as threads:
        frozen = threads.submit(
            known.scores, np.isin(known.steps, split.training.steps) * 1.0, np.isin(rows, jury.rows)
        )
        for done, (step, found) in enumerate(
            zip(tested, threads.map(known.retrained, tested), strict=True), 1
        ):
            scores["retrained"][rows[known.steps == step]] = found
            progress("Retraining before each step", done / len(tested))
        scores["frozen"][jury.rows] = frozen.result()
    flags = {name: values[jury.rows] >= FLAGGED_FROM for name, values in scores.items()}
    described = [{"step": step, "start": None, "end": None} for step in tested]
    return {
        "cutoff": None,
        "note": (
            f"Only the trees are retrained: before each of {in_words(split.test.steps)}, on all earlier "
            f"labels, whose weight halves every {HALF_LIFE_STEPS} steps. The frozen trees learned once, "
            f"from {in_words(split.training.steps)}."
        ),
        "table": jury.table(
            scores, dict.fromkeys(scores, np.array(FLAGGED_FROM)), np.zeros(len(labels), bool)
        ),
        "per_step": step_figures(described, steps[jury.rows], jury.is_fraud, jury.weights, flags),
    }
