"""The first half of adding transfers: turn each chunk into legs and set them aside by key range."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine.store.files.order import gather
from engine.store.files.segments import new_name
from engine.store.keys import Keys, numbered_keys, partition_of
from engine.store.schema import ASSET_COLUMNS, DETAILS, TRANSFERS, conform
from engine.store.write.identity import identify

BUCKET_BITS = 8
CHUNK_ROWS = 500_000  # Every partition opens a file of each chunk, so chunks must not be small.
# Neighbouring buckets share a file, which is deleted once they are merged. That bounds the space on the disk.
_FILES = 16
_ROWS_OF_ONE_FILE = CHUNK_ROWS
_ENCODED = pa.schema(
    field.with_type(pa.dictionary(pa.int32(), field.type)) if field.name in ASSET_COLUMNS else field
    for field in TRANSFERS
)


class Bucketed(NamedTuple):
    """Rows in order of their key's bucket, in Arrow files that each hold equally many buckets."""

    paths: list[Path]
    bounds: Keys  # where each bucket starts, and the last one ends

    def read(self, partition: int, bits: int) -> pa.Table:
        first, end = (number << BUCKET_BITS - bits for number in (partition, partition + 1))
        width, tables = (1 << BUCKET_BITS) // len(self.paths), []
        for path in self.paths[first // width : -(-end // width)]:
            with pa.memory_map(str(path)) as file:
                tables.append(pa.ipc.open_file(file).read_all())
        start, stop = self.bounds[[first, end]] - self.bounds[first // width * width]
        return pa.concat_tables(tables)[start:stop]

    def discard(self, partition: int, bits: int) -> None:
        """Delete the files that hold nothing for the partitions after this one."""
        first, end = (number * len(self.paths) >> bits for number in (partition, partition + 1))
        for path in self.paths[first:end]:
            with suppress(PermissionError):  # Windows keeps a file that is still mapped.
                path.unlink()


@dataclass(frozen=True)
class Spill:
    legs: Bucketed  # with `source` and `part`, and without the columns that are all null
    names: Bucketed
    hashes: Bucketed
    transfers: int
    hashed: int  # of the transfers, those that have a hash
    spellings: pd.DataFrame  # as in that table, with `source` for `reading`


def in_chunks(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Regroup tables of any size into chunks of about `CHUNK_ROWS`."""
    waiting: list[pa.Table] = []
    rows = 0
    for table in tables:
        for start in range(0, len(table), CHUNK_ROWS):
            waiting.append(conform(table.slice(start, CHUNK_ROWS), _ENCODED))
            rows += len(waiting[-1])
            if rows > CHUNK_ROWS // 2:
                yield pa.concat_tables(waiting)
                waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def spill(folder: Path, transfers: pa.Table) -> Spill:
    keys = identify(transfers)
    count, sources = len(transfers), transfers["source"].fill_null(0).to_numpy()
    shared = {"asset": keys.asset, "id": keys.content, "source": sources}
    if keys.source_id.any():
        shared["source_id"] = keys.source_id
    for name in (*DETAILS, "part"):
        if transfers[name].null_count < count:
            shared[name] = transfers[name]

    accounts = np.concatenate([keys.sender, keys.receiver])
    order, bounds = _by_bucket(accounts)
    is_sent = order < count
    own = {
        "account": accounts.take(order),
        "counterparty": accounts.take(order - count),  # The other half, since negative places wrap.
        "outgoing": is_sent,
    }
    details = gather(pa.table(shared), order - count * ~is_sent)
    legs = pa.table(own | dict(zip(details.column_names, details.columns, strict=True)))
    hashes = pa.table({"key": keys.tx, "account": keys.sender}).filter(keys.tx != 0)
    return Spill(
        legs=_write(folder, legs, bounds),
        names=_sort_and_write(folder, keys.names),
        hashes=_sort_and_write(folder, hashes),
        transfers=count,
        hashed=len(hashes),
        spellings=_spellings(transfers, keys.asset, sources),
    )


def _spellings(transfers: pa.Table, assets: Keys, sources: NDArray[np.int32]) -> pd.DataFrame:
    uses, rows = numbered_keys(assets ^ sources)
    names = transfers.select(ASSET_COLUMNS).take(rows)
    names = names.cast(pa.schema(dict.fromkeys(ASSET_COLUMNS, pa.string()))).to_pandas()
    return names.set_axis(["chain", "contract", "symbol"], axis=1).assign(
        key=assets[rows],
        source=sources[rows],
        is_nft=np.bincount(uses[transfers["nft_id"].is_valid().to_numpy()], minlength=len(rows)) > 0,
        has_own_values=np.bincount(uses, transfers["value_usd"].to_numpy() > 0) > 0,
    )


def _by_bucket(keys: Keys) -> tuple[Keys, Keys]:
    """The order that groups rows by bucket, and the buckets' bounds in it."""
    buckets = partition_of(keys, BUCKET_BITS).astype(np.uint8)
    order = np.argsort(buckets, kind="stable")
    return order, np.searchsorted(buckets, np.arange((1 << BUCKET_BITS) + 1), sorter=order)


def _sort_and_write(folder: Path, table: pa.Table) -> Bucketed:
    order, bounds = _by_bucket(table["key"].to_numpy())
    return _write(folder, gather(table, order), bounds)


def _write(folder: Path, table: pa.Table, bounds: Keys) -> Bucketed:
    """Not compressed: keys and hashes, which are most of it, hardly shrink."""
    paths = [
        folder / new_name("spill", "arrow") for _ in range(_FILES if len(table) > _ROWS_OF_ONE_FILE else 1)
    ]
    for path, (start, end) in zip(paths, pairwise(bounds[:: (1 << BUCKET_BITS) // len(paths)]), strict=True):
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table[start:end])
    return Bucketed(paths, bounds)


def read_spills(spilled: Iterable[Bucketed], partition: int, bits: int, schema: pa.Schema) -> pa.Table:
    """What was set aside for one partition. Without any, it has this `schema`."""
    tables = [each.read(partition, bits) for each in spilled]
    return pa.concat_tables(tables or [schema.empty_table()], promote_options="default").combine_chunks()
