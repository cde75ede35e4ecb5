"""Following funds hop by hop, forward to where they went or backward to where they came from.

Mixing is linear, so each hop's arrivals are carried through their accounts' pools on their own, and a
transfer that is reached by routes of different lengths appears once for each length.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.errors import LedgerhoundError
from engine.investigate.funds.moves import asset_names, read_moves
from engine.investigate.funds.pools import Pools
from engine.investigate.funds.traces import Ending, Trace
from engine.investigate.parties.histories import collected
from engine.investigate.parties.services import declared_services, sort_out_services
from engine.investigate.standings import Standing, money_standing
from engine.investigate.transfers import instant, named_assets
from engine.store import Keys, Kind, Ledger, WorkspaceLike, key_of

DEFAULT_HOPS = 5
DEFAULT_BREADTH = 10_000
BROWSING_BREADTH = 150

# `traced` is in the leg's own asset. `share` is of the starting funds, and so survives a swap.
_CARRIED = ["traced", "share"]
_STEP_COLUMNS = [
    "hop",
    "id",
    "near",
    "far",
    "asset",
    "amount",
    "value_usd",
    "time",
    "parent",
    "role",
    *_CARRIED,
]
_ENDING_COLUMNS = ["hop", "account", "asset", "reason", *_CARRIED]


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
) -> dict[str, bool]:
    """The assets that such a trace would start from, the largest first, and whether each is priced."""
    state = money_standing(workspace, "Tracing")
    return dict(_starting_assets(state, _Source(account, backward, tuple(transfers), start, end)))


@lru_cache(maxsize=16)
def _starting_assets(state: Standing, source: "_Source") -> dict[str, bool]:
    chosen = source.moves(state)
    chosen = chosen.assign(size=chosen["size"] * (chosen.kind == Kind.PAYMENT), priced=chosen.value_usd > 0)
    assets = chosen.groupby("asset").agg(size=("size", "sum"), priced=("priced", "all"))
    assets = assets.sort_values("size", ascending=False, kind="stable")
    return dict(zip(asset_names(state.ledger, assets.index), assets.priced.tolist(), strict=True))


@dataclass(frozen=True)
class _Source:
    account: str
    backward: bool
    transfers: tuple[int, ...]
    start: datetime | None
    end: datetime | None
    asset: str | None = None

    def moves(self, state: Standing) -> pd.DataFrame:
        moves = own_moves(state, self.account)
        chosen = moves.id.isin(self.transfers) if self.transfers else moves.outgoing != self.backward
        if self.start is not None:
            chosen &= moves.time >= instant(self.start).astype(np.int64)
        if self.end is not None:
            chosen &= moves.time < instant(self.end).astype(np.int64)
        if self.asset is not None:
            keys = named_assets(state.ledger, [self.asset])
            if not len(keys):
                raise LedgerhoundError(f"This workspace has no asset named {self.asset}.")
            chosen &= moves.asset.isin(keys)
        return moves[chosen & (moves.amount > 0)]


@lru_cache(maxsize=4)
def _trace(state: Standing, source: _Source, hops: int, breadth: int) -> Trace:
    tracer = Tracer(state, source.backward, hops, breadth)
    return tracer.follow(source.account, own_moves(state, source.account), source.moves(state))


def own_moves(state: Standing, account: str) -> pd.DataFrame:
    return _own_moves(state.ledger, key_in(state, account))


@lru_cache(maxsize=2)
def _own_moves(ledger: Ledger, key: int) -> pd.DataFrame:
    return read_moves(ledger, np.array([key]))


def key_in(state: Standing, account: str) -> int:
    if account not in state.ledger:
        raise LedgerhoundError(f"No transfer in this workspace involves {account}.")
    return key_of(account)


def _roles(is_swap: NDArray[np.bool_]) -> pd.api.extensions.ExtensionArray:
    return pd.array(["transfer", "swapped"], "str").take(is_swap.astype(np.intp))


@dataclass
class Tracer:
    """One trace under way. A step goes from its `near` account, closer to the start, to its `far` one."""

    state: Standing
    backward: bool
    hops: int
    breadth: int
    stops: Keys = field(default_factory=lambda: np.empty(0, np.int64))
    _steps: list[pd.DataFrame] = field(default_factory=list)
    _endings: list[pd.DataFrame] = field(default_factory=list)
    _services: list[pd.DataFrame] = field(default_factory=list)

    def follow(self, account: str, moves: pd.DataFrame, chosen: pd.DataFrame) -> Trace:
        """Trace the `chosen` ones of the account's `moves` in full."""
        one_asset = chosen.asset.min() == chosen.asset.max()
        weight = chosen.amount if one_asset else chosen["size"].clip(lower=1e-12)
        chosen = chosen.assign(traced=chosen.amount, share=weight / weight.sum(), parent=-1)
        inward = chosen.outgoing == self.backward
        if inward.any():
            flipped = chosen[inward].rename(columns={"account": "counterparty", "counterparty": "account"})
            chosen = pd.concat([chosen[~inward], flipped.assign(swap=-1)])

        arrivals = self._step(1, moves, chosen)
        for hop in range(1, self.hops + 1):
            arrivals, moves = self._stop(hop, arrivals)
            if arrivals.empty:
                break
            moves, onward = self._mix(hop, arrivals, moves)
            # These are traced in full from the start, so following them again would count them twice.
            again = onward.id.isin(chosen.id[chosen.id.isin(onward.id)])  # a hub's are too many to hash
            self._end(hop, onward[again], Ending.RETURNED)
            if hop == self.hops:
                self._end(hop, onward[~again], Ending.HOP_LIMIT)
            else:
                arrivals = self._step(hop + 1, moves, onward[~again])
        services = pd.concat(self._services)
        return Trace(
            self.state,
            account,
            self.backward,
            self.hops,
            steps=pd.concat(self._steps, ignore_index=True),
            ends=pd.concat(self._endings, ignore_index=True),
            services=services[~services.index.duplicated()],
        )

    def _step(self, hop: int, moves: pd.DataFrame, leaving: pd.DataFrame) -> pd.DataFrame:
        """Record the traced legs and the other sides of their swaps. Returns what arrives, and where."""
        role = _roles(leaving.swap.to_numpy() >= 0)
        steps = leaving.assign(near=leaving.account, far=leaving.counterparty, role=role)
        if not (leaving.swap >= 0).any():
            self._steps.append(steps.assign(hop=hop)[_STEP_COLUMNS])
            return steps[["far", "id", "asset", *_CARRIED]].rename(columns={"far": "account"})
        proceeds = self._proceeds(moves, leaving[leaving.swap >= 0])
        self._steps += [part.assign(hop=hop)[_STEP_COLUMNS] for part in (steps, proceeds)]
        arrivals = pd.concat(
            [part[["far", "id", "asset", *_CARRIED]] for part in (steps[steps.swap < 0], proceeds)]
        )
        return arrivals.rename(columns={"far": "account"})

    def _proceeds(self, moves: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
        legs = moves[moves.swap.isin(swapped.swap)]
        proceeds = legs[legs.outgoing == self.backward]
        if proceeds.empty:
            return swapped.assign(near=swapped.account, far=swapped.account, role="proceeds")
        given = legs[legs.outgoing != self.backward].groupby("swap")["size"].sum()
        swaps = swapped.assign(size=swapped["size"] * swapped.traced / swapped.amount).groupby("swap")
        fraction = (swaps["size"].sum() / given).fillna(1)
        part = proceeds["size"].clip(lower=1e-12)
        return proceeds.assign(
            traced=proceeds.amount * proceeds.swap.map(fraction),
            share=proceeds.swap.map(swaps.share.sum()) * part / part.groupby(proceeds.swap).transform("sum"),
            parent=proceeds.swap.map(swaps.id.first()),
            near=proceeds.counterparty,
            far=proceeds.account,
            role="proceeds",
        )

    def _stop(self, hop: int, arrivals: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """End what arrives where a trace goes no further. Returns the rest, and its accounts' moves."""
        totals = arrivals.groupby(["account", "asset"], as_index=False, sort=False)[_CARRIED].sum()
        at_stop = totals.account.isin(self.stops)
        shares = totals[~at_stop].groupby("account").share.sum()
        declared = shares.index.isin(declared_services(self.state).index)
        examined = shares[~declared].nlargest(self.breadth).index.union(shares.index[declared])
        services, moves = sort_out_services(self.state, examined.to_numpy())
        self._services.append(services)
        self._end(hop, totals[at_stop], Ending.KNOWN_FRAUD)
        self._end(hop, totals[totals.account.isin(services.index)], Ending.SERVICE)
        self._end(hop, totals[~at_stop & ~totals.account.isin(examined)], Ending.NOT_FOLLOWED)
        return arrivals[arrivals.account.isin(examined.difference(services.index))], moves

    def _mix(
        self, hop: int, arrivals: pd.DataFrame, moves: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """End what stays in these accounts. Returns their legs, and those that carry traced funds on."""
        pools = Pools(moves)
        legs = pools.legs
        brought = arrivals.groupby("id")[_CARRIED].sum().reindex(legs.id, fill_value=0.0)
        spread = pools.backward if self.backward else pools.forward
        entering = {name: np.where(pools.outgoing == self.backward, brought[name], 0) for name in _CARRIED}
        (traced, traced_left), (share, share_left) = (spread(entering[name]) for name in _CARRIED)

        left = legs.assign(traced=traced_left, share=share_left)[traced_left > 0]
        whole = collected(self.state, left.account.to_numpy())
        self._end(hop, left[whole], Ending.BEFORE_THE_DATA if self.backward else Ending.HELD)
        self._end(hop, left[~whole], Ending.NOT_COLLECTED)
        parent = -1 if self.backward else legs.id.to_numpy()[pools.main_source(entering["traced"])]
        return legs, legs.assign(traced=np.minimum(traced, pools.amount), share=share, parent=parent)[
            traced > 0
        ]

    def _end(self, hop: int, funds: pd.DataFrame, reason: Ending) -> None:
        if len(funds) or not self._endings:
            totals = funds.groupby(["account", "asset"], as_index=False, sort=False)[_CARRIED].sum()
            self._endings.append(totals.assign(hop=hop, reason=reason.value)[_ENDING_COLUMNS])
