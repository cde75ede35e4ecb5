"""Choosing, from held-out scores, where flagging starts."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from engine.ranking.metrics import Floats, beats_chance

NEVER = 2.0
"""A threshold above every score."""
WANTED_PRECISION = 0.75
LEAST_PRECISION = 0.5
_STEP = 0.02
_CANDIDATES = expit(np.arange(12, -12, -_STEP))


def choose_threshold(fraud: Floats, normal: Floats, crowd: Floats, crowd_size: int) -> float:
    """The threshold with the best F1, raised until most flags among all accounts should be right.

    The arguments are scores of known fraud, of known normal accounts, and of a fair sample of the
    `crowd_size` unlabelled ones. Either of the last two may be empty. Labels hold far more fraud than the
    whole population, so the best threshold for the labels alone can bury the analyst in wrong flags.
    """
    others = normal if len(normal) else crowd
    if not beats_chance(np.arange(len(fraud) + len(others)) < len(fraud), np.r_[fraud, others]):
        return NEVER
    hits, false_alarms = _reaching(fraud), _reaching(normal)
    best = _best(hits, hits + false_alarms, len(fraud), fraud)
    precision = hits / np.maximum(hits + false_alarms, 1)
    if len(crowd):
        crowd_flags = _reaching(crowd) * crowd_size / len(crowd)
        recall = hits / len(fraud)
        hidden = _hidden_fraud(recall, crowd_flags, len(fraud))
        found, flags = hits + np.minimum(hidden * recall, crowd_flags), hits + false_alarms + crowd_flags
        precision = np.minimum(found / np.maximum(flags, 1), precision)
        best_overall = _best(found, flags, len(fraud) + hidden, fraud)
        precise_enough = np.flatnonzero(precision >= WANTED_PRECISION).max(initial=0)
        best = min(best, max(best_overall, precise_enough)) if len(normal) else best_overall
    acceptable = np.flatnonzero(precision[: best + 1] >= LEAST_PRECISION)
    return float(_CANDIDATES[acceptable[-1]]) if len(acceptable) else NEVER


def _reaching(scores: Floats) -> Floats:
    return len(scores) - np.searchsorted(np.sort(scores), _CANDIDATES).astype(np.float64)


def _best(found: Floats, flags: Floats, all_fraud: float, known: Floats) -> int:
    """The peak of the smoothed F1 curve, which holds on new accounts better than the raw curve's."""
    spread = logit(known[known > 0].clip(_CANDIDATES[-1], _CANDIDATES[0])).std()
    width = max(spread * len(known) ** (-1 / 3), _STEP) / _STEP
    f1 = gaussian_filter1d(2 * found / (flags + all_fraud), width, mode="nearest")
    return int(np.median(np.flatnonzero(f1 >= f1.max() - 1e-9)))


def _hidden_fraud(recall: Floats, crowd_flags: Floats, fraud: int) -> float:
    """Unlabelled fraud, if the top of the ranking is nearly pure and that fraud scores like the known."""
    least_recall = recall - np.sqrt(recall * (1 - recall) / fraud)
    upper = (crowd_flags + np.sqrt(crowd_flags)) / np.maximum(least_recall, 1e-9)
    purest = np.argmin(np.where(recall >= min(0.25, recall[-1]), upper, np.inf))
    return float(crowd_flags[purest] / max(recall[purest], 1e-9))
