"""Leads: accounts too thinly seen to be judged, which fraud has paid."""

from functools import lru_cache

import numpy as np
import pandas as pd

from engine.investigate.funds.moves import as_times, payments, read_moves
from engine.investigate.legs import account_names, asset_names
from engine.investigate.parties.histories import collected
from engine.investigate.parties.senders import id_lists
from engine.investigate.parties.services import declared_services, find_services, is_suspect
from engine.investigate.sizes import sizes
from engine.investigate.standings import Standing, flagged_by, listed_fraud, money_standing
from engine.store import Keys, Ledger, Run, WorkspaceLike

_ACCOUNTS_AT_ONCE = 5_000
_COLUMNS = ["account", "counterparty", "asset", "amount", "value_usd", "time", "id"]


def leads(workspace: WorkspaceLike, limit: int = 500) -> pd.DataFrame:
    """Ranked by what known or flagged fraud paid them. Services and accounts with a verdict are left out.

    Columns: account, asset and amount (of the asset that counts most), value_usd (of all, NaN if any is
    unpriced), other_assets, sources (how many paid), source (the one that paid most), last, evidence.
    """
    return _leads(money_standing(workspace, "Finding leads"), limit).copy()


@lru_cache(maxsize=4)
def _leads(state: Standing, limit: int) -> pd.DataFrame:
    ledger = state.ledger
    paid = _paid_by_fraud(state)
    totals = paid.groupby("counterparty")["size"].sum().sort_values(ascending=False, kind="stable").index
    keys = totals.to_numpy()
    settled = totals.isin(state.labels.index) | totals.isin(declared_services(state).index)
    keys = keys[_is_thin(state, keys) & ~settled & ~is_suspect(state, keys)]
    chosen, start = keys[:0], 0
    while len(chosen) < limit and start < len(keys):
        batch, start = keys[start : start + 2 * limit], start + 2 * limit
        chosen = np.append(chosen, batch[~np.isin(batch, find_services(state, batch).index)])
    order = pd.Index(chosen[:limit])

    paid = paid[paid.counterparty.isin(order)]
    each = paid.groupby("counterparty")
    main, source = (
        paid.groupby(["counterparty", column], as_index=False)[["size", "amount"]]
        .sum()
        .sort_values("size", ascending=False, kind="stable")
        .drop_duplicates("counterparty")
        .set_index("counterparty")
        .loc[order]
        for column in ("asset", "account")
    )
    return pd.DataFrame(
        {
            "account": account_names(ledger, order),
            "asset": asset_names(ledger, main.asset),
            "amount": main.amount,
            "value_usd": each.value_usd.sum(skipna=False),
            "other_assets": each.asset.nunique() - 1,
            "sources": each.account.nunique(),
            "source": account_names(ledger, source.account),
            "last": as_times(each.time.max()),
            "evidence": id_lists(paid.id, paid.counterparty, order),
        },
        index=order,
    ).reset_index(drop=True)


def _is_thin(state: Standing, keys: Keys) -> np.ndarray:
    thin = ~collected(state, keys)
    if state.run is not None:
        rows = state.run.rows(keys)
        thin[rows >= 0] |= state.run.scores["thin"].take(rows[rows >= 0]).to_numpy()
    return thin


def _paid_by_fraud(state: Standing) -> pd.DataFrame:
    """Reading these is the slow part, so a verdict only adds to what was read or takes from it."""
    listed, paid = _paid_by_listed(state.ledger, state.run)
    added = _paid_by(state.ledger, np.setdiff1d(state.known_fraud, listed))
    paid = pd.concat([paid, added], ignore_index=True)
    paid = paid[is_suspect(state, paid.account.to_numpy())]
    return paid.assign(size=sizes(state.ledger, paid))


@lru_cache(maxsize=2)
def _paid_by_listed(ledger: Ledger, run: Run | None) -> tuple[Keys, pd.DataFrame]:
    listed = np.union1d(listed_fraud(ledger), flagged_by(run))
    return listed, _paid_by(ledger, listed)


def _paid_by(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    parts = []
    for batch in np.array_split(keys, len(keys) // _ACCOUNTS_AT_ONCE + 1):
        paid = payments(read_moves(ledger, batch))
        parts.append(paid.loc[paid.outgoing & (paid.swap < 0), _COLUMNS])
    return pd.concat(parts, ignore_index=True)
