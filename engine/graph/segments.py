"""Reductions over runs of consecutive rows, such as each account's transfers. NaN means "leave out"."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.kernels import Flags, Floats, Rows, kernel, plain, rows_of, within_kernels
from engine.graph.stages import cached

_LEAST_SLOTS, _NEARBY = 4096, 16
_SCATTERING = np.uint64(0x9E3779B97F4A7C15)


class Range(NamedTuple):
    """NaN for a segment with no values."""

    low: Floats
    high: Floats
    mean: Floats


class Spread(NamedTuple):
    """NaN for a segment with no values."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    median: Floats


@dataclass(frozen=True)
class Segments:
    """Segment `i` is rows `bounds[i]` up to `bounds[i + 1]`, and may be empty."""

    bounds: Rows

    @classmethod
    def of_sizes(cls, sizes: NDArray[np.integer]) -> "Segments":
        bounds = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, dtype=np.int64, out=bounds[1:])
        return cls(bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached
    def sizes(self) -> Rows:
        return self.bounds[1:] - self.bounds[:-1]

    @cached
    def owners(self) -> Rows:
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached
    def positions(self) -> Rows:
        """Each row's place in its segment."""
        return np.arange(self.bounds[-1]) - self.repeat(self.bounds)

    def repeat(self, values: NDArray) -> NDArray:
        """Give each row its segment's value."""
        return values.take(self.owners, axis=0)

    def where(self, kept: Flags) -> tuple["Segments", Rows]:
        """The same segments over the kept rows only, and those rows."""
        rows, before = np.empty((2, len(kept) + 1), np.int64)
        count = _where(plain(kept, bool), rows, before)
        return Segments(before.take(self.bounds)), rows[:count]

    def take(self, chosen: NDArray[np.integer]) -> tuple["Segments", Rows]:
        """The chosen segments, and their rows."""
        starts = self.bounds.take(chosen)
        taken = Segments.of_sizes(self.bounds.take(chosen + 1) - starts)
        return taken, taken.repeat(starts - taken.bounds[:-1]) + np.arange(taken.bounds[-1])

    def count(self, kept: Flags) -> Rows:
        return self.where(kept)[0].sizes

    def sum(self, values: NDArray) -> Floats:
        sums = np.empty(len(self))
        _sums(self.bounds, plain(values), sums)
        return sums

    def mean(self, values: NDArray) -> Floats:
        return self.range(values).mean

    def range(self, values: NDArray) -> Range:
        found = np.empty((len(Range._fields), len(self)))
        _ranges(self.bounds, plain(values), found)
        return Range(*found)

    def spread(self, values: NDArray) -> Spread:
        found = np.full((len(Spread._fields), len(self)), np.nan)
        _spreads(self.bounds, plain(values), np.empty(self._longest + 1), found)
        return Spread(*found)

    def first(self, values: NDArray) -> Floats:
        return self._at(values, self.bounds[:-1])

    def last(self, values: NDArray) -> Floats:
        return self._at(values, self.bounds[1:] - 1)

    def _at(self, values: NDArray, rows: Rows) -> Floats:
        return values.take(rows, mode="clip") * self._unless_empty if len(values) else self._unless_empty

    @cached
    def _unless_empty(self) -> Floats:
        return only(np.ones(len(self)), self.sizes > 0)

    @cached
    def _longest(self) -> int:
        return int(self.sizes.max(initial=0))

    def steps(self, values: NDArray) -> Floats:
        """Each row's rise over the row before; NaN at the start of a segment."""
        rises = np.empty(len(values) + 1)
        np.subtract(values[1:], values[:-1], out=rises[1:-1])
        rises[self.bounds] = np.nan
        return rises[:-1]

    def largest(self, weights: NDArray, count: int) -> Flags:
        """Mark each segment's `count` heaviest rows. Earlier rows win ties."""
        chosen = ~np.isnan(weights)
        _largest(self.bounds, plain(weights), count, np.empty(self._longest + 1), chosen)
        return chosen

    def distinct(self, codes: NDArray) -> "Distinct":
        """Group each segment's rows by their code, which may be any number."""
        codes = plain(codes, np.float64 if codes.dtype.kind == "f" else np.int64).view(np.int64)
        bounds, slots = np.empty_like(self.bounds), np.full(_LEAST_SLOTS + 3 * self._longest, -1, np.int32)
        groups, firsts, met = np.empty((3, len(codes) + 1), np.int64)
        counts = np.zeros(len(codes))
        _distinct(self.bounds, codes, slots, met, bounds, groups, firsts, counts)
        return Distinct(Segments(bounds), groups[:-1], firsts[: bounds[-1]], counts[: bounds[-1]])


class Distinct(NamedTuple):
    segments: Segments  # the same segments, over groups in order of first appearance
    groups: Rows  # each row's group
    firsts: Rows  # each group's first row
    counts: Floats  # each group's number of rows

    def total(self, values: NDArray) -> Floats:
        sums = np.zeros(len(self.firsts))
        _totals(self.groups, plain(values), sums)
        return sums


def ratio(part: NDArray, whole: NDArray) -> Floats:
    return part / only(whole, whole > 0)


def only(values: NDArray, kept: Flags) -> Floats:
    """`np.where(kept, values, np.nan)`, which branches at each value."""
    found = np.empty(len(kept))
    _only(plain(values), plain(kept, bool), found)
    return found


def or_zero(values: NDArray) -> NDArray:
    """`np.nan_to_num`, in a fraction of its time."""
    return np.fmax(values, 0) + np.fmin(values, 0)


def places_in(ascending: Rows, keys: Rows) -> Rows:
    """`np.searchsorted` for keys that are all there. They are hashes, so a key's size tells its place."""
    places, known = np.zeros(len(keys), np.int64), ascending.view()
    known.flags.writeable = False
    _guess_places(known, plain(keys, np.int64), places)
    missed = np.flatnonzero(ascending.take(places) != keys)
    places[missed] = np.searchsorted(ascending, keys[missed])
    return places


@kernel
def _only(values: Floats, kept: Flags, found: Floats) -> None:
    for row in range(len(found)):
        value = values[row]
        found[row] = value if kept[row] else np.nan


@kernel
def _where(kept: Flags, rows: Rows, before: Rows) -> int:
    count = before[0] = 0
    for row in range(len(kept)):
        rows[np.uint64(count)] = row
        before[row + 1] = count = count + kept[row]
    return count


@kernel
def _guess_places(ascending: Rows, keys: Rows, places: Rows) -> None:
    """Close in by interpolation, and end by halving. All keys step together, so none waits for memory."""
    left = len(ascending) if len(ascending) < 2 * _NEARBY else _NEARBY
    last = len(ascending) - left
    for step in range(3 * (last > 0)):
        for row in range(len(keys)):
            apart = keys[row] - ascending[np.uint64(places[row])]
            place = places[row] + int(apart * (len(ascending) / 2.0**63)) - (step == 2) * (_NEARBY >> 1)
            places[row] = 0 if place < 0 else last if place > last else place
    while left > 1:
        half = left >> 1
        for row in range(len(keys)):
            places[row] += half * (ascending[np.uint64(places[row] + half)] <= keys[row])
        left -= half


@kernel
def _totals(groups: Rows, values: Floats, sums: Floats) -> None:
    for row in range(len(groups)):
        value = values[row]
        sums[np.uint64(groups[row])] += value if value == value else 0.0


@kernel
def _sums(bounds: Rows, values: Floats, sums: Floats) -> None:
    for segment in range(len(sums)):
        total = 0.0
        for row in rows_of(bounds, segment):
            value = values[row]
            total += value if value == value else 0.0
        sums[segment] = total


@kernel
def _ranges(bounds: Rows, values: Floats, found: Floats) -> None:
    for segment in range(len(bounds) - 1):
        low, high, total, count = np.inf, -np.inf, 0.0, 0
        for row in rows_of(bounds, segment):
            value = values[row]
            low, high = value if value < low else low, value if value > high else high
            total, count = total + (value if value == value else 0.0), count + (value == value)
        present = count / count  # or NaN
        found[0, segment], found[1, segment], found[2, segment] = low * present, high * present, total / count


@within_kernels
def _present(bounds: Rows, segment: int, values: Floats, into: Floats) -> int:
    count = 0
    for row in rows_of(bounds, segment):
        into[np.uint64(count)] = value = values[row]
        count += value == value
    return count


@within_kernels
def _among(scattered: np.uint64, count: int) -> np.uint64:
    """A place below `count`, from the upper bits, which are the well mixed ones."""
    return (scattered >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)


@within_kernels
def _select(values: Floats, count: int, place: int) -> float:
    """The value that sorting would put at `place`, which spoils `values`. No branch hangs on one value."""
    draw = _SCATTERING
    while True:
        # Sorted values would cost the square of their number if the pivot came from a fixed place.
        draw *= _SCATTERING
        pivot, below, above, kept = values[_among(draw, count)], 0, 0, 0
        for row in range(count):
            value = values[row]
            below, above = below + (value < pivot), above + (value > pivot)
        if below <= place < count - above:
            return pivot
        sign = 1.0 if place < below else -1.0
        for row in range(count):
            values[np.uint64(kept)] = value = values[row]
            kept += sign * value < sign * pivot
        count, place = kept, place if place < below else place - (count - above)


@kernel
def _spreads(bounds: Rows, values: Floats, present: Floats, found: Floats) -> None:
    for segment in range(len(bounds) - 1):
        count = _present(bounds, segment, values, present)
        if count == 0:
            continue
        low = high = first = present[0]
        total = squares = 0.0
        for row in range(1, count):
            value = present[row]
            low, high = value if value < low else low, value if value > high else high
            total, squares = total + (value - first), squares + (value - first) * (value - first)
        rise, median = total / count, (low + high) / 2
        if count > 2:
            median, lower, below = _select(present, count, count >> 1), low, 0
            if count & 1 == 0:
                for row in rows_of(bounds, segment):
                    value = values[row]
                    below, value = below + (value < median), value if value < median else low
                    lower = value if value > lower else lower
            median = (median + lower) / 2 if 2 * below == count else median
        found[0, segment], found[1, segment], found[2, segment] = low, high, first + rise
        found[3, segment], found[4, segment] = np.sqrt(abs(squares / count - rise * rise)), median


@kernel
def _largest(bounds: Rows, weights: Floats, wanted: int, scratch: Floats, chosen: Flags) -> None:
    for segment in range(len(bounds) - 1):
        is_long = bounds[segment + 1] - bounds[segment] > wanted
        count = _present(bounds, segment, weights, scratch) if is_long else 0
        if count > wanted:
            cut, room = _select(scratch, count, count - wanted), wanted
            for row in rows_of(bounds, segment):
                room -= weights[row] > cut
            for row in rows_of(bounds, segment):
                weight = weights[row]
                room -= weight == cut
                chosen[row] = (weight > cut) | ((weight == cut) & (room >= 0))


@kernel
def _distinct(
    bounds: Rows,
    codes: Rows,
    slots: NDArray[np.int32],
    met: Rows,
    group_bounds: Rows,
    groups: Rows,
    firsts: Rows,
    counts: Floats,
) -> None:
    """`slots` is a hash table of groups. Those of earlier segments count as free, so it is never cleared."""
    count = group_bounds[0] = 0
    for segment in range(len(bounds) - 1):
        begun, size = count, _LEAST_SLOTS + 2 * (bounds[segment + 1] - bounds[segment])
        for row in rows_of(bounds, segment):
            met[np.uint64(count)] = code = codes[row]
            slot = _among(np.uint64(code) * _SCATTERING, size)
            while (slots[slot] >= begun) & (met[slots[slot]] != code):
                slot += np.uint64(1)
            is_new = slots[slot] < begun
            groups[row] = slots[slot] = group = slots[slot] + is_new * (count - slots[slot])
            firsts[np.uint64(count)] = row
            counts[np.uint64(group)] += 1
            count += is_new
        group_bounds[segment + 1] = count
