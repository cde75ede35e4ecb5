"""Triangles through an account. Strangers rarely close them; rings of accounts under one hand do."""

import numpy as np
from numpy.typing import NDArray

from engine.graph.behaviour import Features
from engine.graph.links import Links
from engine.graph.segments import Floats, Rows, compiled, ratio

# A busy counterparty closes triangles by chance, and walking its list would cost the most.
MAX_WALKED_LINKS = 48


def triangles(links: dict[str, Links], rows: Rows) -> Features:
    arrays = [array for side in links.values() for array in (side.accounts.bounds, side.table["other"])]
    closed, cycles, walked = _count(rows, np.zeros(len(arrays[0]), np.uint8), *arrays)
    return {"ring.triangles": closed, "ring.cycles": cycles, "ring.closed_share": ratio(closed, walked)}


@compiled
def _count(
    rows: Rows,
    marks: NDArray[np.uint8],
    in_bounds: Rows,
    senders: NDArray,
    out_bounds: Rows,
    receivers: NDArray,
) -> Floats:
    counts = np.zeros((3, len(rows)))
    for place, row in enumerate(rows):
        around = (
            senders[in_bounds[row] : in_bounds[row + 1]],
            receivers[out_bounds[row] : out_bounds[row + 1]],
        )
        for side in range(2):
            for other in around[side]:
                marks[other] |= side + 1
        for side in range(2):
            for other in around[side]:
                theirs = (
                    senders[in_bounds[other] : in_bounds[other + 1]],
                    receivers[out_bounds[other] : out_bounds[other + 1]],
                )
                if len(theirs[0]) + len(theirs[1]) > MAX_WALKED_LINKS:
                    continue
                for their_side in range(2):
                    closed = cycles = 0
                    for third in theirs[their_side]:
                        closed += marks[third] > 0
                        cycles += (marks[third] >> (1 - side)) & 1
                    # Each triangle is met from both of its other corners.
                    counts[0, place] += closed / 2
                    counts[1, place] += cycles / 2 if side == their_side else 0
                    counts[2, place] += len(theirs[their_side]) / 2
        for side in range(2):
            for other in around[side]:
                marks[other] = 0
    return counts
