"""`engine.chains.addresses` for whole columns. Only cells of an unusual form go through it one by one."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.chains.addresses import CASELESS_ACCOUNT, CASELESS_HASH
from engine.chains.addresses import normalise_account as normalise_account
from engine.chains.addresses import normalise_hash as normalise_hash
from engine.chains.networks import EVM
from engine.store import bytes_of, in_one_piece, may_hold

EVM_ADDRESS = f"^{EVM.account}$"
# How a wrapped address begins, and a letter that it has and few others do.
_WRAPPED = {"\\": "\\", "http": "/", "=": "=", "'": "'"}
_TRON_HEX_LENGTH = 42


def normalise_accounts(texts: pa.Array) -> pa.Array:
    texts = _unwrap(texts, normalise_account)
    is_tron_hex = pc.and_(pc.starts_with(texts, "41"), pc.equal(pc.binary_length(texts), _TRON_HEX_LENGTH))
    return _lower(rewrite_each(texts, is_tron_hex, normalise_account), CASELESS_ACCOUNT)


def normalise_hashes(texts: pa.Array) -> pa.Array:
    return _lower(_unwrap(texts, normalise_hash), CASELESS_HASH)


def rewrite_each(texts: pa.Array, rows: pa.Array, rewrite: Callable[[str], str | None]) -> pa.Array:
    """Apply a Python function to the chosen rows, once for each distinct text."""
    rows = rows.fill_null(False)
    if not pc.any(rows).as_py():
        return texts
    distinct = texts.filter(rows).dictionary_encode()
    rewritten = pa.array(map(rewrite, distinct.dictionary.to_pylist()), texts.type)
    return pc.replace_with_mask(texts, rows, rewritten.take(distinct.indices))


def _unwrap(texts: pa.Array, normalise: Callable[[str], str]) -> pa.Array:
    texts = in_one_piece(texts)
    if may_hold(texts, *_WRAPPED.values()):
        for beginning in _WRAPPED:
            texts = rewrite_each(texts, pc.starts_with(texts, beginning), normalise)
    return texts


def _lower(texts: pa.Array, caseless: str) -> pa.Array:
    if (bytes_of(texts) - np.uint8(ord("A"))).min(initial=255) > ord("Z") - ord("A"):
        return texts
    lower = pc.ascii_lower(texts)
    return pc.if_else(pc.match_substring_regex(lower, caseless), lower, texts)
