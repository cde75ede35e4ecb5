"""Stacking the parts' held-out scores into one."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from engine.detectors import Examples
from engine.ranking.metrics import beats_chance
from engine.ranking.supervision import FOLDS, Floats, Supervision

USUAL_WEIGHTS = {
    "trees": 0.42,
    "linear": 0.26,
    "peers": 0.2,
    "contrastive": 0.06,
    "temporal": 0.04,
    "anomaly": 0.02,
}
"""The mix that few labels fall back on. Many labels overrule it."""
PARTS = tuple(USUAL_WEIGHTS)
PULL_TO_USUAL = 3.0
# This margin of log-odds below the least familiar labelled accounts, what the models learned ends.
UNFAMILIAR_SHARE, UNFAMILIAR_MARGIN = 0.02, 3.0


@dataclass(frozen=True)
class Fusion:
    """One stacker for each fold, fitted on the other folds' accounts.

    The score is the stacker's probability, damped for accounts that look like no labelled account, fraud or
    normal. Partial histories are the usual case, and the models' verdict on them is a guess.
    """

    centres: Floats  # [folds, parts]
    weights: Floats  # [folds, parts], on the parts' log-odds; never negative
    intercepts: Floats  # [folds]
    unfamiliar: Floats  # [folds]: the familiarity at which the score is halved

    @classmethod
    def fit(cls, parts: dict[str, NDArray], supervision: Supervision, prior: Floats) -> Self:
        """`prior` is each account's own held-out prior."""
        stackers, unfamiliar = [], []
        for fold in range(FOLDS):
            examples = supervision.examples([fold], prior)
            stackers.append(_stack(_columns(parts, examples.rows), examples))
            familiarity = parts["familiarity"][supervision.visible(supervision.labelled, [fold])]
            unfamiliar.append(
                np.quantile(familiarity, UNFAMILIAR_SHARE) if np.isfinite(familiarity).all() else 0
            )
        centres, weights, intercepts = map(np.array, zip(*stackers, strict=True))
        return cls(centres, weights, intercepts, np.array(unfamiliar, np.float64) - UNFAMILIAR_MARGIN)

    def contributions(self, parts: dict[str, NDArray], rows: Any, folds: NDArray[np.int8]) -> Floats:
        """[rows, parts]: what each part adds to the log-odds, beyond what it gives an average example."""
        return (_columns(parts, rows) - self.centres[folds[rows]]) * self.weights[folds[rows]]

    def score(self, parts: dict[str, NDArray], folds: NDArray[np.int8]) -> NDArray[np.float64]:
        odds = self.contributions(parts, slice(None), folds).sum(axis=1) + self.intercepts[folds]
        return expit(odds) * expit(parts["familiarity"] - self.unfamiliar[folds])

    def shares(self, parts: dict[str, NDArray], rows: Any) -> dict[str, float]:
        """Each part's share of the spread of these accounts' log-odds."""
        spreads = self.weights.mean(axis=0) * _columns(parts, rows).std(axis=0)
        return dict(zip(PARTS, (spreads / max(spreads.sum(), 1e-12)).tolist(), strict=True))

    def to_document(self) -> dict[str, list]:
        return {name: array.tolist() for name, array in vars(self).items()}

    @classmethod
    def from_document(cls, document: dict[str, list]) -> Self:
        return cls(**{name: np.array(values) for name, values in document.items()})


def _columns(parts: dict[str, NDArray], rows: Any) -> NDArray[np.float64]:
    return np.array([parts[name][rows] for name in PARTS], np.float64).T


def _stack(columns: Floats, examples: Examples) -> tuple[Floats, Floats, float]:
    """Logistic regression with weights of 0 or more. A part that ranks no better than chance gets none."""
    is_fraud, mass = examples.labels == 1, examples.weights
    centres = np.average(columns, axis=0, weights=mass)
    deviations = np.sqrt(np.average((columns - centres) ** 2, axis=0, weights=mass)) + 1e-9
    scaled = (columns - centres) / deviations
    useful = np.array([beats_chance(is_fraud, column) for column in columns.T])
    # With a handful of labels nothing can be shown to work, but the trees can still order the list.
    useful[0] |= not useful.any()
    usual = np.array(list(USUAL_WEIGHTS.values())) * useful
    usual /= np.linalg.norm(usual)

    def loss(values: Floats) -> tuple[float, Floats]:
        weights, odds = values[:-1], scaled @ values[:-1] + values[-1]
        errors = mass * (expit(odds) - is_fraud)
        unusual = weights - usual * (usual @ weights)
        penalty = PULL_TO_USUAL * unusual @ unusual + 0.05 * weights @ weights
        gradient = np.r_[errors @ scaled + 2 * PULL_TO_USUAL * unusual + 0.1 * weights, errors.sum()]
        return penalty - mass @ log_expit(np.where(is_fraud, odds, -odds)), gradient

    least = np.where(useful.sum() == 1, 0.1, 0.0)
    bounds = [(least, None) if allowed else (0, 0) for allowed in useful] + [(None, None)]
    fitted = minimize(loss, np.r_[usual, 0], jac=True, method="L-BFGS-B", bounds=bounds).x
    return centres, fitted[:-1] / deviations, float(fitted[-1])
