"""Triangles through an account. Strangers rarely close them; rings of accounts under one hand do."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.exposure import Exposure
from engine.graph.features.exposure import EXPOSURE
from engine.graph.kernels import Floats, Rows, checked_kernel, rows_of
from engine.graph.links import SIDES, Links
from engine.graph.segments import ratio

# A busy counterparty closes triangles by chance, and walking its list would cost the most.
MAX_WALKED_LINKS = 48

_Sides = tuple[tuple[Rows, NDArray[np.int32]], ...]


class Triangles(NamedTuple):
    closed: Floats
    cycles: Floats
    walked: Floats


def triangles(own: dict[str, Links], everyone: dict[str, Links]) -> Triangles:
    counts = np.zeros((len(Triangles._fields), len(own["senders"].accounts)))
    marks = np.zeros(len(everyone["senders"].accounts), np.uint8)
    _count(_plain(own), _plain(everyone), marks, counts)
    return Triangles(*counts / 2)  # Each triangle is met from both of its other corners.


def _plain(links: dict[str, Links]) -> _Sides:
    return tuple((links[side].accounts.bounds, links[side].words) for side in SIDES)


@checked_kernel
def _count(own: _Sides, everyone: _Sides, marks: NDArray[np.uint8], counts: Floats) -> None:
    """`marks` has a bit for each side on which an account stands."""
    (payers, _), (payees, _) = everyone
    for row in range(counts.shape[1]):
        closed = cycles = walked = 0
        for side in range(2):
            for link in rows_of(own[side][0], row):
                marks[own[side][1][link, 0]] |= side + 1
        for side in range(2):
            for link in rows_of(own[side][0], row):
                other = own[side][1][link, 0]
                if payers[other + 1] - payers[other] + payees[other + 1] - payees[other] <= MAX_WALKED_LINKS:
                    for their_side in range(2):
                        bounds, words = everyone[their_side]
                        closing = (side == their_side) * (2 - side)
                        for theirs in rows_of(bounds, other):
                            mark = marks[np.uint32(words[theirs, 0])]
                            closed += mark > 0
                            cycles += mark & closing > 0
                            walked += 1
        for side in range(2):
            for link in rows_of(own[side][0], row):
                marks[own[side][1][link, 0]] = 0
        counts[0, row], counts[1, row], counts[2, row] = closed, cycles, walked


def _of(exposure: Exposure) -> Triangles:
    return triangles(exposure.subjects.links, exposure.known.links)


add = EXPOSURE.add
add("ring.triangles", lambda e: e.once(_of).closed, "rings")
add("ring.cycles", lambda e: e.once(_of).cycles, "rings")
add("ring.closed_share", lambda e: ratio(e.once(_of).closed, e.once(_of).walked), "rings")
