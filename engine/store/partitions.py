"""The second half of adding transfers: merge what was set aside into one partition."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import LedgerhoundError
from engine.store.assets import USAGE_COLUMNS, asset_usage
from engine.store.duplicates import IDENTITY_COLUMNS, number_new_legs
from engine.store.files import read_segment, write_segment
from engine.store.keys import partition_of
from engine.store.ledger import sort_legs
from engine.store.manifest import Manifest
from engine.store.schema import HASHES, LEGS, TABLES, conform
from engine.store.spill import BUCKET_BITS, read_spills

PARTITION_LEGS = 3_000_000
MAX_SEGMENTS = 6


@dataclass(frozen=True)
class Merged:
    legs: list[str]
    hashes: list[str]
    accounts: pa.Table  # counts over the added legs only
    usage: pd.DataFrame
    added: dict[int, int]  # transfers, by source
    checksum: int


def partition_bits(transfers: int) -> int:
    return min((2 * transfers // PARTITION_LEGS).bit_length(), BUCKET_BITS)


@dataclass(frozen=True)
class Merge:
    """Merges spills into the partitions of `manifest`, splitting them if `bits` has grown."""

    folder: Path
    manifest: Manifest
    bits: int
    leg_spills: list[Path]
    hash_spills: list[Path]

    def __call__(self, number: int) -> Merged:
        parent = number >> (self.bits - self.manifest.partition_bits)
        leg_segments, hash_segments = self.manifest.legs[parent], self.manifest.hashes[parent]
        columns = list(dict.fromkeys(IDENTITY_COLUMNS + USAGE_COLUMNS))
        stored = self._stored(leg_segments, LEGS, columns, number)
        incoming = read_spills(self.leg_spills, number, self.bits)
        occurrence = number_new_legs(incoming, stored)
        added = incoming.drop_columns("id").append_column("id", pc.add(incoming["id"], occurrence))
        added = added.append_column("occurrence", pa.array(occurrence))
        added = sort_legs(added if occurrence.min(initial=0) >= 0 else added.filter(occurrence >= 0))
        sent = added.select(["id", "source"]).filter(added["outgoing"])
        hashes = read_spills(self.hash_spills, number, self.bits)
        return Merged(
            legs=self._extend(leg_segments, "legs", added.select(LEGS.names), number, sort_legs),
            hashes=self._extend(hash_segments, "hashes", _sort_hashes(hashes), number, _sort_hashes),
            accounts=_summarise_accounts(added),
            usage=asset_usage(pa.concat_tables(legs.select(USAGE_COLUMNS) for legs in (stored, added))),
            added=sent["source"].to_pandas().value_counts().to_dict(),
            checksum=int(np.bitwise_xor.reduce(sent["id"].to_numpy())),
        )

    def _stored(self, segments: list[str], schema: pa.Schema, columns: list[str], number: int) -> pa.Table:
        found = [read_segment(self.folder / name, columns) for name in segments]
        table = pa.concat_tables([schema.empty_table().select(columns), *found])
        if self.bits == self.manifest.partition_bits:
            return table
        return table.filter(partition_of(table.column(0).to_numpy(), self.bits) == number)

    def _extend(
        self,
        segments: list[str],
        kind: str,
        added: pa.Table,
        number: int,
        sort: Callable[[pa.Table], pa.Table],
    ) -> list[str]:
        splitting = self.bits != self.manifest.partition_bits
        if segments and (splitting or (len(added) and len(segments) >= MAX_SEGMENTS)):
            stored = self._stored(segments, added.schema, added.column_names, number)
            segments, added = [], sort(pa.concat_tables([stored, added]))
        return [*segments, write_segment(self.folder, kind, added)] if len(added) else segments


def _sort_hashes(hashes: pa.Table) -> pa.Table:
    return hashes.take(np.argsort(hashes["key"].to_numpy())).cast(HASHES)


def _summarise_accounts(legs: pa.Table) -> pa.Table:
    keys = legs["account"].to_numpy()
    _, starts, counts = np.unique(keys, return_index=True, return_counts=True)
    names = legs["name"].take(starts)
    clashes = pc.not_equal(legs["name"], legs["name"].take(np.repeat(starts, counts)))
    if pc.any(clashes).as_py():
        raise key_clash(legs["name"].filter(clashes)[0].as_py())
    sent = np.add.reduceat(legs["outgoing"].to_numpy(), starts, dtype=np.int64)
    summary = {
        "key": keys[starts],
        "account": names,
        "received": counts - sent,
        "sent": sent,
        "first_seen": legs["timestamp"].take(starts),
        "last_seen": legs["timestamp"].take(starts + counts - 1),
    }
    return conform(pa.table(summary), TABLES["accounts"])


def merge_accounts(stored: pa.Table, added: pa.Table) -> pa.Table:
    """Combine two account tables, each sorted by key."""
    if len(stored) == 0 or len(added) == 0:
        return stored if len(stored) else added
    both = pa.concat_tables([stored, added]).combine_chunks()
    both = both.take(np.argsort(both["key"].to_numpy(), kind="stable"))
    keys = both["key"].to_numpy()
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    names = both["account"].take(starts)
    clashes = pc.not_equal(names, both["account"].take(np.append(starts[1:], len(keys)) - 1))
    if pc.any(clashes).as_py():
        raise key_clash(names.filter(clashes)[0].as_py())
    rules = {"received": np.add, "sent": np.add, "first_seen": np.minimum, "last_seen": np.maximum}
    totals = {name: rule.reduceat(both[name].to_numpy(), starts) for name, rule in rules.items()}
    return conform(pa.table({"key": keys[starts], "account": names} | totals), TABLES["accounts"])


def key_clash(account: str) -> LedgerhoundError:
    return LedgerhoundError(
        f"Account {account!r} has the same 63-bit key as another account, so one workspace cannot hold both."
    )
