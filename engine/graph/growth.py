"""An earlier graph's kept arrays, brought up to date by measuring only the accounts with new transfers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import ACTIVITY_COLUMNS, Activity, is_evidence
from engine.graph.arrays import Arrays
from engine.graph.build import Plan, describe_accounts
from engine.graph.kernels import Rows
from engine.graph.links import SIDES, Links, stored_links
from engine.graph.segments import Segments
from engine.graph.views import MAX_TRANSFERS
from engine.parties import coverage, transfer_counts
from engine.parties.batches import batches_of
from engine.store import Keys, Ledger, find
from engine.workers import workers


@dataclass(frozen=True, eq=False)
class Growth:
    """`ledger` holds all that it held at `revision`, when `earlier` was built for the accounts `keys`."""

    ledger: Ledger
    revision: int
    earlier: Arrays
    keys: Keys

    @cached_property
    def sources(self) -> Rows:
        """Each account's earlier row, or -1."""
        return find(self.keys, self.ledger.keys)

    @cached_property
    def places(self) -> Rows:
        """Each earlier account's row now, and a last entry that leaves -1 as it is."""
        return np.append(np.flatnonzero(self.sources >= 0), -1)

    @cached_property
    def changed(self) -> Rows:
        """The new accounts, and those with new evidence. A hub is too dear to read for a few more."""
        legs = self.ledger.added_since(self.revision, ["account", "outgoing", "kind"])
        keys, added = np.unique(legs["account"].to_numpy()[is_evidence(legs)], return_counts=True)
        keys = keys[transfer_counts(self.ledger, keys) <= np.maximum(MAX_TRANSFERS, 100 * added)]
        return np.union1d(self.ledger.rows(keys), np.flatnonzero(self.sources < 0))

    def carried(self, earlier: NDArray, of_changed: NDArray | float) -> NDArray:
        """An array with a row for each earlier account, as one with a row for each account now."""
        rows = earlier.take(self.sources, axis=0)
        rows[self.changed] = of_changed
        return rows

    def build(self, kept: Arrays, plan: Plan) -> None:
        ledger, keys = self.ledger, self.ledger.keys[self.changed]

        def describe(batch: Keys) -> tuple[dict[str, NDArray], dict[str, Links]]:
            activity = Activity(ledger, batch, ledger.legs(batch, ACTIVITY_COLUMNS), plan.unit)
            return describe_accounts(activity, plan)

        with workers() as threads:
            measured, links = zip(*threads.map(describe, batches_of(ledger, keys)), strict=True)
        for name in measured[0]:
            kept[name] = self.carried(self.earlier[name], np.concatenate([each[name] for each in measured]))
        kept["coverage"] = self.carried(self.earlier["coverage"], coverage(ledger, keys))
        for side in SIDES:
            joined = self._joined(stored_links(self.earlier)[side], [each[side] for each in links])
            kept[side], kept[f"{side}.bounds"] = joined.table, joined.accounts.bounds
        plan.record(kept, ledger)

    def _joined(self, earlier: Links, changed: list[Links]) -> Links:
        table = np.concatenate([each.table for each in (earlier, *changed)])
        table["other"][: len(earlier.table)] = self.places[earlier.table["other"]]
        sizes = np.concatenate([each.accounts.sizes for each in (earlier, *changed)])
        count = len(earlier.accounts)
        sources = self.carried(np.arange(count), count + np.arange(len(self.changed)))
        return Links(Segments.of_sizes(sizes), table).of(sources)
