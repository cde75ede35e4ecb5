"""Features made from other accounts' labels. Every call names the folds whose labels it must not see."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import logit

from engine.graph.arrays import Arrays
from engine.graph.behaviour import Features
from engine.graph.coverage import GLIMPSED
from engine.graph.links import SIDES, Links
from engine.graph.segments import Floats, Rows, only
from engine.graph.triangles import triangles

MIN_SUSPICION = 0.02
SUSPECTS_FOLLOWED = 8
_LEAN_RANGE = (0.01, 0.99)
_CHUNK_ACCOUNTS = 200_000


@dataclass(frozen=True)
class Exposure:
    """How close accounts stand to known and suspected fraud.

    Where a label is unknown or hidden, a prior stands in for it: a model's guess from behaviour alone.
    A label that the prior did not expect is a "surprise", and surprises cluster where a ring shows no
    behaviour of its own. There is one prior for each group of folds, made without that group's labels.
    """

    links: dict[str, Links]
    arrays: Arrays

    @classmethod
    def prepare(
        cls,
        links: dict[str, Links],
        arrays: Arrays,
        labels: NDArray[np.int8],
        folds: NDArray[np.integer],
        priors: Floats,
    ) -> "Exposure":
        """Count once what each account's peers add up to.

        `labels` is -1 where unknown, and `priors` is [accounts, groups].
        """
        arrays["labels"], arrays["folds"], arrays["priors"] = labels, folds.astype(np.int8), priors
        count, known = len(labels), np.flatnonzero(labels >= 0)
        marks = np.c_[labels[known] == 1, labels[known] == 0, labels[known, None] - priors[known]]
        # A prior says little about an account that is only glimpsed, so peers are also counted without those.
        whole = (arrays["coverage"] > np.float32(GLIMPSED)).astype(np.float32)[:, None]
        arrays["mean_priors"] = (priors * whole).sum(axis=0, dtype=np.float64) / max(whole.sum(), 1)
        with_one = np.c_[np.ones(count, np.float32), priors]
        for side in SIDES:
            totals = np.zeros((count, 2 * with_one.shape[1]), np.float32)
            for start in range(0, count, _CHUNK_ACCOUNTS):
                rows = np.arange(start, min(start + _CHUNK_ACCOUNTS, count))
                counted = np.c_[with_one[rows], with_one[rows] * whole[rows]]
                totals += _matrix(links[side].of(rows), count).T @ counted
            touching = _matrix(links[side].of(known), count)
            touched = np.unique(touching.indices)
            slots = np.zeros(count, np.int32)
            slots[touched] = np.arange(1, len(touched) + 1)
            by_fold = np.zeros((len(touched) + 1, folds.max() + 1, marks.shape[1]), np.float32)
            for fold in range(by_fold.shape[1]):
                chosen = np.flatnonzero(folds[known] == fold)
                by_fold[1:, fold] = (touching[chosen].T @ marks[chosen])[touched]
            arrays[f"{side}.totals"], arrays[f"{side}.slots"], arrays[f"{side}.by_fold"] = (
                totals,
                slots,
                by_fold,
            )
        return cls(links, arrays)

    def holding(self) -> AbstractContextManager[None]:
        """For a pass over all accounts; see `Arrays.holding`."""
        of_sides = [
            f"{side}{part}" for side in SIDES for part in ("", ".bounds", ".totals", ".slots", ".by_fold")
        ]
        return self.arrays.holding("coverage", "labels", "folds", "priors", *of_sides)

    def view(self, group: int) -> "ExposureView":
        return ExposureView(self, group)


class ExposureView:
    """Exposure as one group's prior sees it."""

    def __init__(self, exposure: Exposure, group: int) -> None:
        arrays, self.links, self.group = exposure.arrays, exposure.links, group
        self.labels, self.folds, self.prior = arrays["labels"], arrays["folds"], arrays["priors"][:, group]
        self.coverage, self.mean_prior = arrays["coverage"], float(arrays["mean_priors"][group])
        self.peers = {
            side: [arrays[f"{side}.{name}"] for name in ("totals", "slots", "by_fold")] for side in SIDES
        }

    def features(self, rows: Rows, hidden: Sequence[int]) -> Features:
        """`hidden` must hold the rows' own fold, or their labels would come back to them through peers.

        The last feature, `peers.lean`, is a score of its own: the log-odds by which the suspicion of an
        account's peers exceeds everyone's.
        """
        features: Features = {}
        for side in SIDES:
            features |= {f"{side}.{name}": values for name, values in self._side(side, rows, hidden).items()}
        leans, counts = (
            sum(features.pop(f"{side}.{name}") for side in SIDES) for name in ("lean", "leaning")
        )
        features |= self._rings(rows, hidden) | triangles(self.links, rows)
        return features | {"peers.lean": np.asarray(leans / (counts + 1))}

    def _seen(self, accounts: NDArray[np.integer], hidden: Sequence[int]) -> tuple[NDArray[np.int8], Floats]:
        """The labels that may be seen, and each account's suspicion: its label or else its prior."""
        labels = self.labels[accounts]
        for fold in hidden:
            labels[self.folds[accounts] == fold] = -1
        return labels, np.where(labels >= 0, labels, self.prior[accounts])

    def _side(self, side: str, rows: Rows, hidden: Sequence[int]) -> Features:
        links = self.links[side].of(rows)
        accounts, other, share = links.accounts, links.table["other"], links.table["share"]
        labels, suspicion = self._seen(other, hidden)
        is_fraud, surprise = labels == 1, suspicion - self.prior[other]

        # An account's peers are the others who deal with its counterparty in the same direction.
        totals, slots, by_fold = self.peers[side]
        visible = np.flatnonzero(~np.isin(np.arange(by_fold.shape[1]), hidden))
        used, inverse = np.unique(slots[other], return_inverse=True)
        counted = by_fold[np.ix_(used, visible, np.array([0, 1, 2 + self.group]))].sum(axis=1)[inverse]
        fraud_peers, normal_peers, peer_surprise = counted.T
        peers = totals[other, 0] - 1
        peer_suspicion = totals[other, 1 + self.group] - accounts.repeat(self.prior[rows]) + peer_surprise
        odds = np.log((fraud_peers + 0.5) / (normal_peers + 0.5))
        peer_odds, peer_rate = accounts.spread(odds), accounts.spread(fraud_peers / (peers + 2))
        unexpected, crowding = peer_surprise / np.sqrt(peers + 3), peer_suspicion / (peers + 2)
        is_whole = accounts.repeat(self.coverage[rows] > np.float32(GLIMPSED))
        whole_peers, whole_priors = totals[
            other[:, None], totals.shape[1] // 2 + np.array([0, 1 + self.group])
        ].T
        whole_peers = whole_peers - is_whole
        whole_suspicion = whole_priors - is_whole * accounts.repeat(self.prior[rows]) + peer_surprise
        usual = np.clip(self.mean_prior, *_LEAN_RANGE)
        lean = logit(np.clip((whole_suspicion + usual) / (whole_peers + 1), *_LEAN_RANGE)) - logit(usual)
        return {
            "lean": accounts.sum(lean * (whole_peers > 0.5)),
            "leaning": accounts.sum(whole_peers > 0.5),
            "fraud": accounts.sum(is_fraud),
            "fraud_share": accounts.mean(is_fraud),
            "fraud_value_share": accounts.sum(is_fraud * share),
            "fraud_smallest_size": accounts.spread(only(links.table["size"], is_fraud)).low,
            "normal_share": accounts.mean(labels == 0),
            "suspects": accounts.sum(suspicion),
            "suspect_share": accounts.mean(suspicion),
            "suspect_closeness": accounts.sum(suspicion / (peers + 1)),
            "suspect_fewest_peers": accounts.spread(only(peers, suspicion > 0.5)).low,
            "surprise": accounts.sum(surprise),
            "surprise_closeness": accounts.sum(surprise / (peers + 1)),
            "peer_odds": peer_odds.mean,
            "peer_odds_low": peer_odds.low,
            "peer_odds_high": peer_odds.high,
            "peer_odds_by_value": accounts.sum(odds * share),
            "shared_with_fraud": accounts.mean(fraud_peers > 0),
            "shared_with_normal": accounts.mean(normal_peers > 0),
            "peer_fraud_rate": peer_rate.mean,
            "peer_fraud_rate_high": peer_rate.high,
            "peer_balance": accounts.sum((fraud_peers - normal_peers) / (peers + 2)),
            "peer_surprise": accounts.spread(unexpected).high,
            "suspect_peer_surprise": accounts.spread(unexpected * suspicion).high,
            "peer_suspicion": accounts.spread(crowding).high,
            "suspect_peer_suspicion": accounts.spread(crowding * suspicion).high,
        }

    def _suspects(self, side: str, rows: Rows, hidden: Sequence[int]) -> scipy.sparse.csr_array:
        """[rows, accounts]: the suspicion of each row's most suspect senders or receivers."""
        links = self.links[side].of(rows)
        suspicion = self._seen(links.table["other"], hidden)[1]
        followed = links.accounts.largest(only(suspicion, suspicion >= MIN_SUSPICION), SUSPECTS_FOLLOWED)
        accounts, kept = links.accounts.where(followed)
        shape = (len(rows), len(self.labels))
        entries = (suspicion[kept], (accounts.owners, links.table["other"][kept]))
        return scipy.sparse.csr_array(entries, shape)

    def _rings(self, rows: Rows, hidden: Sequence[int]) -> Features:
        """Short cycles and triangles through the account, each weighted by its other members' suspicion."""
        paid, payers = (self._suspects(side, rows, hidden) for side in ("receivers", "senders"))

        def onward(walks: scipy.sparse.csr_array, side: str) -> scipy.sparse.csr_array:
            # A sparse product would clear a workspace as long as the list of all accounts.
            ends, places = np.unique(walks.indices, return_inverse=True)
            further = self._suspects(side, ends, hidden)[places].tocoo()
            starts = walks.tocoo().row[further.row]
            weights = further.data * walks.data[further.row] * (further.col != rows[starts])
            return scipy.sparse.csr_array((weights, (starts, further.col)), walks.shape)

        def meeting(walks: scipy.sparse.csr_array, others: scipy.sparse.csr_array) -> NDArray:
            # Both walks carry the suspicion of the account where they meet, so it is divided out once.
            met = walks.multiply(others).tocoo()
            return np.bincount(
                met.row, met.data / np.maximum(self._seen(met.col, hidden)[1], 1e-6), len(rows)
            )

        paid_on, paid_by = onward(paid, "receivers"), onward(payers, "senders")
        return {
            "ring.of_two": meeting(paid, payers),
            "ring.of_three": meeting(paid_on, payers),
            "ring.of_four": meeting(paid_on, paid_by),
            "ring.of_five": meeting(onward(paid_on, "receivers"), paid_by),
            "ring.among_receivers": meeting(paid_on, paid),
            "ring.among_senders": meeting(paid_by, payers),
        }


def _matrix(links: Links, count: int) -> scipy.sparse.csr_array:
    entries = (np.ones(len(links.table), np.float32), links.table["other"], links.accounts.bounds)
    return scipy.sparse.csr_array(entries, (len(links.accounts), count))
