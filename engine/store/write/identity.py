"""What gives a transfer its id. This is part of the workspace format."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from engine.store.keys import Keys, column_keys, mix, reference_keys, word_keys
from engine.store.schema import ASSET_COLUMNS

# Explorers print 15 digits of an amount that another file gives in full, so identity keeps 28 bits of it.
_IGNORED_AMOUNT_BITS = 24
PAIR = ["account", "counterparty", "outgoing"]


@dataclass(frozen=True)
class Identities:
    """The keys of each row of a table of transfers. An absent hash or id has key 0."""

    sender: Keys
    receiver: Keys
    asset: Keys
    tx: Keys
    source_id: Keys
    content: Keys  # the transfer's id, less its occurrence number
    names: pa.Table  # key and account, once for each account


def identify(transfers: pa.Table) -> Identities:
    """A transfer with a hash is the same at any time and on any chain: files round one and omit the other."""
    both = pa.concat_arrays([*transfers["sender"].chunks, *transfers["receiver"].chunks]).dictionary_encode()
    account_keys = column_keys(both.dictionary)
    sender, receiver = np.split(account_keys.take(both.indices.to_numpy()), 2)
    tx, nft, source_id = (reference_keys(transfers[name]) for name in ("tx_hash", "nft_id", "source_id"))
    chain, contract, symbol = (word_keys(transfers[name]) for name in ASSET_COLUMNS)
    amount = transfers["amount"].to_numpy()
    time = transfers["timestamp"].to_numpy().view(np.int64)
    when, how_much = tx, rounded_amounts(amount)
    if not (hashed := tx != 0).all():
        when = np.where(hashed, tx, time ^ chain)
        how_much = np.where(hashed, how_much, amount.view(np.int64))
    content = mix(when, how_much, sender, receiver, contract, symbol, nft)
    names = pa.table({"key": account_keys, "account": both.dictionary})
    # One bit is left free, so that adding the occurrence number cannot overflow.
    return Identities(sender, receiver, mix(chain, contract, symbol), tx, source_id, content >> 1, names)


def transfer_ids(transfers: pa.Table) -> Keys:
    """The ids that rows have in the ledger, unless an identical one came first."""
    return identify(transfers).content if len(transfers) else np.zeros(0, np.int64)


def rounded_amounts(amounts: NDArray[np.float64]) -> Keys:
    return (amounts.view(np.int64) + (1 << _IGNORED_AMOUNT_BITS - 1)) >> _IGNORED_AMOUNT_BITS


def content_keys(legs: pa.Table) -> Keys:
    return legs["id"].to_numpy() - legs["occurrence"].to_numpy()


def pair_keys(legs: pa.Table) -> Keys:
    """A key of each leg's two accounts and direction. Keys are well spread, so a sum of them is too."""
    account, counterparty, outgoing = (legs[name].to_numpy() for name in PAIR)
    return (account * 3 + counterparty) * 2 + outgoing
