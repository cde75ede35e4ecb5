"""Ranking and adding up rows in NumPy, where a hub's million would keep pandas busy for too long."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from engine.store import Keys

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def largest_first(values: Floats | Keys, count: int) -> Keys:
    """The positions of the `count` largest values, without sorting the rest. Earlier ones win ties."""
    least = np.partition(values, -count)[-count] if 0 < count < len(values) else -np.inf
    rows = np.flatnonzero(values >= least)
    return rows[np.argsort(-values[rows], kind="stable")][:count]


def group_numbers(*columns: np.ndarray) -> tuple[Keys, int]:
    """A number from 0 for each row, shared by those that agree in these integer columns, and how many."""
    rows = len(columns[0])
    numbers, count = np.zeros(rows, np.int64), min(rows, 1)
    for column in columns:
        if rows and column.min() != column.max():
            codes, distinct = _renumbered(column)
            numbers, count = _renumbered(numbers * distinct + codes) if count > 1 else (codes, distinct)
    return numbers, count


def sum_by(frame: pd.DataFrame, by: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """A row for each group, with its number of `rows` and its sums. One NaN makes a sum NaN."""
    keys = [frame[name].to_numpy() for name in by]
    numbers, count = group_numbers(*keys)
    member = np.empty(count, np.int64)
    member[numbers] = np.arange(len(numbers))
    sums = {name: np.bincount(numbers, frame[name].to_numpy(), count).astype(float) for name in columns}
    groups = {name: key[member] for name, key in zip(by, keys, strict=True)}
    return pd.DataFrame(groups | sums | {"rows": np.bincount(numbers, minlength=count)}, copy=False)


def with_columns(frame: pd.DataFrame, **columns: ArrayLike) -> pd.DataFrame:
    """`DataFrame.assign`, which would copy each array and write out each single value."""
    arrays = {name: np.broadcast_to(values, len(frame)) for name, values in columns.items()}
    return pd.DataFrame({name: frame[name] for name in frame.columns} | arrays, frame.index, copy=False)


def _renumbered(values: np.ndarray) -> tuple[Keys, int]:
    if values.min() < 0 or values.max() > 4 * len(values):
        codes, distinct = pd.factorize(values, size_hint=len(values) // 8)
        return codes, len(distinct)
    # Small numbers index a table, which is several times quicker than hashing them.
    values = values.astype(np.int64, copy=False)
    used = np.zeros(values.max() + 1, bool)
    used[values] = True
    return (np.cumsum(used) - 1)[values], int(used.sum())
