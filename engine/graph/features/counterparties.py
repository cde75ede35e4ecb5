"""The family of what an account's senders and receivers are like. No labels are used."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.graph.arrays import Arrays
from engine.graph.features.catalogue import Family
from engine.graph.kernels import Floats, Rows, kernel, plain, rows_of
from engine.graph.links import Subjects
from engine.graph.scale import from_signed_log, signed_log, transposed
from engine.graph.segments import only, ratio
from engine.store import find

SHARED = (
    *("in_count", "out_count", "in_parties", "out_parties", "in_value", "out_value", "in_size", "out_size"),
    *("parties", "lifespan", "active_days", "median_gap", "median_hold", "hour_entropy", "first_week_share"),
    *("in_size_deviation", "out_size_deviation", "out_size_below_usual", "in_round_share", "out_round_share"),
    *("out_digits", "sent_share", "sent_over_received", "drained", "overdrawn_share", "forwarded_in_day"),
    *("call_share", "in_token_share", "out_token_share", "out_same_amount_share"),
    *("in_parties_per_transfer", "out_parties_per_transfer"),
)
"""The features that an account shows to its neighbours, kept side by side for quick gathering."""
_RANGED = ("parties", "lifespan")


class Counterparties:
    """Some accounts' senders, or their receivers, in a graph's `arrays`."""

    def __init__(self, side: str, subjects: Subjects, arrays: Arrays) -> None:
        links, names = subjects.links[side], arrays.columns("shared")
        self.accounts, accounts, table, others = links.accounts, links.accounts, links.table, links.others
        gathered = arrays["shared"].take(others, axis=0)
        if subjects.remeasured:
            places = find(subjects.remeasured[0], others)
            gathered[places >= 0] = subjects.remeasured[1][places[places >= 0]]
        means = np.zeros((len(accounts), len(names)), np.float32)
        _means(accounts.bounds, gathered, means)
        self.theirs = dict(zip(names, gathered.T, strict=True))
        self.means = dict(zip(names, transposed(means), strict=True))
        self.is_service, self.share = arrays["services"].take(others), plain(table["share"])
        # The first funder says where an account came from; the largest receiver, where its money goes.
        is_chief = accounts.positions == 0 if side == "senders" else accounts.largest(self.share, 1)
        self.chiefs, self.chief_links = accounts.where(is_chief)
        ours, theirs = ("in", "out") if side == "senders" else ("out", "in")
        count, size, value, life = (
            from_signed_log(self.theirs[name])
            for name in (f"{theirs}_count", f"{theirs}_size", f"{theirs}_value", "lifespan")
        )
        moved = from_signed_log(subjects.features[:, arrays.columns("features").index(f"{ours}_value")])
        age, own_size = plain(table["first"]) - arrays["began"].take(others), plain(table["size"])
        measures = {
            "size": own_size,
            "size_for_them": only(own_size - size, count > 0),
            "share_of_theirs": ratio(table["transfers"], count),
            "value_of_theirs": np.minimum(ratio(self.share * accounts.repeat(moved), value), 1),
            "their_age": signed_log(age),
            "their_life_left": signed_log(np.maximum(life - age, 0)),
            "place_in_their_life": np.minimum(ratio(age, life), 1),
        }
        measures |= {name: self.theirs[name] for name in _RANGED}
        self.ranges = {name: accounts.range(values) for name, values in measures.items()}


@kernel
def _means(bounds: Rows, rows: Floats, means: Floats) -> None:
    for segment in range(len(means)):
        for row in rows_of(bounds, segment):
            for column in range(rows.shape[1]):
                means[segment, column] += rows[row, column]
        count = np.float32(bounds[segment + 1] - bounds[segment])
        for column in range(rows.shape[1]):
            means[segment, column] /= count


COUNTERPARTIES = Family[dict[str, Counterparties]]()


def _declare(side: str) -> None:
    def add(name: str, measure: Callable[[Counterparties], NDArray], *words: str, **more: Any) -> None:
        COUNTERPARTIES.add(f"{side}.{name}", lambda c: measure(c[side]), *words, **more)

    def of_theirs(how: str, name: str, measure: Callable[[Any, str], NDArray]) -> None:
        add(f"{how}.{name}", lambda c: measure(c, name), f"behaviour of its {side}", logged=True)

    def of_dealings(name: str, topic: str, **more: Any) -> None:
        add(f"low.{name}", lambda c: c.ranges[name].low, topic, **more)
        add(f"high.{name}", lambda c: c.ranges[name].high, topic, **more)
        add(f"usual.{name}", lambda c: c.ranges[name].mean, topic, **more)

    for name in SHARED:
        of_theirs("mean", name, lambda c, name: c.means[name])
    for name in ("in_count", "out_count", "in_parties", "out_parties", "lifespan", "out_size"):
        of_theirs("chief", name, lambda c, name: c.chiefs.first(c.theirs[name][c.chief_links]))
    for name in _RANGED:
        of_theirs("least", name, lambda c, name: c.ranges[name].low)
        of_theirs("most", name, lambda c, name: c.ranges[name].high)
    of_dealings("size", f"amounts with its {side}")
    of_dealings("size_for_them", f"amounts with its {side}")
    of_dealings("share_of_theirs", side)
    of_dealings("value_of_theirs", side)
    for name in ("their_age", "their_life_left", "place_in_their_life"):
        of_dealings(name, f"age of its {side}", logged=name != "place_in_their_life")
    services = f"services among its {side}"
    add("services", lambda c: c.accounts.mean(c.is_service), services)
    add("service_value", lambda c: c.accounts.sum(c.is_service * c.share), services)
    add("chief.service", lambda c: c.chiefs.first(c.is_service[c.chief_links]), services)


_declare("senders")
_declare("receivers")
