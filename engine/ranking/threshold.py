"""Choosing, from held-out scores, where flagging starts."""

import numpy as np

from engine.ranking.metrics import Floats, beats_chance

NEVER = 2.0
"""A threshold above every score."""
WANTED_PRECISION = 0.75
LEAST_PRECISION = 0.5


def choose_threshold(fraud: Floats, normal: Floats, crowd: Floats, crowd_size: int) -> float:
    """The threshold with the best F1, raised until most flags among all accounts should be right.

    The arguments are scores of known fraud, of known normal accounts, and of a fair sample of the `crowd_size`
    unlabelled ones. Either of the last two may be empty. Labels hold far more fraud than the whole population,
    so the best threshold for the labels alone can bury the analyst in wrong flags.
    """
    others = normal if len(normal) else crowd
    if not beats_chance(np.arange(len(fraud) + len(others)) < len(fraud), np.r_[fraud, others]):
        return NEVER
    candidates = np.unique(fraud[fraud > 0])[::-1]
    if len(candidates) == 0:
        return NEVER
    hits, false_alarms = _reaching(fraud, candidates), _reaching(normal, candidates)
    best = _best(2 * hits / (hits + false_alarms + len(fraud)), len(fraud))
    precision = hits / (hits + false_alarms)
    if len(crowd):
        crowd_flags = _reaching(crowd, candidates) * crowd_size / len(crowd)
        recall = hits / len(fraud)
        hidden = _hidden_fraud(recall, crowd_flags, len(fraud))
        found = hits + np.minimum(hidden * recall, crowd_flags)
        flags = hits + false_alarms + crowd_flags
        precision = np.minimum(found / flags, precision)
        best_overall = _best(2 * found / (flags + len(fraud) + hidden), len(fraud))
        precise_enough = np.flatnonzero(precision >= WANTED_PRECISION).max(initial=0)
        best = min(best, max(best_overall, precise_enough)) if len(normal) else best_overall
    acceptable = np.flatnonzero(precision[: best + 1] >= LEAST_PRECISION)
    return float(candidates[acceptable[-1]]) if len(acceptable) else NEVER


def _reaching(scores: Floats, thresholds: Floats) -> Floats:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds).astype(np.float64)


def _best(f1: Floats, fraud: int) -> int:
    """The middle of the near-best thresholds, which holds on new accounts better than the very best."""
    return int(np.median(np.flatnonzero(f1 >= f1.max() - 0.15 / np.sqrt(fraud))))


def _hidden_fraud(recall: Floats, crowd_flags: Floats, fraud: int) -> float:
    """Unlabelled fraud, if the top of the ranking is nearly pure and that fraud scores like the known."""
    upper = (crowd_flags + np.sqrt(crowd_flags)) / np.maximum(
        recall - np.sqrt(recall * (1 - recall) / fraud), 1e-9
    )
    purest = np.argmin(np.where(recall >= 0.25, upper, np.inf))
    return float(crowd_flags[purest] / recall[purest])
