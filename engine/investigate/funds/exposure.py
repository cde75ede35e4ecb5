"""How much of an account's money came from known fraud or sanctioned accounts, or went to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from engine.arrays import rows_where, with_columns
from engine.investigate.funds.following import Tracer
from engine.investigate.funds.moves import own_moves
from engine.investigate.funds.network import Spread
from engine.investigate.funds.query import Start, TraceQuery
from engine.investigate.funds.result import Ending
from engine.investigate.legs import account_names
from engine.investigate.standings import Standing, money_standing
from engine.store import Keys, Kind, WorkspaceLike, key_of

EXPOSURE_BREADTH = 300
_UNKNOWN = [Ending.NOT_COLLECTED, Ending.NOT_FOLLOWED]
_TOTALS = ["direction", "asset", "total", "direct", "indirect", "unknown"]
_SOURCES = ["direction", "asset", "account", "hop", "amount"]


@dataclass(frozen=True)
class Exposure:
    """Amounts are in the row's `asset`, which is "USD" where several assets are all priced.

    `totals`: direction ("received" or "sent"), asset, total, direct, indirect, unknown (lost in histories
    that were not collected or followed), and each one's share.
    `sources`: direction, asset, account, hop, amount.
    """

    totals: pd.DataFrame
    sources: pd.DataFrame


def exposure(workspace: WorkspaceLike, account: str, hops: int = 3) -> Exposure:
    """Every asset counts. Dust and spam are left out, and nothing is followed through a service."""
    return _exposure(money_standing(workspace, "Exposure"), account, hops)


@lru_cache(maxsize=16)
def _exposure(state: Standing, account: str, hops: int) -> Exposure:
    moves = own_moves(state.ledger, account)
    fraud = np.setdiff1d(state.parties.fraud_or_sanctioned, [key_of(account)])
    totals, sources = [], []
    for direction in ("received", "sent"):
        query = TraceQuery((Start((account,)),), direction == "received", hops, EXPOSURE_BREADTH, summed=True)
        paid = (moves.outgoing == (direction == "sent")) & (moves.kind == Kind.PAYMENT) & (moves.amount > 0)
        for asset, chosen, ends in _by_asset(state, query, with_columns(moves, starts=paid), fraud):
            direct = chosen[chosen.counterparty.isin(fraud)].groupby("counterparty").worth.sum()
            near = pd.DataFrame({"account": direct.index, "hop": 1, "amount": direct.to_numpy()})
            far = ends[(ends.reason == Ending.KNOWN_FRAUD) & (ends.hop > 1)]
            far = far.groupby("account", as_index=False).agg(hop=("hop", "min"), amount=("amount", "sum"))
            unknown = ends.amount[ends.reason.isin(_UNKNOWN)].sum()
            totals.append((direction, asset, chosen.worth.sum(), direct.sum(), far.amount.sum(), unknown))
            sources += [part.assign(direction=direction, asset=asset) for part in (near, far) if len(part)]

    table = pd.DataFrame(totals, columns=_TOTALS)
    shares = {f"{name}_share": table[name] / table.total for name in ("direct", "indirect", "unknown")}
    named = (pd.concat(sources, ignore_index=True) if sources else pd.DataFrame(columns=_SOURCES))[_SOURCES]
    named = named.sort_values(
        ["direction", "asset", "amount"], ascending=[True, True, False], ignore_index=True
    )
    return Exposure(table.assign(**shares), named.assign(account=account_names(state.ledger, named.account)))


def _by_asset(
    state: Standing, query: TraceQuery, moves: pd.DataFrame, fraud: Keys
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each asset's name, its payments with their `worth`, and the `amount` of that at each ending."""
    paid = rows_where(moves, moves.starts.to_numpy())
    if paid.empty:
        return
    in_usd = paid.asset.nunique() > 1 and (paid.value_usd > 0).all()
    worth = "value_usd" if in_usd else "amount"
    tracer = Tracer(state, query, moves, fraud)
    # The histories are read once for all assets, each of which has an equal say in which ones.
    solution = tracer.explore(None if in_usd else 1 / paid.groupby("asset").amount.sum())
    legs, seeds = solution.wiring.legs, solution.spread.is_seed
    assets = paid.groupby("asset")["size"].sum().sort_values(ascending=False, kind="stable").index
    for asset in [None] if in_usd else assets:
        own = seeds & (in_usd or legs.asset.to_numpy()[solution.wiring.leg_of] == asset)
        is_all = (own == seeds).all()
        part = (
            solution if is_all else replace(solution, spread=Spread(solution.spread.network, own))
        ).pruned()
        rows = np.flatnonzero(own)
        ends, started = tracer.ends(part), part.spread.fresh[rows] @ legs[worth].to_numpy()[rows]
        chosen = paid if in_usd else paid[paid.asset == asset]
        name = "USD" if asset is None else state.ledger.assets.name[asset]
        yield name, chosen.assign(worth=chosen[worth]), ends.assign(amount=ends.share * started)
