"""Following funds, forward to where they went or backward to where they came from.

Each round solves the network of the accounts read so far, and then reads those at which the funds wait.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import numpy as np
import pandas as pd

from engine.arrays import Mask, group_numbers, largest_first, rows_where, sum_by, with_columns
from engine.investigate.funds.mixing import Method
from engine.investigate.funds.network import Spread
from engine.investigate.funds.query import DEFAULT_BREADTH, Start, TraceQuery
from engine.investigate.funds.result import Ending, Trace
from engine.investigate.funds.solution import Solution
from engine.investigate.funds.summing import Alike
from engine.investigate.funds.wiring import moves_and_fees, wire
from engine.investigate.funds.wrapping import with_wrapping
from engine.investigate.legs import account_names, brief_legs
from engine.investigate.standings import Standing, money_standing
from engine.parties import DEPOSIT_ADDRESS, HUB, collected, complete, sizes
from engine.store import Keys, Kind, Ledger, WorkspaceLike, is_among, keys_of, mix

OWN_FUNDS_SHARE = 0.5
_ROUNDING_ERROR = 1e-14
_NOBODY: Keys = np.empty(0, np.int64)


def trace(
    workspace: WorkspaceLike,
    account: str | Iterable[str],
    *,
    backward: bool = False,
    received: bool = False,
    hops: int | None = None,
    transfers: Iterable[int] = (),
    start: datetime | None = None,
    end: datetime | None = None,
    asset: str | None = None,
    breadth: int = DEFAULT_BREADTH,
    method: Method = "proportional",
) -> Trace:
    """Follow what one or several accounts sent, or what they `received`, or `backward` where that came from.

    Narrow that to one `asset`, to the times from `start` up to but not including `end`, or to some of their
    `transfers`, given by id, which may go either way. Without `hops` the trace goes on until what is left is
    negligible. Once it has reached `breadth` accounts, it follows only the large branches.
    """
    accounts = (account,) if isinstance(account, str) else tuple(account)
    source = Start(accounts, received or backward, tuple(transfers), start, end, asset)
    return run_trace(workspace, TraceQuery((source,), backward, hops, breadth, method))


def run_trace(workspace: WorkspaceLike, query: TraceQuery) -> Trace:
    return _trace(money_standing(workspace, "Tracing"), query)


def starting_assets(workspace: WorkspaceLike, start: Start) -> list[str]:
    """What this start could take as its `asset`, the largest first."""
    return list(_starting_assets(money_standing(workspace, "Tracing").ledger, replace(start, asset=None)))


@lru_cache(maxsize=16)
def _starting_assets(ledger: Ledger, start: Start) -> list[str]:
    moves = TraceQuery((start,)).own_moves(ledger)
    chosen, rows = start.chosen(ledger, moves), ledger.asset_rows(moves.asset.to_numpy())
    order = np.argsort(np.bincount(rows[chosen], moves["size"].to_numpy()[chosen]), kind="stable")[::-1]
    return ledger.assets.name.iloc[order[np.bincount(rows[chosen])[order] > 0]].tolist()


@lru_cache(maxsize=6)
def _trace(state: Standing, query: TraceQuery) -> Trace:
    moves = query.own_moves(state.ledger)
    chosen = query.chosen(state.ledger, moves)
    tracer = Tracer(state, query, with_columns(moves, starts=chosen))
    solution = tracer.explore().pruned()
    ids = np.unique(np.array([id for start in query.starts for id in start.transfers], np.int64))
    lost = len(np.setdiff1d(ids, moves.id[is_among(moves.id.to_numpy(), ids)]))
    return Trace(state, query, solution.steps(), tracer.ends(solution), tracer.named_services(), lost)


class Tracer:
    """One trace under way, from those of the starting accounts' `moves` that are marked as `starts`."""

    def __init__(
        self, state: Standing, query: TraceQuery, moves: pd.DataFrame, stops: Keys = _NOBODY
    ) -> None:
        self.state, self.query, self.stops = state, query, stops
        moves = with_wrapping(state.ledger, moves)
        starts = moves.starts.to_numpy() & ~moves.implied.to_numpy()
        # A starting account's other legs are needed only if funds arrive there, and it may be a hub.
        self._is_bare, swapped = starts.copy(), np.flatnonzero(moves.swap >= 0)
        deals, count = group_numbers(*(moves[name].to_numpy()[swapped] for name in ("account", "swap")))
        self._is_bare[swapped] = np.bincount(deals, starts[swapped], count)[deals] > 0
        self._moves = with_columns(_each_alone(moves), starts=starts, is_fee=False)
        self._alike = Alike(self._moves) if query.summed else None
        self._legs = self._moves[:0]
        self._services = state.parties.services(_NOBODY)
        self._examined = self._opened = _NOBODY
        self._receipts: dict[int, float] = {}

    def explore(self, weights: pd.Series | None = None) -> Solution:
        """Read accounts until the funds wait at none."""
        while True:
            wiring = wire(self._legs, self._bare(), self.query.method, self.query.backward)
            is_seed = np.zeros(wiring.network.size, bool)
            is_seed[: len(wiring.legs)] = wiring.legs.starts
            solution = Solution(wiring, Spread(wiring.network, is_seed), self.query.hops, weights)
            if not self._read_on(solution.ends):
                return solution

    def ends(self, solution: Solution) -> pd.DataFrame:
        """See `Trace.ends`."""
        ends = solution.ends
        ends = rows_where(ends, ends.share.to_numpy() > _ROUNDING_ERROR)
        account = ends.account.to_numpy()
        whole = complete(self.state.ledger, account, assets=ends.asset.to_numpy())
        reasons: dict[Ending, Mask | pd.Series] = {
            Ending.FEES: ends.is_fee,
            Ending.SERVICE: is_among(account, self._services.index.to_numpy()),
            Ending.HOP_LIMIT: ends.beyond_hops,
            Ending.NEGLIGIBLE: ends.dropped,
            Ending.KNOWN_FRAUD: is_among(account, self.stops),
            Ending.NOT_FOLLOWED: ~is_among(account, self._examined),
            Ending.BEFORE_THE_DATA if self.query.backward else Ending.HELD: whole,
        }
        names = pd.array([*reasons, Ending.NOT_COLLECTED], "str")
        reason = np.argmax([*reasons.values(), np.ones(len(ends), bool)], axis=0)
        hop = (solution.hop[ends.node] - ends.dropped).clip(1).astype(np.int64)
        ends = with_columns(ends, reason=reason, hop=hop)
        totals = sum_by(ends, ["account", "asset", "reason", "hop"], ["traced", "share"]).drop(columns="rows")
        return totals.assign(reason=names.take(totals.reason.to_numpy()))

    def named_services(self) -> pd.DataFrame:
        """The services that the funds reached. Each has a name and an operator, if only its address."""
        services = self._services
        addresses = pd.Series(account_names(self.state.ledger, services.index), services.index)
        name = services["name"].fillna(services.operator).fillna(addresses)
        return services.assign(name=name, operator=services.operator.fillna(name), is_named=name != addresses)

    def _bare(self) -> pd.DataFrame:
        """The starting transfers and their swaps, of the accounts whose histories are not read."""
        if self._alike is None:
            return rows_where(self._moves, self._is_bare)
        return self._alike.summed(self._is_bare, np.append(self._opened, keys_of(self.query.accounts)))

    def _read_on(self, ends: pd.DataFrame) -> bool:
        """Examine the accounts at which funds wait. Returns whether that showed any more transfers."""
        is_cut = (ends.is_fee | ends.dropped).to_numpy()
        is_passed = is_among(ends.account.to_numpy(), np.append(self._opened, self.stops))
        waiting = rows_where(ends[["account", "share", "size"]], ~is_cut & ~is_passed)
        waiting = sum_by(waiting, ["account"], ["share", "size"]).set_index("account")
        new = self._within_breadth(waiting.share[~waiting.index.isin(self._examined)])
        self._examined = np.union1d(self._examined, new)
        found = self.state.parties.services(new)
        # Where nobody knows whose deposit address it is, the hub behind it is the one to ask.
        found = found[(found.kind != DEPOSIT_ADDRESS) | found.operator.notna()]
        services = pd.concat([self._services, found]) if len(found) else self._services
        own = self._living_on_the_funds(waiting["size"], services.index[services.kind == HUB])
        self._services = services.drop(own)

        # A deposit address is followed to its exchange's wallet, since that sweep is the evidence for it.
        stops = services.index[services.kind != DEPOSIT_ADDRESS]
        keys = np.union1d(np.setdiff1d(new, stops), own)
        if not self.query.backward:  # An account that never pays has nothing to show.
            ledger = self.state.ledger
            keys = keys[ledger.accounts["sent"].to_numpy()[ledger.rows(keys)] > 0]
        if not len(keys):
            return False
        self._opened = np.union1d(self._opened, keys)
        legs = _each_alone(moves_and_fees(self.state.ledger, keys))
        is_opened = is_among(self._moves.account.to_numpy(), keys)
        starts = _leg_keys(self._moves.iloc[np.flatnonzero(is_opened & self._moves.starts)])
        legs = with_columns(legs, starts=is_among(_leg_keys(legs), starts) & ~legs.is_fee)
        self._legs = pd.concat([self._legs, legs], ignore_index=True)
        self._is_bare &= ~is_opened
        return True

    def _within_breadth(self, shares: pd.Series) -> Keys:
        """A named service costs nothing, and at most `breadth` accounts at once can hold a large share."""
        is_free = shares.index.isin(self.state.parties.declared.index)
        others, breadth = shares[~is_free], self.query.breadth
        count = max(breadth - len(self._examined), int((others >= 1 / breadth).sum()))
        return np.union1d(shares.index[is_free], others.index[largest_first(others.to_numpy(), count)])

    def _living_on_the_funds(self, arrived: pd.Series, hubs: pd.Index) -> Keys:
        """An account whose money is mostly the traced funds is no service, however many it deals with.

        Where it is only glimpsed in others' histories, the data says nothing of what most of its money is.
        """
        arrived = arrived[is_among(arrived.index.to_numpy(), hubs.to_numpy())]
        hubs = arrived.index
        hubs = hubs[collected(self.state.ledger, hubs.to_numpy())]
        if self.query.backward or hubs.empty:
            return _NOBODY
        for hub in set(hubs) - self._receipts.keys():
            legs = brief_legs(self.state.ledger, hub)
            received = (legs["kind"].to_numpy() == Kind.PAYMENT) & ~legs["outgoing"].to_numpy()
            received &= legs["counterparty"].to_numpy() != hub
            self._receipts[hub] = sizes(self.state.ledger, legs)[received].sum()
        is_own = arrived.reindex(hubs).to_numpy() > OWN_FUNDS_SHARE * hubs.map(self._receipts).to_numpy()
        return hubs[is_own].to_numpy()


def _each_alone(legs: pd.DataFrame) -> pd.DataFrame:
    """With the columns that a sum of legs has."""
    return with_columns(legs, transfers=1, until=legs.time)


def _leg_keys(legs: pd.DataFrame) -> Keys:
    return mix(*(legs[name].to_numpy() for name in ("id", "account", "outgoing")))
