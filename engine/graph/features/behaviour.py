"""The family of what an account itself does. Values are in real units; times are durations, never dates."""

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import Activity
from engine.graph.features.catalogue import Family, Features
from engine.graph.kernels import Floats
from engine.graph.scale import logged, transposed
from engine.graph.segments import Segments, only, ratio
from engine.graph.tallies import Habits, Tally, habits, tally


class Legs:
    """The legs that accounts received, or those that they sent."""

    def __init__(self, activity: Activity, sums: Tally, usual: Habits, outgoing: bool) -> None:
        accounts, rows = activity.accounts.where(activity.outgoing == outgoing)
        self.activity, self.accounts, self.rows, self.count = activity, accounts, rows, accounts.sizes
        self.sums = Tally(*(each[int(outgoing)] for each in sums))
        self.habits = Habits(*(each[int(outgoing)] for each in usual))
        self.value, self.age = activity.value.take(rows), activity.age.take(rows)
        self.digits = activity.digits.take(rows)
        self.values, self.sizes = accounts.spread(self.value), accounts.spread(activity.size.take(rows))
        self.gaps = accounts.spread(accounts.steps(activity.time.take(rows)))
        self.amounts = accounts.distinct(activity.amount.take(rows))
        self.parties, self.links = activity.links.segments.where(activity.link_is_outgoing == outgoing)
        self.with_party = activity.links.counts.take(self.links)
        """The number of legs with each of the `parties`."""

    def mean(self, totals: Floats) -> Floats:
        return ratio(totals, self.sums.transfers)


class Behaviour:
    """What the family's features share. `behaviour[name]` is another feature's values."""

    def __init__(self, activity: Activity) -> None:
        self.legs, self.accounts, self.count = activity, activity.accounts, activity.accounts.sizes
        self.sums = Tally(*tally(activity, self.accounts))
        self.habits, self.peaks = habits(activity)
        self.received, self.sent = (Legs(activity, self.sums, self.habits, side) for side in (False, True))
        self.gaps = self.accounts.spread(activity.gap)
        turns, rows = self.accounts.where(activity.outgoing > np.roll(activity.outgoing, 1))
        self.holds = turns.spread(activity.gap.take(rows))
        """Seconds from a receipt to a payment that follows it."""
        self._measured: Features = {}

    def mean(self, by_side: Floats) -> Floats:
        """Over all of an account's legs, from the sums of each side."""
        return ratio(by_side[0] + by_side[1], self.count)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._measured:
            self._measured[name] = BEHAVIOUR.features[name].measure(self)
        return self._measured[name]


def measure_behaviour(activity: Activity, names: list[str]) -> NDArray[np.float32]:
    """[accounts, names], on the `signed_log` scale."""
    behaviour = Behaviour(activity)
    return transposed(logged([behaviour[name] for name in names], len(activity.accounts)))


def entropy(groups: Segments, counts: Floats, totals: NDArray) -> Floats:
    """In bits, of how each account's `totals` fall into its groups."""
    shares = counts / groups.repeat(totals)
    return only(groups.sum(-shares * np.log2(shares)), totals > 0)


BEHAVIOUR = Family[Behaviour](logged=True)
