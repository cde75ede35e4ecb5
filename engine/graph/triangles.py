"""Triangles through an account. Strangers rarely close them; rings of accounts under one hand do."""

import numpy as np
from numpy.typing import NDArray

from engine.graph.behaviour import Features
from engine.graph.links import LINK, Links
from engine.graph.segments import Floats, Rows, compiled, ratio

# A busy counterparty closes triangles by chance, and walking its list would cost the most.
MAX_WALKED_LINKS = 48


def triangles(links: dict[str, Links], rows: Rows) -> Features:
    bounds = tuple(side.accounts.bounds for side in links.values())
    words = tuple(side.table.view(np.int32).reshape(-1, LINK.itemsize // 4) for side in links.values())
    closed, cycles, walked = _count(rows, np.zeros(len(bounds[0]), np.uint8), bounds, words)
    return {"ring.triangles": closed, "ring.cycles": cycles, "ring.closed_share": ratio(closed, walked)}


@compiled
def _count(
    rows: Rows, marks: NDArray[np.uint8], bounds: tuple[Rows, ...], words: tuple[NDArray, ...]
) -> Floats:
    """`bounds` and `words` hold the senders, then the receivers. A link's first word is its other account."""

    def around(row: int, side: int) -> NDArray:
        return words[side][bounds[side][row] : bounds[side][row + 1], 0]

    counts = np.zeros((3, len(rows)))
    for place, row in enumerate(rows):
        for side in range(2):
            for other in around(row, side):
                marks[other] |= side + 1
        for side in range(2):
            for other in around(row, side):
                if len(around(other, 0)) + len(around(other, 1)) > MAX_WALKED_LINKS:
                    continue
                for their_side in range(2):
                    for third in around(other, their_side):
                        # Each triangle is met from both of its other corners.
                        counts[0, place] += (marks[third] > 0) / 2
                        counts[1, place] += (side == their_side) * (marks[third] >> (1 - side) & 1) / 2
                        counts[2, place] += 1 / 2
        for side in range(2):
            for other in around(row, side):
                marks[other] = 0
    return counts
