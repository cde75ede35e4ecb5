"""A transaction graph has steps, not dates. Where the store wants a time, step `n` is `n` days into 1970."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from engine.store.schema import TIME

STEP_SECONDS = 86_400
_STEP_MICROSECONDS = STEP_SECONDS * 1_000_000


def times_of_steps(steps: NDArray[np.integer]) -> pa.Array:
    return pa.array(steps.astype(np.int64) * _STEP_MICROSECONDS, TIME)


def steps_of_times(times: Any) -> NDArray[np.int64]:
    """`times` is a column of stored times, from Arrow or pandas."""
    return pa.array(times, TIME).cast(pa.int64()).to_numpy() // _STEP_MICROSECONDS
