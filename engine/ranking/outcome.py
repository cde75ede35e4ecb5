"""The final score, and who may be flagged on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp

from engine.graph import GLIMPSED, Graph
from engine.ranking.metrics import Flags, Floats
from engine.ranking.supervision import MIN_NORMALS, Rows, Supervision
from engine.ranking.threshold import NEVER, choose_threshold
from engine.store import is_system

_MAX_CHANCE = 0.05
_OTHERS_TO_LEARN_FROM = 3  # for each known fraud account


@dataclass(frozen=True)
class Outcome:
    """One entry an account."""

    parts: dict[str, NDArray]
    score: NDArray[np.float64]
    thin: Flags

    @classmethod
    def of(
        cls, graph: Graph, supervision: Supervision, parts: dict[str, NDArray], score: Floats
    ) -> "Outcome":
        """Mint, burn and system accounts, and those that only ever got dust or spam, are no suspects."""
        suspect = supervision.active & ~is_system(supervision.keys)
        return cls(parts, np.where(suspect, score, 0.0), too_thin(graph))

    def flagged(self, threshold: float) -> Flags:
        return (self.score >= threshold) & ~self.thin

    @property
    def flaggable_score(self) -> Floats:
        return np.where(self.thin, 0, self.score)


def too_thin(graph: Graph) -> Flags:
    """Accounts whose evidence cannot bear an accusation.

    One transfer shows no behaviour. An account that is seen mostly paying, and only in others' histories,
    looks exactly as a victim does.
    """
    only_glimpsed = graph.kept["coverage"] <= np.float32(GLIMPSED)
    mostly_pays = (graph.feature("in_count") < 0.5) | (
        graph.feature("out_value") > 2 * graph.feature("in_value")
    )
    return (graph.feature("transfers") < 1.5) | (only_glimpsed & mostly_pays)


def only_collection_shows(scores: Floats, supervision: Supervision, collected: Flags) -> bool:
    """Whether a blacklist's accounts stand out merely because their histories are in the data.

    Where most are not, a whole history is what the known fraud has in common. The scores mean more if the
    models had many other whole histories to compare it with, or put it above the few that there are.
    """
    is_fraud, is_whole = supervision.labels[supervision.judged] == 1, collected[supervision.judged]
    if supervision.mode != "blacklist" or not is_whole[~is_fraud].mean() < 0.5 < is_whole[is_fraud].mean():
        return False
    fraud, others = (scores[supervision.judged[is_whole & kind]] for kind in (is_fraud, ~is_fraud))
    if len(others) >= _OTHERS_TO_LEARN_FROM * len(fraud):
        return False
    # Most of the others may be fraud too. This test still notices a minority that scores far lower.
    return len(others) == 0 or ks_2samp(others, fraud, "greater", "asymp").pvalue > _MAX_CHANCE


def threshold_for(
    scores: Floats, supervision: Supervision, collected: Flags, fair_sample: bool, hidden: list[int]
) -> float:
    """The threshold that the accounts outside the hidden folds call for."""
    if only_collection_shows(scores, supervision, collected):
        return NEVER
    labelled, pool = (supervision.visible(rows, hidden) for rows in (supervision.labelled, supervision.pool))
    fraud, normal = (labelled[supervision.labels[labelled] == label] for label in (1, 0))
    by_labels = supervision.mode == "labelled"
    crowd: Rows = pool[:0] if by_labels and (fair_sample or len(pool) < MIN_NORMALS) else pool
    # The samples are capped, so the crowd is counted in proportion to the fraud that was kept.
    crowd_size = supervision.unlabelled_count * len(fraud) / supervision.counts[1]
    normal_scores = scores[normal] if by_labels else scores[:0]
    return choose_threshold(scores[fraud], normal_scores, scores[crowd], round(crowd_size))
