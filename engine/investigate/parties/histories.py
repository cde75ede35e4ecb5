"""Whose history is in the data, and who appears only as somebody else's counterparty."""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.investigate.standings import Standing, listed_labels
from engine.store import Keys, Ledger, keys_of

# How far from even odds the run's estimate must be in order to count.
CLEAR_ESTIMATE = 0.25
# Nobody can spend without having received, so where many seem to, the data covers only a few accounts.
SAMPLED_SEND_ONLY_SHARE = 1 / 3
SAMPLED_MIN_ACCOUNTS = 50


def collected(state: Standing, keys: Keys) -> NDArray[np.bool_]:
    """By the record of what was fetched, else the run's estimate, else the shape of the whole data set."""
    ledger, recorded = state.ledger, _recorded(state.ledger)
    estimate = np.full(len(keys), 0.5)
    if state.run is not None:
        rows = state.run.rows(keys)
        estimate[rows >= 0] = state.run.scores["coverage"].take(rows[rows >= 0]).to_numpy()
    answer = estimate > 0.5 - CLEAR_ESTIMATE
    if len(recorded) or _is_sampled(ledger):
        # An exchange's wallet can look collected, but is mostly seen only paying or only being paid.
        rows = ledger.rows(keys)
        two_way = np.all(
            [ledger.accounts[side].to_numpy()[rows] > 0 for side in ("sent", "received")], axis=0
        )
        # A verdict brings no history with it, so only the ingested labels count.
        answer &= pd.Index(keys).isin(listed_labels(ledger).index) | (
            two_way & (estimate >= 0.5 + CLEAR_ESTIMATE)
        )
    rows = recorded.index.get_indexer(pd.Index(keys))
    answer[rows >= 0] = recorded.to_numpy()[rows[rows >= 0]]
    return answer


@lru_cache(maxsize=4)
def _recorded(ledger: Ledger) -> pd.Series:
    coverage = ledger.table("coverage")
    complete = coverage["complete"].fill_null(False).to_numpy()
    return pd.Series(complete, keys_of(coverage["account"].to_pylist()), bool)


@lru_cache(maxsize=4)
def _is_sampled(ledger: Ledger) -> bool:
    received = ledger.accounts["received"].to_numpy()
    return len(received) >= SAMPLED_MIN_ACCOUNTS and (received == 0).mean() >= SAMPLED_SEND_ONLY_SHARE
