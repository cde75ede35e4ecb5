"""Simulated numbers as the tables that `ingest` reads."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.simulate.population import SERVICES
from engine.simulate.rows import ASSETS, DAY, FIRST_COLLECTION, MEMO_TEXTS, START, UNITS, WAX, Ints, Rows
from engine.store import SIMULATED_MARK

FIRST_ASSET_ID = 1_099_511_627_776
_SYMBOLS = pa.array([asset.symbol for asset in ASSETS])
_CONTRACTS = pa.array([asset.contract for asset in ASSETS])


@dataclass(frozen=True)
class Tables:
    names: pa.Array
    prices: NDArray[np.float64]

    def transfers(self, rows: Rows) -> pa.Table:
        assets, tokens = rows["asset"].copy(), rows["units"] / UNITS
        is_nft = assets >= FIRST_COLLECTION
        usd = tokens * self.prices[np.where(is_nft, WAX, assets), rows["time"] // DAY]
        columns = {
            "timestamp": _timestamps(rows["time"]),
            "sender": self.names.take(rows["sender"]),
            "receiver": self.names.take(rows["receiver"]),
            "amount": np.where(is_nft, 1.0, tokens),
            "asset": _SYMBOLS.take(assets),
            "asset_contract": _CONTRACTS.take(assets),
            "tx_hash": _hashes(rows["tx"]),
            "nft_id": _nft_ids(rows["nft"], ~is_nft),
            "memo": _memos(rows["memo"]),
            "value_usd": pa.array(usd.round(8), mask=~(usd > 0)),
        }
        return pa.table(columns, metadata=SIMULATED_MARK)

    def offers(self, offers: Rows) -> pa.Table:
        columns = {
            "offer_id": pa.array(np.arange(1, len(offers) + 1)).cast(pa.string()),
            "buyer": self.names.take(offers["sender"]),
            "seller": self.names.take(offers["receiver"]),
            "nft_id": _nft_ids(offers["nft"]),
            "asset": _SYMBOLS.take(offers["asset"]),
            "asset_contract": _CONTRACTS.take(offers["asset"]),
            "amount": offers["units"] / UNITS,
            "state": pc.if_else(offers["accepted"], "accepted", "declined"),
            "created_at": _timestamps(offers["time"]),
            "updated_at": _timestamps(offers["closed"]),
        }
        return pa.table(columns, metadata=SIMULATED_MARK)

    def labels(self, accounts: Ints, is_fraud: NDArray[np.bool_], times: Ints) -> pa.Table:
        columns = {
            "account": self.names.take(accounts),
            "label": is_fraud.astype(np.int8),
            "labelled_at": _timestamps(times),
        }
        return pa.table(columns).sort_by([("labelled_at", "ascending"), ("account", "ascending")])

    def tags(self, wallets: Ints) -> pa.Table:
        _, tags, categories = np.repeat(SERVICES, wallets.shape[1], axis=0).T
        accounts = self.names.take(wallets[: len(SERVICES)].ravel())
        return pa.table({"account": accounts, "tag": tags, "category": categories})


def _timestamps(seconds: Ints) -> pa.Array:
    return pa.array(START.astype(np.int64) + seconds, pa.timestamp("s", "UTC"))


def _hashes(numbers: NDArray[np.uint64]) -> pa.Array:
    digits = pa.py_buffer(numbers.astype("<u8").tobytes().hex().encode())
    return pa.Array.from_buffers(pa.binary(16), len(numbers), [None, digits]).cast(pa.string())


def _nft_ids(nfts: Ints, absent: NDArray[np.bool_] | None = None) -> pa.Array:
    return pa.array(FIRST_ASSET_ID + nfts.astype(np.int64), mask=absent).cast(pa.string())


def _memos(codes: Ints) -> pa.Array:
    is_text = codes < len(MEMO_TEXTS)
    texts = pa.array(MEMO_TEXTS).take(np.where(is_text, codes, 0))
    # Scattered, so that the number does not give away an account's role.
    numbers = 100_000_000 + codes.astype(np.int64) * 387_420_489 % 899_999_963
    return pc.coalesce(texts, pa.array(numbers, mask=is_text).cast(pa.string()))
