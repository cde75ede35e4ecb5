"""Who paid an account, and in what role. Only some of them are victims."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.investigate.funds.moves import own_moves
from engine.investigate.legs import account_names, asset_names
from engine.investigate.sizes import value_in_words
from engine.investigate.standings import Standing, money_standing
from engine.parties import CHAIN_KINDS, REPAID_SHARE, airdrops, top_ups
from engine.parties.payments import as_times, payments
from engine.store import WorkspaceLike

_COLUMNS = [
    *("account", "role", "asset", "sent", "returned", "loss", "value_usd"),
    *("transfers", "first", "last", "evidence", "name"),
]


def victims(workspace: WorkspaceLike, account: str) -> pd.DataFrame:
    """A row for each sender, asset and role (see `receipts_with_roles`).

    A victim who got it all back is "repaid". Victims come first, then larger sums.

    Columns: account, role, asset, sent, returned (to it, in the same asset), loss (victims only), value_usd
    (of what was not returned), transfers, first, last, evidence (transfer ids), name.
    """
    return _victims(money_standing(workspace, "Finding victims"), account).copy()


@lru_cache(maxsize=64)
def _victims(state: Standing, account: str) -> pd.DataFrame:
    moves = own_moves(state.ledger, account)
    received = receipts_with_roles(state, moves)
    by = ["counterparty", "asset", "role"]
    senders = received.groupby(by)
    table = senders.agg(
        sent=("amount", "sum"),
        size=("size", "sum"),
        transfers=("id", "size"),
        first=("time", "min"),
        last=("time", "max"),
    )
    table = table.assign(value_usd=senders.value_usd.sum(skipna=False)).reset_index()

    # Only what went back after the first payment is a refund. What went before it was bait.
    repaid = payments(moves[moves.outgoing & (moves.swap < 0)])
    repaid = repaid.merge(table[[*by, "first"]].reset_index(), on=["counterparty", "asset"])
    returned = repaid[repaid.time >= repaid["first"]].groupby("index").amount.sum()
    table["returned"] = returned.reindex(table.index, fill_value=0.0)
    kept = (1 - table.returned / table.sent).clip(lower=0)
    table["role"] = table.role.mask((table.role == "victim") & (kept <= 1 - REPAID_SHARE), "repaid")
    table = table.assign(
        loss=(table.sent * kept).where(table.role == "victim"),
        value_usd=table.value_usd * kept,
        size=table["size"] * kept,
        is_victim=table.role == "victim",
    )
    table = table.sort_values(["is_victim", "size"], ascending=False, kind="stable")
    evidence = _id_lists(received.id, senders.ngroup(), table.index)
    return table.assign(
        account=account_names(state.ledger, table.counterparty),
        name=state.parties.names(table.counterparty.to_numpy()).to_pandas().array,
        asset=asset_names(state.ledger, table.asset),
        first=as_times(table["first"]),
        last=as_times(table["last"]),
        evidence=evidence,
    )[_COLUMNS].reset_index(drop=True)


def losses_by_victim(victims: pd.DataFrame, limit: int | None = None) -> pd.DataFrame:
    """Rows of `victims` joined for each of its first accounts: lost (in words), transfers, first, last."""
    each = victims[victims.account.isin(victims.account.unique()[:limit])].groupby("account", sort=False)
    worth = each.value_usd.sum(skipna=False)
    lost = list(map(value_in_words, each.loss.first(), each.asset.first(), each.size(), worth))
    return each.agg({"transfers": "sum", "first": "min", "last": "max"}).assign(lost=lost)


def receipts_with_roles(state: Standing, moves: pd.DataFrame) -> pd.DataFrame:
    """The payments that these accounts received, each with a `role`, which is the first that fits of:

    "trade", "mint", "exchange withdrawal", "service payment", "suspect", "airdrop", "gas top-up" and
    "victim". Behind a withdrawal there may be a victim too, but only the exchange can name them.
    """
    paid = payments(moves)
    received = paid[~paid.outgoing]
    sender = received.counterparty
    services = state.parties.services(sender.unique())
    unmarked = ~sender.isin(state.parties.with_verdict("victim"))
    tests: dict[str, Any] = {
        "trade": received.swap >= 0,
        "mint": sender.isin(services.index[services.kind.isin(CHAIN_KINDS)]),
        "exchange withdrawal": sender.isin(services.index[services.custodial]) & unmarked,
        "service payment": sender.isin(services.index) & unmarked,
        "suspect": state.is_suspect(sender.to_numpy()),
        "airdrop": airdrops(state.ledger, paid)[received.index] & unmarked,
        "gas top-up": top_ups(state.ledger, moves)[received.index] & unmarked,
    }
    names = pd.array([*tests, "victim"], dtype="str")
    return received.assign(
        role=names[np.select(list(tests.values()), list(np.arange(len(tests))), len(tests))]
    )


def _id_lists(ids: pd.Series, group: pd.Series, wanted: pd.Index) -> pd.Series:
    """The ids in each of the wanted groups."""
    places = wanted.get_indexer(pd.Index(group))
    order = np.argsort(places, kind="stable")
    starts = np.searchsorted(places[order], np.arange(len(wanted) + 1))
    lists = pa.LargeListArray.from_arrays(starts, ids.to_numpy()[order])
    return pd.Series(pd.arrays.ArrowExtensionArray(lists), wanted)
