"""Features of an account within a window of time: one of its own slices, or a step that all share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import HOUR, Activity
from engine.graph.clock import Clock
from engine.graph.kernels import Flags, Floats, Rows, kernel
from engine.graph.scale import logged_halves
from engine.graph.segments import Segments, only, ratio
from engine.graph.tallies import Tally, tally
from engine.store import Kind

SLICES = 4
SLICE_FAN_OUT = 6
SNAPSHOT_FAN_OUT = 10
SLICE_FEATURES, EDGE_FEATURES = 18, 7
MIN_SLICE_GAP = HOUR
_NEVER = 2**32 - 1
_IN, _OUT = 0, 1


class Slices(NamedTuple):
    """`SLICES` rows for each account, each with `SLICE_FAN_OUT` places for edges."""

    nodes: NDArray[np.float16]
    edges: NDArray[np.float16]
    spans: Floats  # first time, last time and number of transfers; NaN for an unused slice
    starts: NDArray[np.uint32]  # [accounts, SLICES - 1]: in minutes, of each slice but the first
    lengths: NDArray[np.int8]
    targets: NDArray[np.uint32]  # [3, edges]: the place, the other account, and the time in minutes


class StepNodes(NamedTuple):
    """One row for each account and step in which it was active, sorted by step and then account."""

    bounds: Rows  # of the steps
    accounts: NDArray[np.int32]
    features: NDArray[np.float16]
    degrees: NDArray[np.uint8]
    others: NDArray[np.int32]  # accounts, `degrees` of them for each row


def slices_of(activity: Activity) -> Slices:
    """Cut each history at its longest silences, which is single-linkage clustering of its timestamps."""
    accounts, gap = activity.accounts, activity.gap
    silent, rows = accounts.where(gap >= MIN_SLICE_GAP)
    opens = np.isnan(gap)
    opens[rows] = silent.largest(gap[rows], SLICES - 1)
    windows = _Windows(activity, opens)
    histories, start, end = windows.histories, windows.start, windows.end

    links = windows.legs.distinct(activity.links.groups)
    weights = only(links.total(activity.weight), ~activity.is_self[links.firsts])
    chosen, kept = links.segments.where(links.segments.largest(weights, SLICE_FAN_OUT))
    firsts, counts = links.firsts[kept], links.counts[kept]
    began = activity.time[firsts]
    marks = activity.is_token, activity.is_nft, activity.kind == Kind.CALL.value
    edges = [
        ratio(links.total(activity.size)[kept], links.total(activity.amount > 0)[kept]),
        counts,
        (began - chosen.repeat(start)) / HOUR,
        *(links.total(flags)[kept] / counts for flags in marks),
        activity.outgoing[firsts] * 2.0 - 1,
    ]

    rows, count = histories.owners * SLICES + histories.positions, len(accounts) * SLICES
    places = chosen.repeat(rows) * SLICE_FAN_OUT + chosen.positions
    spans, starts = np.full((count, 3), np.nan), np.full(count, _NEVER, np.uint32)
    spans[rows], starts[rows] = np.c_[start, end, windows.legs.sizes], _minutes(start)
    others = activity.others[activity.links.groups[firsts]]
    silence_after = np.roll(windows.silence, -1)
    return Slices(
        nodes=logged_halves(windows.describe(silence_after), rows, count),
        edges=logged_halves(edges, places, count * SLICE_FAN_OUT).reshape(count, SLICE_FAN_OUT, len(edges)),
        spans=spans,
        starts=starts.reshape(-1, SLICES)[:, 1:],
        lengths=np.maximum(histories.sizes, 1).astype(np.int8),
        targets=np.array([places, others, _minutes(began)], np.uint32),
    )


def steps_of(activity: Activity, first_row: int, clock: Clock) -> StepNodes:
    step = clock.step(activity.time)
    windows = _Windows(activity, activity.accounts.steps(step) != 0)
    step, totals = step[windows.firsts], np.empty_like(windows.totals)
    _running_sums(windows.totals, windows.histories.positions, totals)
    so_far = Tally(*totals)
    features = [
        *windows.describe(np.maximum(clock.start(step + 1) - windows.end, 0)),
        *so_far.transfers,
        *so_far.value,
        so_far.days.sum(axis=0),
        *_habits(so_far),
        activity.age[windows.lasts] / HOUR,
        activity.balance[windows.lasts],
    ]

    others = windows.legs.distinct(activity.party)
    # Only a payment is evidence at both ends, and so sure to give the counterparty a node in this step.
    linked = others.total((activity.kind == Kind.PAYMENT.value) & ~activity.is_self) > 0
    weights = only(others.total(activity.weight), linked)
    chosen, kept = others.segments.where(others.segments.largest(weights, SNAPSHOT_FAN_OUT))
    order, places = np.argsort(step.astype(np.uint16), kind="stable"), np.empty(len(step), np.int64)
    places[order] = np.arange(len(order))
    chosen, reordered = chosen.take(order)
    return StepNodes(
        bounds=np.searchsorted(step[order], np.arange(clock.steps + 1)),
        accounts=(windows.histories.owners[order] + first_row).astype(np.int32),
        features=logged_halves(features, places, len(places)),
        degrees=chosen.sizes.astype(np.uint8),
        others=activity.others[activity.links.groups[others.firsts[kept]]].astype(np.int32)[reordered],
    )


class _Windows:
    """Histories, cut at the legs that open a window. Arrays have one entry a window."""

    def __init__(self, activity: Activity, opens: Flags) -> None:
        self.histories, self.firsts = activity.accounts.where(opens)
        self.legs = Segments(np.append(self.firsts, len(opens)))
        self.lasts = self.legs.bounds[1:] - 1
        self.start, self.end = activity.time[self.firsts], activity.time[self.lasts]
        self.silence = activity.gap[self.firsts]  # before it
        self.totals, self.sizes = tally(activity, self.legs), self.legs.range(activity.size)

    def describe(self, recency: Floats) -> list[Floats]:
        sums = Tally(*self.totals)
        return [
            *sums.value,
            *sums.transfers,
            *sums.parties,
            recency / HOUR,
            self.legs.sizes.astype(float),
            sums.value.sum(axis=0),
            (self.end - self.start) / HOUR,
            self.silence / HOUR,
            self.sizes.low,
            self.sizes.high,
            *sums.new_parties,
            *_per_payment(sums, sums.calls, sums.emptied),
            ratio(sums.forwarded[_OUT], sums.value[_IN]),
        ]


def _per_payment(sums: Tally, *counted: Floats) -> list[Floats]:
    sent = np.maximum(sums.transfers[_OUT], 1)
    return [each[_OUT] / sent for each in counted]


def _habits(sums: Tally) -> list[Floats]:
    habits = _per_payment(sums, sums.calls, sums.emptied, sums.overdrawn)
    habits.append(ratio(sums.forwarded[_OUT], sums.value[_IN]))
    counted = sums.new_parties, sums.tokens, sums.round, sums.digits, sums.size, sums.size_squared
    for side, count in enumerate(np.maximum(sums.transfers, 1)):
        *means, size, squared = (each[side] / count for each in counted)
        habits += [*means, size, np.sqrt(np.abs(squared - size**2))]
    return habits


def _minutes(time: Floats) -> NDArray[np.uint32]:
    """Whole minutes since 1970."""
    return np.clip(time / 60, 0, _NEVER - 1).astype(np.uint32)


@kernel
def _running_sums(values: Floats, positions: Rows, sums: Floats) -> None:
    """Of tallies, window after window, and afresh wherever the position is 0."""
    for field in range(len(values)):
        for side in range(2):
            total = 0.0
            for window in range(len(positions)):
                total = (total if positions[window] else 0.0) + values[field, side, window]
                sums[field, side, window] = total
