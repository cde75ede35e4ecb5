"""The first half of adding transfers: turn each chunk into legs and set them aside by key range."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.store.files import new_name
from engine.store.keys import Keys, column_keys, keys_of, mix, partition_of
from engine.store.schema import LEGS, TRANSFERS, conform

BUCKET_BITS = 8
CHUNK_ROWS = 1_000_000
# Explorers print 15 digits of an amount that another file gives in full, so identity keeps 28 bits of it.
_IGNORED_AMOUNT_BITS = 24


@dataclass(frozen=True)
class Spill:
    """Two Arrow files with one record batch for each bucket of keys."""

    legs: Path
    hashes: Path
    transfers: int
    assets: pd.DataFrame


def in_chunks(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Regroup tables of any size into chunks of about `CHUNK_ROWS`."""
    waiting: list[pa.Table] = []
    rows = 0
    for table in tables:
        for start in range(0, len(table), CHUNK_ROWS):
            waiting.append(conform(table.slice(start, CHUNK_ROWS), TRANSFERS))
            rows += len(waiting[-1])
            if rows >= CHUNK_ROWS:
                yield pa.concat_tables(waiting).combine_chunks()
                waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()


def asset_keys(chain: pa.Array, contract: pa.Array, symbol: pa.Array) -> Keys:
    """An asset is its chain, contract and symbol."""
    columns = (pa.chunked_array([column]).combine_chunks() for column in (chain, contract, symbol))
    encoded = (column.fill_null("").dictionary_encode() for column in columns)
    return mix(*(keys_of(names.dictionary.to_pylist())[names.indices.to_numpy()] for names in encoded))


def spill(folder: Path, transfers: pa.Table) -> Spill:
    sender, receiver, tx, nft, source_id = (
        column_keys(transfers[name]) for name in ("sender", "receiver", "tx_hash", "nft_id", "source_id")
    )
    asset = asset_keys(*(transfers[name].combine_chunks() for name in ("chain", "asset_contract", "asset")))
    amount = transfers["amount"].to_numpy().view(np.int64)
    rounded = (amount + (1 << _IGNORED_AMOUNT_BITS - 1)) >> _IGNORED_AMOUNT_BITS
    time = transfers["timestamp"].to_numpy().view(np.int64)
    hashed = tx != 0
    # One bit is left free, so that adding the occurrence number cannot overflow.
    content = mix(np.where(hashed, tx, time), np.where(hashed, rounded, amount), sender, receiver, asset, nft)
    computed = {"asset": asset, "id": content >> 1, "source_id": source_id}
    computed["source"] = transfers["source"].fill_null(0).to_numpy()
    shared = {name: transfers[name] for name in LEGS.names if name in TRANSFERS.names} | computed
    sides = [(sender, receiver, True, "sender"), (receiver, sender, False, "receiver")]
    legs = pa.concat_tables(
        pa.table(
            {"account": own, "counterparty": other, "outgoing": np.full(len(own), outgoing)}
            | shared
            | {"name": transfers[role]}
        )
        for own, other, outgoing, role in sides
    )
    hashes = pa.table({"key": tx[hashed], "account": sender[hashed]})
    return Spill(_write(folder, legs), _write(folder, hashes), len(transfers), _assets(transfers, asset))


def _assets(transfers: pa.Table, keys: Keys) -> pd.DataFrame:
    firsts = pd.Series(keys).drop_duplicates()
    assets = transfers.select(["chain", "asset_contract", "asset"]).take(firsts.index.to_numpy()).to_pandas()
    assets = assets.set_axis(["chain", "contract", "symbol"], axis=1).set_axis(pd.Index(firsts, name="key"))
    return assets.assign(
        is_nft=assets.index.isin(keys[pc.is_valid(transfers["nft_id"]).to_numpy()]),
        has_own_values=assets.index.isin(keys[transfers["value_usd"].to_numpy() > 0]),
    )


def _write(folder: Path, table: pa.Table) -> Path:
    buckets = partition_of(table.column(0).to_numpy(), BUCKET_BITS).astype(np.uint8)
    ends = np.bincount(buckets, minlength=1 << BUCKET_BITS).cumsum()
    columns = [column.combine_chunks() for column in table.take(np.argsort(buckets, kind="stable")).columns]
    batch = pa.record_batch(columns, schema=table.schema)
    path = folder / new_name("spill", "arrow")
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        for start, end in zip([0, *ends], ends, strict=False):
            writer.write_batch(batch.slice(start, end - start))
    return path


def read_spills(paths: Iterable[Path], partition: int, bits: int) -> pa.Table:
    """What the spill files hold for one partition."""
    width = 1 << (BUCKET_BITS - bits)
    batches = []
    for path in paths:
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            batches += [reader.get_batch(partition * width + bucket) for bucket in range(width)]
    return pa.Table.from_batches(batches).combine_chunks()
