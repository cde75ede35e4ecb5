"""Stable integer keys for names. They are part of the workspace format and must never change."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.chains.addresses import fold_case
from engine.store import md5
from engine.store.texts import by_size, bytes_of, in_one_piece

KEY_BITS = 63
Keys = NDArray[np.int64]

FEW_KEYS = 1024  # A hash table that starts small and grows as needed stays in the processor's cache.
_BLOCK_ROWS = 16_384  # few enough for hashing to work within the processor's cache
_FEW_TEXTS = 2_000  # which are hashed sooner one by one
_SIEVE_BITS = 24


def key_of(account: str) -> int:
    """An account's key. Every call finds accounts by it, so every call takes an address in any case."""
    return text_key(fold_case(account))


def text_key(text: str) -> int:
    """63 bits of a text's MD5."""
    digest = hashlib.md5(text.encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest[8:], "little") >> 1


def keys_of(accounts: Iterable[str]) -> Keys:
    return np.fromiter(map(key_of, accounts), np.int64)


def column_keys(texts: pa.Array | pa.ChunkedArray) -> Keys:
    """`text_key` for millions of values. A null has key 0."""
    keys = np.zeros(len(texts), np.int64)
    texts = in_one_piece(texts)
    for start in range(0, len(texts), _BLOCK_ROWS):
        some, own = texts[start : start + _BLOCK_ROWS], keys[start : start + _BLOCK_ROWS]
        sizes = pc.binary_length(some).fill_null(-1).to_numpy()
        is_done = (sizes >= 0) & (sizes <= md5.LONGEST) & (len(some) > _FEW_TEXTS)
        if is_done.any():
            own[is_done] = md5.second_halves(bytes_of(some.filter(is_done)), sizes[is_done]) >> 1
        own[~is_done] = [0 if text is None else text_key(text) for text in some.filter(~is_done).to_pylist()]
    return keys


def word_keys(repetitive: pa.Array | pa.ChunkedArray) -> Keys:
    """`text_key` for a column of few distinct values. A null has the key of the empty text."""
    words = in_one_piece(repetitive).dictionary_encode()
    keys = np.array([text_key(word or "") for word in [*words.dictionary.to_pylist(), ""]], np.int64)
    return keys.take(words.indices.fill_null(len(keys) - 1).to_numpy())


def reference_keys(texts: pa.Array | pa.ChunkedArray) -> Keys:
    """Keys for hashes and ids, which are too many for MD5: `mix` of their 8-byte words. A null has key 0."""
    keys = np.zeros(len(texts), np.int64)
    for rows, letters in by_size(texts):
        size = letters.shape[1]
        if size % 8:
            letters = np.pad(letters, [(0, 0), (0, -size % 8)], constant_values=ord(" "))
        keys[rows] = mix(size, *letters.view("<u8").T)
    return keys


def mix(*columns: NDArray[np.integer] | int) -> Keys:
    """One well-spread key for each row of the integer columns (SplitMix64's finaliser, chained)."""
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns))
    keys = np.zeros(arrays[0].shape, np.uint64)
    for start in range(0, len(keys), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        state = keys[block]
        for array in arrays:
            state += (
                array[block].view(np.uint64) if array.dtype == np.int64 else array[block].astype(np.uint64)
            )
            state += np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(30)
            state *= np.uint64(0xBF58476D1CE4E5B9)
            state ^= state >> np.uint64(27)
            state *= np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(31)
        state >>= np.uint64(1)
    return keys.view(np.int64)


def partition_of(keys: Keys, bits: int) -> Keys:
    """Partitions are ranges of keys, so reading them in turn meets the accounts in key order."""
    return keys >> (KEY_BITS - bits)


def is_among(keys: Keys, wanted: Keys) -> NDArray[np.bool_]:
    """`np.isin` for well-spread keys: their low bits rule most of them out at once."""
    if len(wanted) == 0:
        return np.zeros(len(keys), bool)
    low_bits = (1 << min(_SIEVE_BITS, len(wanted).bit_length() + 6)) - 1
    sieve = np.zeros(low_bits + 1, bool)
    sieve[wanted & low_bits] = True
    found = sieve[keys & low_bits]
    found[found] = pc.is_in(keys[found], pa.array(wanted)).to_numpy(zero_copy_only=False)
    return found


def numbered_keys(keys: Keys) -> tuple[Keys, Keys]:
    """A number for each key, in the order in which they appear, and each number's first row."""
    numbers, distinct = pd.factorize(keys, size_hint=FEW_KEYS)
    return numbers, np.searchsorted(np.maximum.accumulate(numbers), np.arange(len(distinct)))


def find(sorted_keys: Keys, keys: Keys) -> Keys:
    """The position of each key in `sorted_keys`, or -1 where it is absent."""
    if len(sorted_keys) == 0:
        return np.full(len(keys), -1)
    rows = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[rows] == keys, rows, -1)
