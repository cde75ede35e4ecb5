"""How close accounts stand to known and suspected fraud.

Where a label is unknown or hidden, a prior stands in for it: a model's guess from behaviour alone. A label
that the prior did not expect is a "surprise", and surprises cluster where a ring shows no behaviour of its
own. There is one prior for each group of folds, made without that group's labels.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from engine.arrays import ascending
from engine.graph.arrays import Arrays
from engine.graph.kernels import Floats, Rows, checked_kernel, plain, within_checked_kernels
from engine.graph.links import SIDES, Links, Subjects, stored_links
from engine.graph.stages import Stages
from engine.parties import GLIMPSED

_LEAN_RANGE = (0.01, 0.99)
_CHUNK_ACCOUNTS = 200_000


@dataclass(frozen=True)
class Known:
    """Every account's label, fold and priors, and what they add up to around each counterparty."""

    arrays: Arrays

    @classmethod
    def count(cls, arrays: Arrays, labels: NDArray[np.int8], folds: NDArray, priors: Floats) -> "Known":
        """`arrays` are a graph's. `labels` is -1 where unknown, and `priors` is [accounts, groups]."""
        arrays["labels"], arrays["folds"] = labels, folds.astype(np.int8)
        arrays["priors"] = priors.astype(np.float32, copy=False)
        count, known = len(labels), np.flatnonzero(labels >= 0)
        marks = np.c_[labels[known] == 1, labels[known] == 0, labels[known, None] - priors[known]]
        # A prior says little about an account that is only glimpsed, so peers are also counted without those.
        whole = (arrays["coverage"] > GLIMPSED).astype(np.float32)[:, None]
        arrays["mean_priors"] = (priors * whole).sum(axis=0, dtype=np.float64) / max(whole.sum(), 1)
        with_one = np.c_[np.ones(count, np.float32), priors]
        for side, links in stored_links(arrays).items():
            totals = np.zeros((count, 2 * with_one.shape[1]), np.float32)
            for start in range(0, count, _CHUNK_ACCOUNTS):
                rows = np.arange(start, min(start + _CHUNK_ACCOUNTS, count))
                counted = np.c_[with_one[rows], with_one[rows] * whole[rows]]
                totals += _matrix(links.of(rows), count).T @ counted
            touching = _matrix(links.of(known), count)
            touched = ascending(touching.indices)
            slots = np.zeros(count, np.int32)
            slots[touched] = np.arange(1, len(touched) + 1)
            by_fold = np.zeros((len(touched) + 1, folds.max() + 1, marks.shape[1]), np.float32)
            for fold in range(by_fold.shape[1]):
                chosen = np.flatnonzero(folds[known] == fold)
                by_fold[1:, fold] = (touching[chosen].T @ marks[chosen])[touched]
            arrays[f"{side}.totals"], arrays[f"{side}.slots"] = totals, slots
            arrays[f"{side}.by_fold"] = by_fold
        return cls(arrays)

    labels = property(lambda self: self.arrays["labels"])
    folds = property(lambda self: self.arrays["folds"])
    priors = property(lambda self: self.arrays["priors"])
    links = property(lambda self: stored_links(self.arrays))

    def holding(self) -> AbstractContextManager[None]:
        """For making many rows of features, which gather from all over the arrays; see `Arrays.holding`."""
        parts = "", ".bounds", ".totals", ".slots", ".by_fold"
        sides = (side + part for side in SIDES for part in parts)
        small = "coverage", "labels", "folds", "priors", "mean_priors"
        return self.arrays.holding("shared", *small, *sides)


class Beliefs(NamedTuple):
    """Of every account."""

    labels: NDArray[np.int8]
    folds: NDArray[np.int8]
    priors: NDArray[np.float32]
    group: int  # whose prior is used


@within_checked_kernels
def seen(beliefs: Beliefs, account: int, hidden: int) -> tuple[int, float]:
    """Its label, unless its fold is among the bits of `hidden`, and its suspicion: that or else its prior."""
    row = np.uint32(account)
    label = beliefs.labels[row] | -(hidden >> beliefs.folds[row] & 1)  # -1 has every bit
    return label, beliefs.priors[row, beliefs.group] * (label < 0) + (label > 0)


