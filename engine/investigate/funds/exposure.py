"""How much of an account's money came from known fraud, or went to it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from engine.investigate.funds.moves import own_moves
from engine.investigate.funds.tracer import Tracer
from engine.investigate.funds.traces import Ending
from engine.investigate.legs import account_names
from engine.investigate.parties.services import declared_services
from engine.investigate.standings import Standing, money_standing
from engine.store import Keys, Kind, WorkspaceLike, key_of

EXPOSURE_BREADTH = 60
TRACED_ASSETS = 3
_UNKNOWN = [Ending.NOT_COLLECTED, Ending.NOT_FOLLOWED]
_TOTALS = ["direction", "asset", "total", "direct", "indirect", "unknown"]
_SOURCES = ["direction", "asset", "account", "hop", "amount"]


@dataclass(frozen=True)
class Exposure:
    """Amounts are in the row's `asset`, which is "USD" where several assets are all priced.

    `totals`: direction ("received" or "sent"), asset, total, direct, indirect, unknown (lost in histories
    that were not collected or followed), and each one's share. Only the main assets are traced: for the
    others `indirect` is NaN. `sources`: direction, asset, account, hop, amount.
    """

    totals: pd.DataFrame
    sources: pd.DataFrame


def exposure(workspace: WorkspaceLike, account: str, hops: int = 3) -> Exposure:
    """Dust and spam are left out, and nothing is followed through a service."""
    return _exposure(money_standing(workspace, "Exposure"), account, hops)


@lru_cache(maxsize=16)
def _exposure(state: Standing, account: str, hops: int) -> Exposure:
    moves = own_moves(state.ledger, account)
    fraud = np.setdiff1d(state.known_fraud, [*declared_services(state).index, key_of(account)])
    totals, sources = [], []
    for direction in ("received", "sent"):
        paid = moves[(moves.outgoing == (direction == "sent")) & (moves.kind == Kind.PAYMENT)]
        for number, (asset, chosen) in enumerate(_by_asset(state, paid, fraud)):
            direct = chosen[chosen.counterparty.isin(fraud)].groupby("counterparty").worth.sum()
            found = [pd.DataFrame({"account": direct.index, "hop": 1, "amount": direct.to_numpy()})]
            total, indirect, unknown = chosen.worth.sum(), np.nan, np.nan
            if number < TRACED_ASSETS:
                tracer = Tracer(state, direction == "received", hops, EXPOSURE_BREADTH, fraud)
                ends = tracer.follow(account, moves, chosen).ends
                ends = ends.assign(amount=ends.share * total)
                far = ends[(ends.reason == Ending.KNOWN_FRAUD) & (ends.hop > 1)]
                found.append(far.groupby(["account", "hop"], as_index=False)[["amount"]].sum())
                indirect, unknown = far.amount.sum(), ends.amount[ends.reason.isin(_UNKNOWN)].sum()
            totals.append((direction, asset, total, direct.sum(), indirect, unknown))
            sources += [part.assign(direction=direction, asset=asset) for part in found]

    table = pd.DataFrame(totals, columns=_TOTALS)
    shares = {f"{name}_share": table[name] / table.total for name in ("direct", "indirect", "unknown")}
    named = (pd.concat(sources, ignore_index=True) if sources else pd.DataFrame(columns=_SOURCES))[_SOURCES]
    named = named.sort_values(
        ["direction", "asset", "amount"], ascending=[True, True, False], ignore_index=True
    )
    return Exposure(table.assign(**shares), named.assign(account=account_names(state.ledger, named.account)))


def _by_asset(state: Standing, paid: pd.DataFrame, fraud: Keys) -> list[tuple[str, pd.DataFrame]]:
    """The main assets, then any other that was exchanged with fraud. `worth` is what may be added up."""
    if paid.asset.nunique() > 1 and (paid.value_usd > 0).all():
        return [("USD", paid.assign(worth=paid.value_usd))]
    assets = paid.groupby("asset")["size"].sum().sort_values(ascending=False, kind="stable").index
    wanted = (np.arange(len(assets)) < TRACED_ASSETS) | assets.isin(paid.asset[paid.counterparty.isin(fraud)])
    paid = paid.assign(worth=paid.amount)
    return [(state.ledger.assets.name[asset], paid[paid.asset == asset]) for asset in assets[wanted]]
