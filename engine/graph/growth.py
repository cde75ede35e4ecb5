"""An earlier graph's kept arrays, brought up to date by measuring only the accounts with new transfers."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from engine.arrays import ascending
from engine.graph.activity import ACTIVITY_COLUMNS, Activity, is_evidence, leg_counts
from engine.graph.arrays import Arrays
from engine.graph.build import Plan, describe_accounts, runs_of
from engine.graph.kernels import Rows
from engine.graph.links import LINK, SIDES, Links, stored_links
from engine.graph.segments import Segments
from engine.parties import coverage
from engine.store import Keys, Ledger, find
from engine.workers import workers

# An account with more than so many transfers is measured again only if this share of them is new.
_LEAST_GROWTH = {50_000: 0.1, 5000: 0.01}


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
        rows = self.ledger.rows(keys)
        counts = leg_counts(self.ledger, rows)
        needed = np.select([counts > size for size in _LEAST_GROWTH], list(_LEAST_GROWTH.values()))
        return ascending(rows[added >= needed * counts], np.flatnonzero(self.sources < 0))

    def carried(self, earlier: NDArray, of_changed: NDArray | float) -> NDArray:
        """An array with a row for each earlier account, as one with a row for each account now."""
        rows = earlier.take(self.sources, axis=0)
        rows[self.changed] = of_changed
        return rows

    def build(self, kept: Arrays, plan: Plan) -> None:
        ledger, legs = self.ledger, np.zeros(len(self.sources), np.int64)
        legs[self.changed] = leg_counts(ledger, self.changed)
        plan.allocate(kept, ledger)
        with workers() as threads:
            covered = threads.submit(coverage, ledger, ledger.keys[self.changed])
            links = list(threads.map(partial(self._build_run, kept, plan), runs_of(legs)))
            kept["coverage"] = self.carried(self.earlier["coverage"], covered.result())
        for side in SIDES:
            runs = Segments.of_sizes(np.array([len(each[side].table) for each in links]))
            kept.allocate(side, (runs.bounds[-1],), LINK)
            kept.write_each(side, zip(runs.bounds, (each[side].table for each in links), strict=False))
            sizes = np.concatenate([each[side].accounts.sizes for each in links])
            kept[f"{side}.bounds"] = Segments.of_sizes(sizes).bounds

    def _build_run(self, kept: Arrays, plan: Plan, rows: range) -> dict[str, Links]:
        """Write the run's rows, and return its links."""
        changed = self.changed[slice(*np.searchsorted(self.changed, [rows.start, rows.stop]))]
        keys, sources = self.ledger.keys[changed], self.sources[rows.start : rows.stop].clip(min=0)
        activity = Activity(self.ledger, keys, self.ledger.legs(keys, ACTIVITY_COLUMNS), plan.unit)
        measured, links = describe_accounts(activity, plan)
        for name, fresh in measured.items():
            array = self.earlier[name].take(sources, axis=0)
            array[changed - rows.start] = fresh
            kept.write(name, rows.start, array)

        chosen = np.arange(len(rows))
        chosen[changed - rows.start] = len(rows) + np.arange(len(changed))
        for side, everyone in stored_links(self.earlier).items():
            earlier = everyone.of(sources)
            earlier.table["other"] = self.places[earlier.others]
            sizes = np.concatenate([earlier.accounts.sizes, links[side].accounts.sizes])
            # NumPy joins records field by field, and words at once.
            table = np.concatenate([earlier.words, links[side].words]).view(LINK)[:, 0]
            links[side] = Links(Segments.of_sizes(sizes), table).of(chosen)
        return links
