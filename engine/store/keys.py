"""Stable integer keys for names. They are part of the workspace format and must never change."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

KEY_BITS = 63
Keys = NDArray[np.int64]


def key_of(text: str) -> int:
    """The key of an account name, transaction hash or asset: 63 bits of its MD5."""
    digest = hashlib.md5(text.encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[8:], "little") >> 1


def keys_of(texts: Iterable[str]) -> Keys:
    return np.fromiter(map(key_of, texts), np.int64)


def column_keys(texts: pa.Array | pa.ChunkedArray) -> Keys:
    """`key_of` for millions of values. A null has key 0."""
    import duckdb

    with duckdb.connect(config={"threads": 1}) as db:
        keys = db.from_arrow(pa.table({"text": texts})).select(
            "coalesce(md5_number_lower(text) >> 1, 0)::bigint as key"
        )
        return keys.fetchnumpy()["key"]


def mix(*columns: NDArray[np.integer] | int) -> Keys:
    """One well-spread key for each row of the integer columns (SplitMix64's finaliser, chained)."""
    state = np.zeros(1, np.uint64)
    for column in columns:
        state = state + np.asarray(column).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return (state >> np.uint64(1)).astype(np.int64)


def partition_of(keys: Keys, bits: int) -> Keys:
    """Partitions are ranges of keys, so reading them in turn meets the accounts in key order."""
    return keys >> (KEY_BITS - bits)


def find(sorted_keys: Keys, keys: Keys) -> Keys:
    """The position of each key in `sorted_keys`, or -1 where it is absent."""
    if len(sorted_keys) == 0:
        return np.full(len(keys), -1)
    rows = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[rows] == keys, rows, -1)
