"""Reductions over runs of consecutive rows, such as each account's transfers. NaN means "leave out"."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Rows = NDArray[np.int64]

compiled = numba.njit(cache=True, nogil=True)


class Spread(NamedTuple):
    """NaN for a segment with no values."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Segments:
    """Segment `i` is rows `bounds[i]` up to `bounds[i + 1]`, and may be empty."""

    bounds: Rows

    @classmethod
    def of_sizes(cls, sizes: NDArray[np.integer]) -> "Segments":
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]))

    @classmethod
    def of_owners(cls, owners: NDArray[np.integer], count: int) -> "Segments":
        """From each row's segment number, which must ascend."""
        return cls.of_sizes(np.bincount(owners, minlength=count))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def sizes(self) -> Rows:
        return np.diff(self.bounds)

    @cached_property
    def owners(self) -> Rows:
        return self.repeat(np.arange(len(self)))

    @cached_property
    def positions(self) -> Rows:
        """Each row's place in its segment."""
        return np.arange(self.bounds[-1]) - self.repeat(self.bounds[:-1])

    def repeat(self, values: NDArray) -> NDArray:
        """Give each row its segment's value."""
        return np.repeat(values, self.sizes, axis=0)

    def where(self, kept: Flags) -> tuple["Segments", Rows]:
        """The same segments over the kept rows only, and those rows."""
        rows = np.flatnonzero(kept)
        return Segments(np.searchsorted(rows, self.bounds)), rows

    def take(self, chosen: NDArray[np.integer]) -> tuple["Segments", Rows]:
        """The chosen segments, and their rows."""
        starts = self.bounds[chosen]
        taken = Segments.of_sizes(self.bounds[chosen + 1] - starts)
        return taken, taken.repeat(starts) + taken.positions

    def sum(self, values: NDArray) -> Floats:
        return _sums(self.bounds, _doubles(values))

    def count(self, kept: Flags) -> Rows:
        return self.where(kept)[0].sizes

    def spread(self, values: NDArray) -> Spread:
        return Spread(*_spreads(self.bounds, _doubles(values)))

    def mean(self, values: NDArray) -> Floats:
        return self.spread(values).mean

    def median(self, values: NDArray) -> Floats:
        return _medians(self.bounds, _doubles(values))

    def first(self, values: NDArray) -> Floats:
        return self._at(values, self.bounds[:-1])

    def last(self, values: NDArray) -> Floats:
        return self._at(values, self.bounds[1:] - 1)

    def _at(self, values: NDArray, rows: Rows) -> Floats:
        found = np.full(len(self), np.nan)
        filled = self.sizes > 0
        found[filled] = values[rows[filled]]
        return found

    def steps(self, values: NDArray) -> Floats:
        """Each row's rise over the row before; NaN at the start of a segment."""
        rises = np.diff(_doubles(values), prepend=np.nan)
        rises[self.bounds[:-1][self.sizes > 0]] = np.nan
        return rises

    def running_sum(self, values: NDArray) -> Floats:
        return _running_sums(self.bounds, _doubles(values))

    def largest(self, weights: NDArray, count: int) -> Flags:
        """Mark each segment's `count` heaviest rows. Earlier rows win ties."""
        return _largest(self.bounds, _doubles(weights), count)

    def distinct(self, codes: NDArray[np.integer]) -> "Distinct":
        """Group each segment's rows by their code, a small non-negative integer."""
        codes = codes.astype(np.int64, copy=False)
        bounds, groups, firsts = _distinct(
            self.bounds, codes, np.full(codes.max(initial=0) + 1, -1, np.int32)
        )
        return Distinct(Segments(bounds), groups, firsts[: bounds[-1]])


@dataclass(frozen=True)
class Distinct:
    segments: Segments  # the same segments, over groups in order of first appearance
    groups: Rows  # each row's group
    firsts: Rows  # each group's first row

    def total(self, values: NDArray | None = None) -> Floats:
        """Each group's sum of `values`, or its number of rows."""
        weights = None if values is None else np.nan_to_num(_doubles(values))
        return np.bincount(self.groups, weights, len(self.firsts)).astype(np.float64)

    @property
    def is_first(self) -> Flags:
        return self.firsts[self.groups] == np.arange(len(self.groups))