class Exposure(Stages):
    """Some accounts' surroundings, by one group's prior and without the labels of the `hidden` folds.

    Nor does an account see those of its own fold, or its label would come back to it through its peers.
    """

    def __init__(self, known: Known, subjects: Subjects, group: int, hidden: Sequence[int]) -> None:
        self.known, self.subjects = known, subjects
        self.beliefs = Beliefs(known.labels, known.folds, known.priors, int(group))
        self.folds = self.beliefs.folds.take(subjects.rows).astype(np.int64)
        self.hidden: Rows = 1 << self.folds | sum(1 << int(fold) for fold in set(hidden))
        """For each subject, a bit for each fold that it may not see."""
        self.peers = {side: Peers(self, side) for side in SIDES}


class Peers:
    """One entry a link: the counterparty, and its peers, who deal with it in the same direction."""

    def __init__(self, exposure: Exposure, side: str) -> None:
        arrays, beliefs, rows = exposure.known.arrays, exposure.beliefs, exposure.subjects.rows
        links, group = exposure.subjects.links[side], exposure.beliefs.group
        accounts, found = links.accounts, np.empty((10, len(links.table)))
        self.sum, self.mean, self.range = accounts.sum, accounts.mean, accounts.range
        self.size, self.share = plain(links.table["size"]), plain(links.table["share"])
        counted = (arrays[f"{side}.{name}"] for name in ("totals", "slots", "by_fold"))
        _gather(links.others, accounts.repeat(exposure.hidden), beliefs, *counted, found)
        self.labels, self.suspicion, self.surprise, self.fraud, self.normal = found[:5]
        surprise, everyone, priors, whole, whole_priors = found[5:]

        # A hub keeps only its largest links, so one that it had when young may not have been counted.
        self.count, own_prior = np.maximum(everyone - 1, 0), accounts.repeat(beliefs.priors[rows, group])
        self.is_fraud = self.labels == 1
        self.odds = accounts.range(odds := np.log((self.fraud + 0.5) / (self.normal + 0.5)))
        self.odds_by_value = odds * self.share
        self.fraud_rate = accounts.range(self.fraud / (self.count + 2))
        self.unexpected = surprise / np.sqrt(self.count + 3)
        self.crowding = (priors - own_prior + surprise) / (self.count + 2)

        is_whole = accounts.repeat(arrays["coverage"][rows] > GLIMPSED)
        whole, suspicion = np.maximum(whole - is_whole, 0), whole_priors - is_whole * own_prior + surprise
        usual = np.clip(float(arrays["mean_priors"][group]), *_LEAN_RANGE)
        leaning = np.clip((suspicion + usual) / (whole + 1), *_LEAN_RANGE)
        self.lean = np.log(leaning / (1 - leaning) * ((1 - usual) / usual))
        self.leans = whole > 0.5


@checked_kernel
def _gather(
    others: Rows,
    hidden: Rows,
    beliefs: Beliefs,
    totals: Floats,
    slots: NDArray[np.int32],
    by_fold: Floats,
    found: Floats,
) -> None:
    """What `Known.count` added up around each of the others. Hidden folds are left out, not taken away."""
    group, whole = beliefs.group, totals.shape[1] >> 1
    for link in range(len(others)):
        other = np.uint64(others[link])
        label, suspicion = seen(beliefs, other, hidden[link])
        slot, fraud, normal, surprise = np.uint32(slots[other]), 0.0, 0.0, 0.0
        for fold in range(by_fold.shape[1] * (slot > 0)):
            is_seen = ~hidden[link] >> fold & 1
            fraud += is_seen * by_fold[slot, fold, 0]
            normal += is_seen * by_fold[slot, fold, 1]
            surprise += is_seen * by_fold[slot, fold, 2 + group]
        found[0, link], found[1, link] = label, suspicion
        found[2, link] = suspicion - beliefs.priors[other, group]
        found[3, link], found[4, link], found[5, link] = fraud, normal, surprise
        found[6, link], found[7, link] = totals[other, 0], totals[other, 1 + group]
        found[8, link], found[9, link] = totals[other, whole], totals[other, whole + 1 + group]


def _matrix(links: Links, count: int) -> scipy.sparse.csr_array:
    entries = (np.ones(len(links.table), np.float32), links.table["other"], links.accounts.bounds)
    return scipy.sparse.csr_array(entries, (len(links.accounts), count))
