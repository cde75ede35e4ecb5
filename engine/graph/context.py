"""What an account's counterparties are like. No labels are used."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from engine.graph.behaviour import Features
from engine.graph.links import Links
from engine.graph.segments import only, ratio
from engine.graph.tensors import from_signed_log

SHARED = (
    *("in_count", "out_count", "in_parties", "out_parties", "in_value", "out_value", "in_size", "out_size"),
    *("parties", "lifespan", "active_days", "median_gap", "median_hold", "hour_entropy", "first_week_share"),
    *("in_size_deviation", "out_size_deviation", "out_size_below_usual", "in_round_share", "out_round_share"),
    *("out_digits", "sent_share", "sent_over_received", "drained", "overdrawn_share", "forwarded_in_day"),
    *("call_share", "in_token_share", "out_token_share", "out_same_amount_share"),
    *("in_parties_per_transfer", "out_parties_per_transfer"),
)
"""The features that an account shows to its neighbours, kept side by side for quick gathering."""

_OF_CHIEF = ("in_count", "out_count", "in_parties", "out_parties", "lifespan", "out_size")


def context(side: str, links: Links, shared: NDArray[np.float32]) -> Features:
    """Features of the accounts' senders or receivers. `shared` is every account's `SHARED`, without NaN."""
    accounts, table = links.accounts, links.table
    theirs = shared.take(table["other"], axis=0)
    weights = (1 / accounts.repeat(accounts.sizes)).astype(np.float32)
    averaging = scipy.sparse.csr_array(
        (weights, np.arange(len(table)), accounts.bounds), (len(accounts), len(table))
    )
    means = np.where(accounts.sizes[:, None] > 0, averaging @ theirs, np.nan)
    features = {f"{side}.mean.{name}": means[:, column] for column, name in enumerate(SHARED)}

    def column(name: str) -> NDArray[np.float32]:
        return theirs[:, SHARED.index(name)]

    # The first funder says where an account came from; the largest receiver, where its money goes.
    is_chief = accounts.positions == 0 if side == "senders" else accounts.largest(table["share"], 1)
    chiefs, rows = accounts.where(is_chief)
    features |= {f"{side}.chief.{name}": chiefs.first(column(name)[rows]) for name in _OF_CHIEF}
    for name in ("parties", "lifespan"):
        spread = accounts.spread(column(name))
        features |= {f"{side}.least.{name}": spread.low, f"{side}.most.{name}": spread.high}

    their_side = "out" if side == "senders" else "in"
    their_count = from_signed_log(column(f"{their_side}_count"))
    dealings = {
        "size": table["size"],
        "size_for_them": only(table["size"] - from_signed_log(column(f"{their_side}_size")), their_count > 0),
        "share_of_theirs": ratio(table["transfers"], their_count),
    }
    for name, values in dealings.items():
        low, high, mean, _ = accounts.spread(values)
        features |= {f"{side}.low.{name}": low, f"{side}.high.{name}": high, f"{side}.usual.{name}": mean}
    return features
