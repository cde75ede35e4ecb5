"""Accounts with less of their history: as they were when young, or had they not been collected."""

import numpy as np
import pyarrow as pa

from engine.arrays import ascending
from engine.graph.activity import ACTIVITY_COLUMNS, Activity, Unit, leg_counts
from engine.graph.features.behaviour import measure_behaviour
from engine.graph.graph import Graph
from engine.graph.kernels import Rows
from engine.graph.links import Subjects, find_links
from engine.graph.segments import Segments, or_zero, places_in
from engine.store import Ledger, is_among

# A busier counterparty looks much the same without one account's later transfers.
MAX_REMEASURED_TRANSFERS = 500
MAX_TRANSFERS = 5000


class Histories:
    """Some accounts' transfers, read once. `rows` ascend. Hubs are left out, so that the cost is bounded."""

    def __init__(self, graph: Graph, ledger: Ledger, unit: Unit, rows: Rows) -> None:
        self.graph, self.ledger, self.unit = graph, ledger, unit
        self.rows = rows[leg_counts(ledger, rows) <= MAX_TRANSFERS]
        self.legs = ledger.legs(ledger.keys[self.rows], [*ACTIVITY_COLUMNS, "id"])
        bounds = np.searchsorted(self.legs["account"].to_numpy(), ledger.keys[self.rows])
        self.accounts = Segments(np.append(bounds, len(self.legs)))
        self.others = places_in(ledger.keys, self.legs["counterparty"].to_numpy())

    def uncollected(self) -> Subjects:
        """With only the transfers that other accounts' histories would have brought."""
        is_other = self.others != self.accounts.repeat(self.rows)
        return self._subjects(self.legs.filter(self.graph.collected[self.others] & is_other))

    def young(self, transfers: Rows) -> Subjects:
        """Those that went on to have more, after their first so many `transfers`.

        A counterparty that is seen mostly through the account would give its future away, so it is measured
        again without those later transfers.
        """
        early = self.accounts.positions < self.accounts.repeat(transfers)
        later = self.legs["id"].to_numpy()[~early]
        others = np.intersect1d(
            ascending(self.others[early]), ascending(self.others[~early]), assume_unique=True
        )
        others = others[leg_counts(self.ledger, others) <= MAX_REMEASURED_TRANSFERS]
        legs = self.ledger.legs(self.ledger.keys[others], [*ACTIVITY_COLUMNS, "id"])
        legs = legs.filter(~is_among(legs["id"].to_numpy(), later))
        activity = Activity(self.ledger, self.ledger.keys[others], legs, self.unit)
        shared = or_zero(measure_behaviour(activity, self.graph.kept.columns("shared")))
        cut = self.legs.filter(early & self.accounts.repeat(self.accounts.sizes > transfers))
        return self._subjects(cut)._replace(remeasured=(others, shared))

    def _subjects(self, legs: pa.Table) -> Subjects:
        """Those that still have transfers that count as evidence."""
        activity = Activity(self.ledger, self.ledger.keys[self.rows], legs, self.unit)
        features = measure_behaviour(activity, self.graph.feature_names)
        everyone = Subjects(self.rows, features, find_links(activity))
        return everyone.of(np.flatnonzero(activity.accounts.sizes))
