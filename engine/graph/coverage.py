"""Whose history is in the data, and who only appears in other accounts' histories."""

import numpy as np
from numpy.typing import NDArray

from engine.graph.links import Links
from engine.graph.segments import Floats
from engine.store import Ledger, keys_of

COLLECTED, UNSURE, GLIMPSED = 0.95, 0.5, 0.05
# In data gathered around chosen accounts, most accounts are seen with one counterparty only, and
# many spend what they are never seen to receive.
MIN_LEAF_SHARE = 0.4
MIN_UNFUNDED_SHARE = 0.1


def infer_coverage(links: dict[str, Links], parties: Floats) -> NDArray[np.float32]:
    """How likely each account's history is to have been collected, from the graph's shape alone.

    A transfer is in such data because one of its two accounts was collected. So the busy end of a transfer to
    a leaf was, and an account that deals only with collected ones needs no collecting to be there.
    """
    is_leaf = parties == 1
    unfunded = (links["senders"].accounts.sizes == 0) & (links["receivers"].accounts.sizes > 0)
    seen = (parties > 0).sum()
    if is_leaf.sum() < MIN_LEAF_SHARE * seen or unfunded.sum() < MIN_UNFUNDED_SHARE * seen:
        return np.ones(len(parties), np.float32)

    def touches(kind: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.any([side.accounts.count(kind[side.table["other"]]) > 0 for side in links.values()], axis=0)

    collected = touches(is_leaf) & ~is_leaf
    return np.select([collected, touches(~collected)], [COLLECTED, UNSURE], GLIMPSED).astype(np.float32)


def with_recorded(coverage: NDArray[np.float32], ledger: Ledger) -> NDArray[np.float32]:
    """Let what a collector recorded overrule the inference."""
    recorded = ledger.table("coverage")
    rows = ledger.rows(keys_of(recorded["account"].to_pylist()))
    coverage[rows[rows >= 0]] = np.where(recorded["complete"].to_numpy(), 1, UNSURE)[rows >= 0]
    return coverage
