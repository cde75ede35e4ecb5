"""The traced funds among the accounts read so far: which transfers carry them, and where they stay."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask, rows_where, with_columns
from engine.investigate.funds.network import Spread
from engine.investigate.funds.result import Role
from engine.investigate.funds.wiring import LEAST_SIZE, Wiring
from engine.store import is_among

# A payment that carries less than the first part of the funds is left, until all such come to the second.
NEGLIGIBLE_SHARE = 1e-6
MOST_NEGLECTED = 1e-3
_OF_LEG = ["id", "account", "asset", "amount", "value_usd", "time", "transfers", "until", "implied"]


@dataclass(frozen=True)
class Solution:
    """Arrays have an entry for each node of the wiring."""

    wiring: Wiring
    spread: Spread
    most_hops: int | None
    weights: pd.Series | None = None  # by asset, in place of what a unit of it is worth
    unpruned: "Solution | None" = None

    @cached_property
    def share(self) -> Floats:
        legs = self.wiring.legs
        asset, amount, size = (legs[name].to_numpy() for name in ("asset", "amount", "size"))
        if self.weights is not None:
            return self.spread.shares(amount * self.weights.reindex(asset, fill_value=0).to_numpy())
        fresh = asset[self.spread.fresh[: len(legs)] > 0]
        return self.spread.shares(amount if (fresh == fresh[:1]).all() else size.clip(min=LEAST_SIZE))

    @cached_property
    def traced(self) -> Floats:
        return self.spread.fraction * self.wiring.amount

    @cached_property
    def hop(self) -> Floats:
        return 1 + self.spread.distances(self.wiring.leaves)

    @cached_property
    def beyond_hops(self) -> Mask:
        if self.most_hops is None:
            return np.zeros_like(self.wiring.leaves)
        return self.wiring.leaves & (self.hop > self.most_hops)

    @cached_property
    def dropped(self) -> Mask:
        """The payments that are not followed, as negligible or as past the limit of hops."""
        small = self.wiring.leaves & (self.share > 0) & (self.share < NEGLIGIBLE_SHARE) & ~self.spread.is_seed
        nodes = np.flatnonzero(small)
        nodes = nodes[np.argsort(self.share[nodes], kind="stable")]
        small[nodes[np.cumsum(self.share[nodes]) > MOST_NEGLECTED]] = False
        return small | self.beyond_hops

    def pruned(self) -> "Solution":
        """With nothing passing on from the `dropped` payments."""
        kept = ~self.dropped[self.spread.network.source]
        if kept.all():
            return self
        return replace(
            self, spread=Spread(self.spread.network.only(kept), self.spread.is_seed), unpruned=self
        )

    @cached_property
    def ends(self) -> pd.DataFrame:
        """The nodes at which funds stay, with the account that holds them and what cut them off."""
        nodes = np.flatnonzero(self.spread.is_end & (self.share > 0))
        cuts, legs, rows = self.unpruned or self, self.wiring.legs, self.wiring.leg_of[nodes]
        own, other, asset, amount, size, is_fee = (
            legs[name].to_numpy()[rows]
            for name in ("account", "counterparty", "asset", "amount", "size", "is_fee")
        )
        dropped, traced = cuts.dropped[nodes], self.traced[nodes]
        columns = {
            "node": nodes,
            "account": np.where(self.wiring.leaves[nodes] & ~dropped, other, own),
            "asset": asset,
            "traced": traced,
            "share": self.share[nodes],
            "size": size * traced / amount,
            "is_fee": is_fee & (nodes == rows),
            "dropped": dropped,
            "beyond_hops": cuts.beyond_hops[nodes],
        }
        return pd.DataFrame(columns, copy=False)

    def steps(self) -> pd.DataFrame:
        """See `Trace.steps`."""
        legs, count = self.wiring.legs, len(self.wiring.legs)
        leaves = self.wiring.leaves[:count]
        in_swap = (legs.swap.to_numpy() >= 0) & ~(leaves & self.spread.is_end[:count])
        is_seed, fresh = self.spread.is_seed[:count], self.spread.fresh[:count]
        listed = (leaves | in_swap) & (self.share[:count] > 0) & ~(self.unpruned or self).dropped[:count]
        # A transfer that was chosen from its receiving side is traced in full there.
        inward, ids = is_seed & ~leaves & (fresh > 0), legs.id.to_numpy()
        listed = inward | (listed & (in_swap | ~is_among(ids, ids[inward])))
        rows = np.flatnonzero(listed)

        marked = np.append(listed, np.zeros(len(self.share) - count, bool))
        step_of = np.full(len(marked) + 1, -1)
        step_of[rows] = np.arange(len(rows))
        own, other, leaves = legs.account.to_numpy()[rows], legs.counterparty.to_numpy()[rows], leaves[rows]
        return with_columns(
            rows_where(legs[_OF_LEG], listed),
            near=np.where(leaves, own, other),
            far=np.where(leaves, other, own),
            role=np.where(in_swap[rows], np.where(leaves, Role.SWAPPED, Role.PROCEEDS), Role.TRANSFER),
            hop=self.hop[rows].astype(np.int64),
            traced=self.traced[rows],
            fresh=(fresh * legs.amount.to_numpy())[rows],
            share=self.share[rows],
            parent=step_of[self.spread.main_routes(self.share, marked)[rows]],
        )
