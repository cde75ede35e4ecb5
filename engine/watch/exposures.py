"""Exposure to known fraud and sanctions for thousands of accounts at once, through at most one between.

An account's page traces one account further. Here cost follows the accounts that have dealt with fraud.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from engine.arrays import ascending
from engine.parties import Parties
from engine.parties.batches import in_batches
from engine.parties.payments import read_payments
from engine.store import Keys, find, is_among

SHARES = ["received_direct", "received_indirect", "sent_direct", "sent_indirect"]


def exposures(parties: Parties, keys: Keys) -> pd.DataFrame:
    """By key, for those that have payments: `SHARES` of their value, and `sanctioned` dealings (a count).

    `keys` are ascending, and in the ledger.
    """
    ledger, (_, between) = parties.ledger, _sources(parties)
    if len(keys) < len(between):  # Otherwise it is less work to read them all.
        others = ledger.counterparties(keys)
        between = ascending(others[find(between, others) >= 0])
    carried = {}
    if len(between):
        # What leaves a service cannot be tied to what came in.
        between = between[~parties.is_service(between)]
        passed_on = in_batches(ledger, between, lambda batch: _passed_on(parties, batch, keys))
        carried = {not side: passed_on.share[passed_on.outgoing == side] for side in (False, True)}
    return in_batches(ledger, keys, lambda batch: _exposures(parties, batch, between, carried))


def _exposures(parties: Parties, keys: Keys, between: Keys, carried: dict[bool, pd.Series]) -> pd.DataFrame:
    """`carried` has the indirect share of transfers with those `between`, by direction and by id."""
    paid = read_payments(parties.ledger, keys)
    other, size, outgoing = (paid[name].to_numpy() for name in ("counterparty", "size", "outgoing"))
    direct, indirect = is_among(other, _sources(parties)[0]), np.zeros(len(paid))
    for side, shares in carried.items():
        rows = np.flatnonzero((outgoing == side) & is_among(other, between))
        indirect[rows] = shares.reindex(paid.id.to_numpy()[rows], fill_value=0)

    is_first = np.diff(paid.account.to_numpy(), prepend=-1) != 0
    accounts, own = paid.account.to_numpy()[is_first], np.cumsum(is_first) - 1
    columns = [
        np.bincount(own, size * side * share, len(accounts))
        / np.maximum(np.bincount(own, size * side, len(accounts)), 1e-300)
        for side in (~outgoing, outgoing)
        for share in (direct, indirect)
    ]
    sanctioned = np.bincount(own, parties.is_sanctioned(other), len(accounts))
    return pd.DataFrame(dict(zip(SHARES, columns, strict=True)) | {"sanctioned": sanctioned}, accounts)


def _passed_on(parties: Parties, between: Keys, asked: Keys) -> pd.DataFrame:
    """By id, these accounts' transfers with the `asked`, and the `share` of each that is tied to fraud.

    A payment carries fraud's share of what its sender had been paid until then. A receipt carries fraud's
    share of what its receiver paid from then on.
    """
    paid = read_payments(parties.ledger, between)
    is_source = is_among(paid.counterparty.to_numpy(), _sources(parties)[0])
    size, outgoing = paid["size"].to_numpy(), paid.outgoing.to_numpy()
    share = np.zeros(len(paid))
    for side, order in ((~outgoing, slice(None)), (outgoing, slice(None, None, -1))):
        flows = pd.DataFrame({"all": size * side, "fraud": size * side * is_source})[order]
        sums = flows.groupby(paid.account.to_numpy()[order]).cumsum().to_numpy()[order]
        share[~side] = (sums[:, 1] / np.maximum(sums[:, 0], 1e-300))[~side]
    # A fraud account is not exposed to itself by way of those it deals with.
    rows = np.flatnonzero(~is_source & (share > 0))
    rows = rows[find(asked, paid.counterparty.to_numpy()[rows]) >= 0]
    return pd.DataFrame({"share": share[rows], "outgoing": outgoing[rows]}, paid.id.to_numpy()[rows])


@lru_cache(maxsize=2)
def _sources(parties: Parties) -> tuple[Keys, Keys]:
    """Ascending keys of known fraud and sanctioned accounts, and of all others that dealt with them."""
    sources = parties.fraud_or_sanctioned
    present = sources[parties.ledger.rows(sources) >= 0]
    others = parties.ledger.counterparties(present)
    return sources, ascending(others[~is_among(others, sources)])
