"""The legs of some accounts as a frame of numbers, with swaps marked. Every analysis here starts from one."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.investigate.sizes import sizes
from engine.investigate.transfers import in_full
from engine.store import Keys, Kind, Ledger

MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# An exchange of assets this lopsided is a gift or a theft, and the money is followed to its receiver.
FAIR_SWAP_RATIO = 0.2

_NUMBERS = ["account", "counterparty", "outgoing", "asset", "amount", "value_usd", "id", "kind"]


def read_moves(
    ledger: Ledger, keys: Keys, extra: Sequence[str] = (), latest: int | None = None
) -> pd.DataFrame:
    """The legs of these accounts in ledger order, or each one's `latest` few, without self-transfers.

    Besides the stored columns: `time` in microseconds, `nft` (a code, 0 for none), `size` (see `sizes`), and
    `swap` (a code shared by the legs of a swap, else -1). Codes and sizes hold only within one frame.
    """
    has_nfts = bool(ledger.assets.is_nft.any())
    legs = ledger.legs(keys, list(dict.fromkeys([*_NUMBERS, "timestamp", *extra, *["nft_id"] * has_nfts])))
    if latest is not None and len(legs) > latest:
        accounts = legs["account"].to_numpy()
        legs = legs.filter(np.searchsorted(accounts, accounts, "right") - np.arange(len(legs)) <= latest)
    own = pc.equal(legs["account"], legs["counterparty"])
    if pc.any(own).as_py():
        legs = legs.filter(pc.invert(own))
    moves = legs.select([*_NUMBERS, *extra]).to_pandas()
    moves["time"] = legs["timestamp"].to_numpy().view(np.int64)
    moves["nft"] = _codes(legs["nft_id"]) if has_nfts else 0
    moves["size"] = sizes(ledger, moves)
    moves["swap"] = _swaps(ledger, moves)
    return moves


def payments(moves: pd.DataFrame) -> pd.DataFrame:
    """Without calls, dust and spam, which anyone can send to anyone."""
    paid = moves.kind.to_numpy() == Kind.PAYMENT
    return moves if paid.all() else moves[paid]


def transfer_counts(ledger: Ledger, keys: Keys) -> Keys:
    """How many legs each of these accounts has. They must be in the ledger."""
    rows = ledger.rows(keys)
    return ledger.accounts["sent"].to_numpy()[rows] + ledger.accounts["received"].to_numpy()[rows]


def described(ledger: Ledger, keys: Keys, ids: Iterable[int]) -> pd.DataFrame:
    """These transfers of these accounts as people read them, each once, oldest first."""
    transfers = in_full(ledger, keys, np.unique(np.fromiter(ids, np.int64)))
    return transfers.sort_values(["timestamp", "block", "position"], kind="stable", ignore_index=True)


def account_names(ledger: Ledger, keys: Keys | pd.Series | pd.Index) -> pd.api.extensions.ExtensionArray:
    return ledger.names(np.asarray(keys, np.int64)).to_pandas().astype("str").array


def asset_names(ledger: Ledger, keys: Keys | pd.Series | pd.Index) -> pd.api.extensions.ExtensionArray:
    return ledger.assets.name.array[ledger.assets.index.get_indexer(pd.Index(keys))]


def as_times(microseconds: pd.Series) -> pd.Series:
    return pd.to_datetime(microseconds, unit="us", utc=True)


def _codes(texts: pa.ChunkedArray) -> Keys:
    if texts.null_count == len(texts):
        return np.zeros(len(texts), np.int64)
    return texts.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64) + 1


def _swaps(ledger: Ledger, moves: pd.DataFrame) -> Keys:
    """A swap is one transaction in which an account gives up one asset and gets another."""
    swaps = np.full(len(moves), -1)
    account, time, asset, outgoing = (moves[c].to_numpy() for c in ("account", "time", "asset", "outgoing"))
    same_instant = (account[1:] == account[:-1]) & (time[1:] == time[:-1])
    instant = np.cumsum(np.append(False, ~same_instant))[: len(moves)]
    possible = moves.kind.to_numpy() == Kind.PAYMENT
    for column in (asset, outgoing):
        varies = np.zeros(len(moves), bool)
        varies[instant[1:][same_instant & (column[1:] != column[:-1])]] = True
        possible &= varies[instant]
    rows = np.flatnonzero(possible)
    if not len(rows):
        return swaps

    legs = moves.iloc[rows]
    # Hashes are most of a ledger's bytes, so they are read only for the few legs that may be swaps.
    hashes = ledger.legs(account[rows], ["id", "tx_hash"], ids=legs.id.to_numpy())
    tx = _codes(hashes["tx_hash"].take(pc.index_in(pa.array(legs.id), hashes["id"])))
    # Without hashes, only an exchange with one counterparty at one instant can be told.
    deal = legs.groupby([instant[rows], tx, np.where(tx == 0, legs.counterparty, 0)]).ngroup()
    net_sent = legs.amount.where(legs.outgoing, -legs.amount).groupby([deal, legs.asset]).transform("sum")
    gives, gets = legs.outgoing & (net_sent > 0), ~legs.outgoing & (net_sent <= 0)
    value = legs.value_usd.fillna(np.inf)
    given, got = (value.where(side, 0).groupby(deal).transform("sum") for side in (gives, gets))
    lopsided = np.isfinite(given + got) & (np.minimum(given, got) < FAIR_SWAP_RATIO * np.maximum(given, got))
    two_sided = gives.groupby(deal).transform("any") & gets.groupby(deal).transform("any")
    swaps[rows] = np.where(two_sided & ~lopsided & (gives | gets), deal, -1)
    return swaps
