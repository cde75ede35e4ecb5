"""How the loops that NumPy has no word for are compiled.

A fresh install compiles every kernel once, at about 10 ms a statement. So a kernel has one signature, takes
contiguous, writable arrays, and fills arrays that its caller made. Numba renews its cache only when
the kernel's own file changes: after changing a helper or a constant elsewhere, delete `__pycache__`.
"""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Rows = NDArray[np.int64]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
kernel = numba.njit(cache=True, nogil=True, **_OPTIONS)
within_kernels = numba.njit(**_INLINED, **_OPTIONS)
# For those that follow row numbers from a run's files, which may be damaged.
checked_kernel = numba.njit(cache=True, nogil=True, boundscheck=True, **_OPTIONS)
within_checked_kernels = numba.njit(boundscheck=True, **_INLINED, **_OPTIONS)


def plain(values: NDArray, dtype: type = np.float64) -> NDArray:
    """As a kernel takes them."""
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.writeable else values.copy()


@within_kernels
def rows_of(bounds: Rows, segment: int) -> range:
    """Unsigned, which spares each lookup a test for a negative index."""
    return range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1]))


def _adding(_typing: Any, totals: Any, _place: Any, addends: Any) -> tuple[Any, Any]:
    """`totals[:, place] += addends`, where NaN adds nothing. A loop over a tuple would jump at each item."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array = context.make_array(totals)(context, builder, arguments[0])
        for row, addend in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            indices = context.get_constant(numba.intp, row), arguments[1]
            cell = cgutils.get_item_pointer(context, builder, totals, array, indices)
            present = builder.select(builder.fcmp_ordered("==", addend, addend), addend, addend.type(0))
            builder.store(builder.fadd(builder.load(cell), present), cell)

    return numba.void(totals, numba.intp, addends), generate


add_each: Any = intrinsic(_adding)
