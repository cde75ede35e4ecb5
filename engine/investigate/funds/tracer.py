"""Following funds hop by hop, forward to where they went or backward to where they came from.

Mixing is linear, so each hop's arrivals are carried through their accounts' pools on their own, and a
transfer that is reached by routes of different lengths appears once for each length.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.investigate.arrays import largest_first, rows_where, sum_by, with_columns
from engine.investigate.funds.pools import Pools
from engine.investigate.funds.traces import Ending, Role, Trace
from engine.investigate.parties.histories import collected
from engine.investigate.parties.services import declared_services, sort_out_services
from engine.investigate.standings import Standing
from engine.store import Keys, is_among

# `traced` is in the leg's own asset. `share` is of the starting funds, and so survives a swap.
_CARRIED = ["traced", "share"]
_STEP_COLUMNS = ["id", "near", "far", "asset", "amount", "value_usd", "time", "parent", "role", *_CARRIED]
_LEAST_SIZE = 1e-12


@dataclass
class Tracer:
    """One trace under way. A step goes from its `near` account, closer to the start, to its `far` one."""

    state: Standing
    backward: bool
    hops: int
    breadth: int
    stops: Keys = field(default_factory=lambda: np.empty(0, np.int64))
    _steps: list[pd.DataFrame] = field(default_factory=list)
    _links: list[pd.DataFrame] = field(default_factory=list)
    _endings: list[pd.DataFrame] = field(default_factory=list)
    _services: list[pd.DataFrame] = field(default_factory=list)

    def follow(self, account: str, moves: pd.DataFrame, chosen: pd.DataFrame) -> Trace:
        """Trace the `chosen` ones of the account's `moves` in full."""
        leaving = chosen = self._start(chosen)
        for hop in range(1, self.hops + 1):
            steps = self._step(hop, moves, leaving)
            followed, moves = self._stop(hop)
            if not len(followed):
                break
            arrivals = pd.concat(
                part[is_among(part.far.to_numpy(), followed) & (part.role != Role.SWAPPED)] for part in steps
            )
            moves, onward = self._mix(hop, arrivals, moves)
            # These are traced in full from the start, so following them again would count them twice.
            starting = chosen.id.to_numpy()
            again = onward.id.isin(starting[is_among(starting, onward.id.to_numpy())])
            self._end(hop, onward[again], Ending.RETURNED)
            leaving = onward[~again]
            if leaving.empty:
                break
        else:
            self._end(self.hops, leaving, Ending.HOP_LIMIT)
        services = pd.concat(self._services)
        return Trace(
            self.state,
            account,
            self.backward,
            self.hops,
            step_parts=self._steps,
            links=pd.concat(self._links, ignore_index=True),
            ends=pd.concat(self._endings, ignore_index=True),
            services=services[~services.index.duplicated()],
        )

    def _start(self, chosen: pd.DataFrame) -> pd.DataFrame:
        """A chosen transfer that runs against the trace is taken from its other side."""
        one_asset = chosen.asset.min() == chosen.asset.max()
        weight = chosen.amount.to_numpy() if one_asset else chosen["size"].to_numpy().clip(min=_LEAST_SIZE)
        chosen = with_columns(chosen, traced=chosen.amount, share=weight / weight.sum(), parent=-1)
        inward = chosen.outgoing == self.backward
        if not inward.any():
            return chosen
        flipped = chosen[inward].rename(columns={"account": "counterparty", "counterparty": "account"})
        return pd.concat([chosen[~inward], flipped.assign(swap=-1)])

    def _step(self, hop: int, moves: pd.DataFrame, leaving: pd.DataFrame) -> list[pd.DataFrame]:
        """Record and return the traced legs, and the other sides of their swaps."""
        swapped = leaving.swap.to_numpy() >= 0
        role = np.where(swapped, np.int8(Role.SWAPPED), np.int8(Role.TRANSFER))
        parts = [with_columns(leaving, near=leaving.account, far=leaving.counterparty, role=role)]
        if swapped.any():
            parts.append(self._proceeds(moves, rows_where(leaving, swapped)))
        steps = [with_columns(part[_STEP_COLUMNS], hop=hop) for part in parts]
        self._steps += steps
        links = (sum_by(part, ["near", "far", "role", "asset"], _CARRIED) for part in steps)
        self._links.append(with_columns(pd.concat(links, ignore_index=True), hop=hop))
        return steps

    def _proceeds(self, moves: pd.DataFrame, swapped: pd.DataFrame) -> pd.DataFrame:
        """What came in exchange for the `swapped` legs, of which it carries the traced part."""
        count = moves.swap.max() + 2  # so that -1, for no swap, finds the last entry, which stays empty

        def by_swap(legs: pd.DataFrame, values: pd.Series) -> np.ndarray:
            return np.bincount(legs.swap, values, count)

        parent = np.full(count, -1)
        parent[swapped.swap.to_numpy()[::-1]] = swapped.id.to_numpy()[::-1]
        in_swaps, leaves = parent[moves.swap] >= 0, moves.outgoing.to_numpy() != self.backward
        given, proceeds = (
            rows_where(moves[["swap", "size"]], in_swaps & leaves),
            rows_where(moves, in_swaps & ~leaves),
        )
        whole = by_swap(given, given["size"])
        traced = by_swap(swapped, swapped["size"] * swapped.traced / swapped.amount)
        fraction = np.divide(traced, whole, out=np.ones(count), where=whole > 0)
        swap, part = proceeds.swap.to_numpy(), proceeds["size"].clip(lower=_LEAST_SIZE)
        return with_columns(
            proceeds,
            traced=proceeds.amount * fraction[swap],
            share=by_swap(swapped, swapped.share)[swap] * part / by_swap(proceeds, part)[swap],
            parent=parent[swap],
            near=proceeds.counterparty,
            far=proceeds.account,
            role=np.int8(Role.PROCEEDS),
        )

    def _stop(self, hop: int) -> tuple[Keys, pd.DataFrame]:
        """End what arrives where a trace goes no further. Returns the other accounts, and their moves."""
        links = self._links[-1]
        arrived = links[links.role != Role.SWAPPED].rename(columns={"far": "account"})
        at_stop = arrived.account.isin(self.stops)
        self._end(hop, arrived[at_stop], Ending.KNOWN_FRAUD)
        arrived = arrived[~at_stop]
        shares = sum_by(arrived, ["account"], ["share"])
        keys, declared = shares.account.to_numpy(), shares.account.isin(declared_services(self.state).index)
        largest = keys[~declared][largest_first(shares.share.to_numpy()[~declared], self.breadth)]
        examined = np.union1d(largest, keys[declared])
        services, moves = sort_out_services(self.state, examined, swaps=hop < self.hops)
        self._services.append(services)
        self._end(hop, arrived[arrived.account.isin(services.index)], Ending.SERVICE)
        self._end(hop, arrived[~arrived.account.isin(examined)], Ending.NOT_FOLLOWED)
        return np.setdiff1d(examined, services.index), moves

    def _mix(
        self, hop: int, arrivals: pd.DataFrame, moves: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """End what stays in these accounts. Returns their legs, and those that carry traced funds on."""
        pools = Pools(moves)
        legs = pools.legs
        brought = sum_by(arrivals, ["id"], _CARRIED).set_index("id").reindex(legs.id, fill_value=0)
        spread = pools.backward if self.backward else pools.forward
        entering = {name: np.where(pools.outgoing == self.backward, brought[name], 0) for name in _CARRIED}
        (traced, traced_left), (share, share_left) = (spread(entering[name]) for name in _CARRIED)

        left = with_columns(legs[["account", "asset"]], traced=traced_left, share=share_left)[traced_left > 0]
        whole = collected(self.state, left.account.to_numpy())
        self._end(hop, left[whole], Ending.BEFORE_THE_DATA if self.backward else Ending.HELD)
        self._end(hop, left[~whole], Ending.NOT_COLLECTED)
        parent = -1 if self.backward else legs.id.to_numpy()[pools.main_source(entering["traced"])]
        onward = with_columns(legs, traced=np.minimum(traced, pools.amount), share=share, parent=parent)
        return legs, onward[traced > 0]

    def _end(self, hop: int, funds: pd.DataFrame, reason: Ending) -> None:
        if len(funds) or not self._endings:
            totals = sum_by(funds, ["account", "asset"], _CARRIED).drop(columns="rows")
            self._endings.append(totals.assign(hop=hop, reason=reason.value))
