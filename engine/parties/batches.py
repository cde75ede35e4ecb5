"""Asking about any number of accounts in bounded memory."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

from engine.store import Keys, Ledger
from engine.workers import workers

LEGS_AT_ONCE = 1_000_000
Batch = TypeVar("Batch")
Result = TypeVar("Result")


def transfer_counts(ledger: Ledger, keys: Keys) -> Keys:
    """How many legs each of these accounts has. They must be in the ledger."""
    rows = ledger.rows(keys)
    return ledger.accounts["sent"].to_numpy()[rows] + ledger.accounts["received"].to_numpy()[rows]


def batches_of(ledger: Ledger, keys: Keys, latest: int | None = None) -> list[Keys]:
    """Runs of these ascending keys, which must be in the ledger, whose `latest` legs fit in memory."""
    counts = transfer_counts(ledger, keys)
    batch = np.cumsum(counts if latest is None else counts.clip(max=latest)) // LEGS_AT_ONCE
    return np.split(keys, np.flatnonzero(np.diff(batch)) + 1)


def side_by_side(work: Callable[[Batch], Result], batches: list[Batch]) -> list[Result]:
    if len(batches) == 1:
        return [work(batches[0])]
    with workers() as pool:
        return list(pool.map(work, batches))


def in_batches(ledger: Ledger, keys: Keys, work: Callable[[Keys], pd.DataFrame]) -> pd.DataFrame:
    """`work` on each of the `batches_of` these keys, with its results joined."""
    return pd.concat(side_by_side(work, batches_of(ledger, keys)))


def rows_of(frame: pd.DataFrame, keys: Keys) -> pd.DataFrame:
    """The rows that a frame indexed by ascending key has for these keys, in their order."""
    index = frame.index.to_numpy()
    starts = np.searchsorted(index, keys)
    counts = np.searchsorted(index, keys, "right") - starts
    return frame.take(np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum()))
