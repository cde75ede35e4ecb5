"""Choosing, from held-out scores, where flagging starts."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from engine.ranking.labels.supervision import MIN_NORMALS, Rows, Supervision
from engine.ranking.metrics import Flags, Floats, beats_chance
from engine.ranking.settings import DecisionSettings

NEVER = 2.0
"""A threshold above every score."""
_MAX_CHANCE = 0.05
_STEP = 0.02
_CANDIDATES = expit(np.arange(12, -12, -_STEP))


def only_collection_shows(
    scores: Floats, supervision: Supervision, collected: Flags, rules: DecisionSettings
) -> bool:
    """Whether a blacklist's accounts stand out merely because their histories are in the data.

    Where most are not, a whole history is what the known fraud has in common. The scores mean more if the
    models had many other whole histories to compare it with, or put it above the few that there are.
    """
    is_fraud, is_whole = supervision.labels[supervision.judged] == 1, collected[supervision.judged]
    if supervision.mode != "blacklist" or not is_whole[~is_fraud].mean() < 0.5 < is_whole[is_fraud].mean():
        return False
    fraud, others = (scores[supervision.judged[is_whole & kind]] for kind in (is_fraud, ~is_fraud))
    if len(others) >= rules.others_per_fraud * len(fraud):
        return False
    from scipy.stats import ks_2samp  # slow to import, and seldom needed

    # Most of the others may be fraud too. This test still notices a minority that scores far lower.
    return len(others) == 0 or ks_2samp(others, fraud, "greater", "asymp").pvalue > _MAX_CHANCE


def threshold_for(
    scores: Floats,
    supervision: Supervision,
    collected: Flags,
    fair_sample: bool,
    hidden: list[int],
    rules: DecisionSettings,
) -> float:
    """The threshold that the accounts outside the hidden folds call for."""
    if supervision.mode == "unlabelled" or only_collection_shows(scores, supervision, collected, rules):
        return NEVER
    labelled, pool = (supervision.visible(rows, hidden) for rows in (supervision.labelled, supervision.pool))
    fraud, normal = (labelled[supervision.labels[labelled] == label] for label in (1, 0))
    by_labels = supervision.mode == "labelled"
    crowd: Rows = pool[:0] if by_labels and (fair_sample or len(pool) < MIN_NORMALS) else pool
    # The samples are capped, so the crowd is counted in proportion to the fraud that was kept.
    crowd_size = supervision.unlabelled_count * len(fraud) / supervision.counts[1]
    if by_labels and len(crowd):
        share = crowd_size / len(crowd)
        if supervision.whole is not None and supervision.whole[crowd].sum() * share < len(labelled):
            # Most histories that somebody chose to bring are labelled, so the labels speak for the rest.
            crowd = crowd[~collected[crowd]]
            crowd_size = share * len(crowd)
    normal_scores = scores[normal] if by_labels else scores[:0]
    return choose_threshold(scores[fraud], normal_scores, scores[crowd], round(crowd_size), rules)


def choose_threshold(
    fraud: Floats, normal: Floats, crowd: Floats, crowd_size: int, rules: DecisionSettings
) -> float:
    """The threshold with the best F1, raised until most flags among all accounts should be right.

    The arguments are scores of known fraud, of known normal accounts, and of a fair sample of the
    `crowd_size` unlabelled ones. Either of the last two may be empty. Labels hold far more fraud than the
    whole population, so the best threshold for the labels alone can bury the analyst in wrong flags.
    """
    others = normal if len(normal) else crowd
    if not beats_chance(
        np.arange(len(fraud) + len(others)) < len(fraud), np.r_[fraud, others], rules.score_deviations
    ):
        return NEVER
    hits, false_alarms = _reaching(fraud), _reaching(normal)
    f1 = _smoothed_f1(hits, hits + false_alarms, len(fraud), fraud, rules.smoothing)
    best = _peak(f1)
    if len(normal) and rules.highest_threshold:
        # The peak is flat, so where it lies is mostly luck. Of the thresholds within one mistake of it, the
        # highest accuses fewest. It is capped because young accounts have their peak lower down.
        as_good = np.flatnonzero(f1 >= f1[best] - 1 / (2 * len(fraud)))
        best = max(as_good[0], int(np.searchsorted(-_CANDIDATES, -rules.highest_threshold)))
    precision = hits / np.maximum(hits + false_alarms, 1)
    if len(crowd):
        crowd_flags = _reaching(crowd) * crowd_size / len(crowd)
        recall = hits / len(fraud)
        hidden = _hidden_fraud(recall, crowd_flags, len(fraud))
        found, flags = hits + np.minimum(hidden * recall, crowd_flags), hits + false_alarms + crowd_flags
        precision = np.minimum(found / np.maximum(flags, 1), precision)
        best_overall = _peak(_smoothed_f1(found, flags, len(fraud) + hidden, fraud, rules.smoothing))
        precise_enough = np.flatnonzero(precision >= rules.wanted_precision).max(initial=0)
        best = min(best, max(best_overall, precise_enough)) if len(normal) else best_overall
    acceptable = np.flatnonzero(precision[: best + 1] >= rules.least_precision)
    return float(_CANDIDATES[acceptable[-1]]) if len(acceptable) else NEVER


def _reaching(scores: Floats) -> Floats:
    return len(scores) - np.searchsorted(np.sort(scores), _CANDIDATES).astype(np.float64)


def _smoothed_f1(found: Floats, flags: Floats, all_fraud: float, known: Floats, smoothing: float) -> Floats:
    """Its peak holds on new accounts better than the raw curve's."""
    spread = logit(known[known > 0].clip(_CANDIDATES[-1], _CANDIDATES[0])).std()
    width = max(smoothing * spread * len(known) ** (-1 / 3), _STEP) / _STEP
    return gaussian_filter1d(2 * found / (flags + all_fraud), width, mode="nearest")


def _peak(f1: Floats) -> int:
    return int(np.median(np.flatnonzero(f1 >= f1.max() - 1e-9)))


def _hidden_fraud(recall: Floats, crowd_flags: Floats, fraud: int) -> float:
    """Unlabelled fraud, if the top of the ranking is nearly pure and that fraud scores like the known."""
    least_recall = recall - np.sqrt(recall * (1 - recall) / fraud)
    upper = (crowd_flags + np.sqrt(crowd_flags)) / np.maximum(least_recall, 1e-9)
    purest = np.argmin(np.where(recall >= min(0.25, recall[-1]), upper, np.inf))
    return float(crowd_flags[purest] / max(recall[purest], 1e-9))