def ratio(part: NDArray, whole: NDArray) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


def only(values: NDArray, kept: Flags) -> Floats:
    return np.where(kept, values, np.nan)


def _doubles(values: NDArray) -> NDArray[np.float64]:
    # One argument type for each kernel keeps the first start's compilation short.
    return np.require(values, np.float64, ["C", "W"])


@compiled
def _sums(bounds: Rows, values: Floats) -> Floats:
    sums = np.empty(len(bounds) - 1)
    for segment in range(len(sums)):
        total = 0.0
        for row in range(bounds[segment], bounds[segment + 1]):
            total += values[row] if values[row] == values[row] else 0.0
        sums[segment] = total
    return sums


@compiled
def _running_sums(bounds: Rows, values: Floats) -> Floats:
    sums = np.empty(len(values))
    for segment in range(len(bounds) - 1):
        total = 0.0
        for row in range(bounds[segment], bounds[segment + 1]):
            total += values[row] if values[row] == values[row] else 0.0
            sums[row] = total
    return sums


@compiled
def _spreads(bounds: Rows, values: Floats) -> Floats:
    spreads = np.empty((4, len(bounds) - 1))
    for segment in range(len(bounds) - 1):
        count, low, high, origin, total, squares = 0, np.nan, np.nan, np.nan, 0.0, 0.0
        for row in range(bounds[segment], bounds[segment + 1]):
            value = values[row]
            if value == value:
                if count == 0:
                    low = high = origin = value
                count += 1
                low, high = min(low, value), max(high, value)
                total += value - origin
                squares += (value - origin) ** 2
        shift = total / count if count else np.nan
        spreads[0, segment] = low
        spreads[1, segment] = high
        spreads[2, segment] = origin + shift
        spreads[3, segment] = np.sqrt(abs(squares / max(count, 1) - shift**2))
    return spreads


@compiled
def _present(values: Floats, start: int, end: int, into: Floats) -> int:
    count = 0
    for row in range(start, end):
        into[count] = values[row]
        count += values[row] == values[row]
    return count


@compiled
def _select(values: Floats, count: int, place: int) -> float:
    """The value that sorting would put at `place`. Numba's own selection takes seconds to compile."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = values[place], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < place:
            low = left
        if place < left:
            high = right
    return values[place]


@compiled
def _medians(bounds: Rows, values: Floats) -> Floats:
    medians, scratch = np.empty(len(bounds) - 1), np.empty(len(values))
    for segment in range(len(medians)):
        count = _present(values, bounds[segment], bounds[segment + 1], scratch)
        medians[segment] = _select(scratch, count, count // 2) if count else np.nan
        if count and count % 2 == 0:
            medians[segment] = (medians[segment] + _select(scratch, count, count // 2 - 1)) / 2
    return medians


@compiled
def _largest(bounds: Rows, weights: Floats, wanted: int) -> Flags:
    chosen, scratch = np.empty(len(weights), np.bool_), np.empty(len(weights))
    for segment in range(len(bounds) - 1):
        start, end = bounds[segment], bounds[segment + 1]
        count = _present(weights, start, end, scratch)
        cut = -np.inf if count <= wanted else np.inf
        if 0 < wanted < count:
            cut = _select(scratch, count, count - wanted)
        room = wanted
        for row in range(start, end):
            chosen[row] = weights[row] > cut
            room -= chosen[row]
        for row in range(start, end):
            if room > 0 and weights[row] == cut:
                chosen[row] = True
                room -= 1
    return chosen


@compiled
def _distinct(bounds: Rows, codes: Rows, latest: NDArray[np.int32]) -> tuple[Rows, Rows, Rows]:
    group_bounds = np.empty(len(bounds), np.int64)
    groups, firsts = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    count = 0
    for segment in range(len(bounds) - 1):
        group_bounds[segment] = count
        for row in range(bounds[segment], bounds[segment + 1]):
            if latest[codes[row]] < group_bounds[segment]:
                latest[codes[row]] = count
                firsts[count] = row
                count += 1
            groups[row] = latest[codes[row]]
    group_bounds[-1] = count
    return group_bounds, groups, firsts
