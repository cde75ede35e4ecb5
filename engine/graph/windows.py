"""Features of an account within a window of time: one of its own slices, or a step that all share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import DAY, HOUR, Activity
from engine.graph.behaviour import EMPTIED, ROUND_DIGITS, Features
from engine.graph.clock import Clock
from engine.graph.segments import Floats, Rows, Segments, only, ratio
from engine.graph.tensors import signed_log
from engine.store import Kind

SLICES = 4
SLICE_FAN_OUT = 6
SNAPSHOT_FAN_OUT = 10
MIN_SLICE_GAP = HOUR


class Slices(NamedTuple):
    """`SLICES` rows for each account. `others` are accounts, padded with -1."""

    nodes: NDArray[np.float16]
    spans: Floats  # first time, last time and number of transfers; NaN for an unused slice
    others: NDArray[np.int32]
    edges: NDArray[np.float16]
    edge_times: NDArray[np.uint32]  # whole minutes since 1970


class StepNodes(NamedTuple):
    """One row for each account and step in which it was active, sorted by step and then account."""

    steps: Rows
    accounts: NDArray[np.int32]
    features: NDArray[np.float16]
    degrees: NDArray[np.uint8]
    others: NDArray[np.int32]  # accounts, `degrees` of them for each row


class Windows:
    def __init__(self, activity: Activity, first_row: int) -> None:
        self.activity, self.first_row = activity, first_row
        self.weight = np.exp(np.nan_to_num(activity.size, nan=-20))
        self.is_self = activity.other == activity.accounts.owners + first_row
        either = {
            "count": np.ones(len(activity.time)),
            "value": activity.value,
            "new_parties": activity.links.is_first,
            "tokens": activity.is_token,
            "round": activity.digits <= ROUND_DIGITS,
            "digits": activity.digits,
            "size": activity.size,
            "size_squared": activity.size**2,
        }
        sides = {"in": ~activity.outgoing, "out": activity.outgoing}
        self.tallies = {
            f"{side}_{name}": either[name] * kept for side, kept in sides.items() for name in either
        }
        self.tallies |= {
            "calls": activity.kind == Kind.CALL,
            "emptied": (activity.drained >= EMPTIED) & (activity.drained <= 1.01),
            "overdrawn": activity.drained > 1.01,
            "forwarded": activity.forwarded[1],
            "days": activity.accounts.steps(activity.age // DAY) != 0,
        }

    def slices(self) -> Slices:
        """Cut each history at its longest silences, which is single-linkage clustering of its timestamps."""
        activity, accounts = self.activity, self.activity.accounts
        cuts = accounts.largest(only(activity.gap, activity.gap >= MIN_SLICE_GAP), SLICES - 1)
        numbers = accounts.owners * SLICES + accounts.running_sum(cuts).astype(np.int64)
        windows = Segments.of_owners(numbers, len(accounts) * SLICES)
        start, end = windows.first(activity.time), windows.last(activity.time)
        following = np.c_[start.reshape(-1, SLICES)[:, 1:], np.full(len(accounts), np.nan)].ravel()

        links = windows.distinct(activity.party * 2 + activity.outgoing)
        owners, firsts, counts = links.segments.owners, links.firsts, links.total()
        edges = [
            ratio(links.total(activity.size), links.total(activity.amount > 0)),
            counts,
            (activity.time[firsts] - start[owners]) / HOUR,
            links.total(activity.is_token) / counts,
            links.total(activity.is_nft) / counts,
            links.total(activity.kind == Kind.CALL) / counts,
            activity.outgoing[firsts] * 2.0 - 1,
        ]
        heaviest = links.segments.largest(
            only(links.total(self.weight), ~self.is_self[firsts]), SLICE_FAN_OUT
        )
        chosen, kept = links.segments.where(heaviest)

        def padded(values: NDArray, blank: int, dtype: type) -> NDArray:
            table: NDArray = np.full((len(windows), SLICE_FAN_OUT, *values.shape[1:]), blank, dtype)
            table[chosen.owners, chosen.positions] = values
            return table

        parties = [links.segments.sum(activity.outgoing[firsts] == side) for side in (False, True)]
        return Slices(
            nodes=_matrix(self._describe(windows, self._totals(windows), parties, following - end)),
            spans=np.c_[start, end, only(windows.sizes, windows.sizes > 0)],
            others=padded(activity.other[firsts[kept]], -1, np.int32),
            edges=padded(_matrix([column[kept] for column in edges]), 0, np.float16),
            edge_times=padded(minutes(activity.time[firsts[kept]]), 0, np.uint32),
        )

    def steps(self, clock: Clock) -> StepNodes:
        activity, accounts = self.activity, self.activity.accounts
        step = clock.step(activity.time)
        opens = accounts.steps(step) != 0
        histories, starts = accounts.where(opens)
        windows = Segments(np.append(starts, len(step)))
        links = windows.distinct(activity.party * 2 + activity.outgoing)
        parties = [links.segments.sum(activity.outgoing[links.firsts] == side) for side in (False, True)]
        recency = np.maximum(clock.start(step[starts] + 1) - windows.last(activity.time), 0)
        totals = self._totals(windows)
        so_far = {name: histories.running_sum(total) for name, total in totals.items()}
        features = [
            *self._describe(windows, totals, parties, recency),
            *(so_far[name] for name in ("in_count", "out_count", "in_value", "out_value", "days")),
            *_habits(so_far),
            windows.last(activity.age) / HOUR,
            windows.last(activity.balance),
        ]

        others = windows.distinct(activity.party)
        # Only a payment is evidence at both ends, and so sure to give the counterparty a node in this step.
        linked = ~self.is_self[others.firsts] & (others.total(activity.kind == Kind.PAYMENT) > 0)
        weights = only(others.total(self.weight), linked)
        chosen, kept = others.segments.where(others.segments.largest(weights, SNAPSHOT_FAN_OUT))
        order = np.argsort(step[starts].astype(np.uint16), kind="stable")
        chosen, reordered = chosen.take(order)
        return StepNodes(
            steps=step[starts][order],
            accounts=(histories.owners[order] + self.first_row).astype(np.int32),
            features=_matrix(features)[order],
            degrees=chosen.sizes.astype(np.uint8),
            others=activity.other[others.firsts[kept[reordered]]].astype(np.int32),
        )

    def _totals(self, windows: Segments) -> Features:
        return {name: windows.sum(values) for name, values in self.tallies.items()}

    def _describe(
        self, windows: Segments, totals: Features, parties: list[Floats], recency: Floats
    ) -> list[Floats]:
        activity = self.activity
        sizes = windows.spread(activity.size)
        return [
            *(totals[name] for name in ("in_value", "out_value", "in_count", "out_count")),
            *parties,
            recency / HOUR,
            totals["in_count"] + totals["out_count"],
            totals["in_value"] + totals["out_value"],
            (windows.last(activity.time) - windows.first(activity.time)) / HOUR,
            windows.first(activity.gap) / HOUR,
            sizes.low,
            sizes.high,
            totals["in_new_parties"],
            totals["out_new_parties"],
            ratio(totals["calls"], totals["out_count"]),
            ratio(totals["emptied"], totals["out_count"]),
            ratio(totals["forwarded"], totals["in_value"]),
        ]


def _habits(totals: Features) -> list[Floats]:
    habits = [ratio(totals[name], totals["out_count"]) for name in ("calls", "emptied", "overdrawn")]
    habits.append(ratio(totals["forwarded"], totals["in_value"]))
    for side in ("in", "out"):
        parties, tokens, round_, digits, size, squared = (
            ratio(totals[f"{side}_{name}"], totals[f"{side}_count"])
            for name in ("new_parties", "tokens", "round", "digits", "size", "size_squared")
        )
        habits += [parties, tokens, round_, digits, size, np.sqrt(np.abs(squared - size**2))]
    return habits


def minutes(time: Floats) -> Floats:
    return np.maximum(time, 0) // 60


def _matrix(columns: list[Floats]) -> NDArray[np.float16]:
    return np.nan_to_num(signed_log(np.array(columns, np.float32)), copy=False).T.astype(
        np.float16, order="C"
    )
