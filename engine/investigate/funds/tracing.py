"""Where a trace starts: an account's transfers, narrowed by direction, time, asset or id."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from engine.errors import LedgerhoundError
from engine.investigate.arrays import Mask, rows_where, sum_by, with_columns
from engine.investigate.funds.moves import own_moves
from engine.investigate.funds.tracer import Tracer
from engine.investigate.funds.traces import Trace
from engine.investigate.legs import asset_names, named_assets
from engine.investigate.standings import Standing, money_standing
from engine.investigate.transfers import instant
from engine.store import Kind, Ledger, WorkspaceLike

DEFAULT_HOPS = 5
DEFAULT_BREADTH = 10_000
BROWSING_BREADTH = 150


def trace(
    workspace: WorkspaceLike,
    account: str,
    *,
    backward: bool = False,
    hops: int = DEFAULT_HOPS,
    transfers: Iterable[int] = (),
    start: datetime | None = None,
    end: datetime | None = None,
    asset: str | None = None,
    breadth: int = DEFAULT_BREADTH,
) -> Trace:
    """Follow what `account` sent, or with `backward` what it received.

    Narrow that to one `asset`, to the times from `start` up to but not including `end`, or to some of the
    account's `transfers`, given by id, which may go either way. Each hop follows the `breadth` accounts that
    got most, and the others end as not followed.
    """
    if hops < 1 or breadth < 1:
        raise LedgerhoundError("A trace needs at least one hop, and at least one account in each.")
    source = _Source(account, backward, tuple(transfers), start, end, asset)
    return _trace(money_standing(workspace, "Tracing"), source, hops, breadth)


def starting_assets(
    workspace: WorkspaceLike,
    account: str,
    *,
    backward: bool = False,
    transfers: Iterable[int] = (),
    start: datetime | None = None,
    end: datetime | None = None,
) -> list[str | None]:
    """What such a trace could take as its `asset`, the largest first.

    None, for all at once, leads if all are priced: shares of different assets mean something only in USD.
    """
    ledger = money_standing(workspace, "Tracing").ledger
    return list(_starting_assets(ledger, _Source(account, backward, tuple(transfers), start, end)))


@lru_cache(maxsize=16)
def _starting_assets(ledger: Ledger, source: "_Source") -> list[str | None]:
    moves, chosen = own_moves(ledger, source.account), source.chosen(ledger)
    paid = moves["size"].to_numpy() * (moves.kind.to_numpy() == Kind.PAYMENT)
    assets = sum_by(rows_where(with_columns(moves[["asset"]], size=paid), chosen), ["asset"], ["size"])
    names = list(asset_names(ledger, assets.sort_values(["size", "asset"], ascending=False).asset))
    return [None, *names] if len(names) > 1 and (moves.value_usd.to_numpy()[chosen] > 0).all() else names


@dataclass(frozen=True)
class _Source:
    account: str
    backward: bool
    transfers: tuple[int, ...]
    start: datetime | None
    end: datetime | None
    asset: str | None = None

    def chosen(self, ledger: Ledger) -> Mask:
        """Which of the account's moves the trace starts from."""
        moves = own_moves(ledger, self.account)
        chosen = moves.id.isin(self.transfers) if self.transfers else moves.outgoing != self.backward
        if self.start is not None:
            chosen &= moves.time >= instant(self.start).astype(np.int64)
        if self.end is not None:
            chosen &= moves.time < instant(self.end).astype(np.int64)
        if self.asset is not None:
            keys = named_assets(ledger, [self.asset])
            if not len(keys):
                raise LedgerhoundError(f"This workspace has no asset named {self.asset}.")
            chosen &= moves.asset == keys[0]
        return (chosen & (moves.amount > 0)).to_numpy()


@lru_cache(maxsize=4)
def _trace(state: Standing, source: _Source, hops: int, breadth: int) -> Trace:
    moves = own_moves(state.ledger, source.account)
    tracer = Tracer(state, source.backward, hops, breadth)
    return tracer.follow(source.account, moves, rows_where(moves, source.chosen(state.ledger)))
