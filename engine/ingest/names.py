"""One spelling for each account and hash. Case is dropped only where the chain ignores it."""

import re

import pyarrow as pa
import pyarrow.compute as pc

EVM_ADDRESS = r"^0x[0-9a-f]{40}$"
_CASELESS_ACCOUNT = r"^(0x[0-9a-f]+|(bc|tb|ltc)1[02-9ac-hj-np-z]{11,87})$"
_CASELESS_HASH = r"^(0x[0-9a-f]+|[0-9a-f]{64})$"


def normalise_account(text: str) -> str:
    """An account as the workspace spells it: EVM and bech32 addresses in lower case, the rest as given."""
    return _lower_one(text, _CASELESS_ACCOUNT)


def normalise_hash(text: str) -> str:
    """A transaction hash as the workspace spells it."""
    return _lower_one(text, _CASELESS_HASH)


def normalise_accounts(texts: pa.Array) -> pa.Array:
    return _lower_all(texts, _CASELESS_ACCOUNT)


def normalise_hashes(texts: pa.Array) -> pa.Array:
    return _lower_all(texts, _CASELESS_HASH)


def _lower_one(text: str, caseless: str) -> str:
    text = text.strip()
    return text.lower() if re.match(caseless, text.lower()) else text


def _lower_all(texts: pa.Array, caseless: str) -> pa.Array:
    lower = pc.ascii_lower(texts)
    if lower.equals(texts):
        return texts
    return pc.if_else(pc.match_substring_regex(lower, caseless), lower, texts)
