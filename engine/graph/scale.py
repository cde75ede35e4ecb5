"""The scale on which features are stored, since amounts and durations span many orders of magnitude."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engine.graph.kernels import Floats, Rows, kernel, plain

_ROWS_IN_CACHE = 512
_LOG_2, _ROOT_2 = np.log(2), np.sqrt(2)


def signed_log(values: NDArray) -> NDArray[np.float32]:
    """`sign(values) * log1p(abs(values))`."""
    logs = np.array(values, np.float32, order="C")
    _signed_logs(logs.reshape(-1))
    return logs


def from_signed_log(values: Floats) -> Floats:
    return np.expm1(np.abs(values)) * np.sign(values)


def logged(columns: Sequence[NDArray], count: int) -> NDArray[np.float32]:
    """[columns, count], on the scale."""
    logs = np.empty((len(columns), count), np.float32)
    for row, column in zip(logs, columns, strict=True):
        row[:] = column
    _signed_logs(logs.reshape(-1))
    return logs


def logged_halves(columns: Sequence[NDArray], places: Rows, count: int) -> NDArray[np.float16]:
    """[count, columns], on the scale, with the values in the rows `places`. All that is missing is 0."""
    logs, table = logged(columns, len(places)), np.zeros((count, len(columns)), np.uint16)
    _place_halves(logs.view(np.int32), plain(places, np.int64), table)
    return table.view(np.float16)


def transposed(table: NDArray) -> NDArray:
    """`table.T.copy()`, a block at a time, so that what is read across stays in the processor's cache."""
    turned = np.empty(table.shape[::-1], table.dtype)
    long, its_copy = (table, turned.T) if len(table) > len(turned) else (table.T, turned)
    for start in range(0, len(long), _ROWS_IN_CACHE):
        its_copy[start : start + _ROWS_IN_CACHE] = long[start : start + _ROWS_IN_CACHE]
    return turned


@kernel
def _signed_logs(values: NDArray[np.float32]) -> None:
    """By the series of atanh about the nearest power of two, since a call of `log1p` is not vectorised."""
    for place in range(len(values)):
        value = np.float64(values[place])
        exponent = np.float64((abs(value) + 1) * _ROOT_2).view(np.int64) >> 52
        power = np.int64(exponent << 52).view(np.float64)
        near = (abs(value) + (1 - power)) / (abs(value) + (1 + power))
        square = near * near
        series = 2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9))))
        log = np.int32(exponent - 1023) * _LOG_2 + near * series
        values[place] = -log if value < 0 else log


@kernel
def _place_halves(bits: NDArray[np.int32], places: Rows, table: NDArray[np.uint16]) -> None:
    """NumPy converts to half precision one value at a time. These need no check for overflow."""
    for column in range(len(bits)):
        for row in range(len(places)):
            size = bits[column, row] & 0x7FFFFFFF
            # Both round to even: an ordinary number by its bits, and a tiny one by adding a half to it.
            ordinary = (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13
            tiny = np.float32(np.int32(size).view(np.float32) + np.float32(0.5)).view(np.int32) - (126 << 23)
            half = (tiny if size < 113 << 23 else ordinary) | (bits[column, row] >> 16 & 0x8000)
            bits[column, row] = half if size < 255 << 23 else 0
    for row in range(len(places)):
        place = np.uint64(places[row])
        for column in range(len(bits)):
            table[place, column] = bits[column, row]
