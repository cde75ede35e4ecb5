"""How the loops that NumPy has no word for are compiled.

A fresh install compiles every kernel once, at about 10 ms a statement. So a kernel has one signature, takes
contiguous, writable arrays, and fills arrays that its caller made.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Rows = NDArray[np.int64]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
within_kernels = numba.njit(**_INLINED, **_OPTIONS)


def plain(values: NDArray, dtype: type = np.float64) -> NDArray:
    """As a kernel takes them."""
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.writeable else values.copy()


@within_kernels
def rows_of(bounds: Rows, segment: int) -> range:
    """Unsigned, which spares each lookup a test for a negative index."""
    return range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1]))


@within_kernels
def add_each(totals: Floats, place: int, addends: tuple[float, ...]) -> None:
    """To a column of `totals`, which has a row for each addend. NaN adds nothing."""
    for row in range(len(addends)):
        addend = addends[row]
        totals[row, np.uint64(place)] += addend if addend == addend else 0.0
