"""The second half of adding transfers: merge what was set aside into one partition."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.store.accounts import summarise_accounts
from engine.store.assets import HOLDINGS, USAGE_COLUMNS, add_holdings, asset_usage, holdings_of
from engine.store.duplicates import IDENTITY_COLUMNS, content_keys, late_values, number_new_legs
from engine.store.files import read_segment, segment_rows, write_segment
from engine.store.keys import Keys, is_among, partition_of
from engine.store.manifest import Manifest
from engine.store.order import sort_legs
from engine.store.schema import HASHES, LEGS, conform
from engine.store.spill import BUCKET_BITS, Spill, read_spills

PARTITION_LEGS = 3_000_000
MAX_SEGMENTS = 6


@dataclass(frozen=True)
class Merged:
    legs: list[str]
    hashes: list[str]
    holdings: list[str]
    accounts: pa.Table  # counts over the added legs only
    usage: pd.DataFrame
    added: dict[int, int]  # transfers, by source
    late_values: pd.Series
    checksum: int


def partition_bits(transfers: int) -> int:
    return min((2 * transfers // PARTITION_LEGS).bit_length(), BUCKET_BITS)


def checksum(legs: pa.Table) -> int:
    return int(np.bitwise_xor.reduce(legs["id"].filter(legs["outgoing"]).to_numpy()))


@dataclass(frozen=True)
class Partition:
    """One partition's stored rows, when there are `1 << bits` partitions: as in `manifest`, or more."""

    folder: Path
    manifest: Manifest
    bits: int
    number: int

    @property
    def is_splitting(self) -> bool:
        return self.bits != self.manifest.partition_bits

    def segments(self, kind: str) -> list[str]:
        by_partition = getattr(self.manifest, kind)
        return by_partition[self.number >> (self.bits - self.manifest.partition_bits)] if by_partition else []

    def read(self, segments: list[str], schema: pa.Schema, columns: list[str] | None = None) -> pa.Table:
        columns = columns or schema.names
        found = [read_segment(self.folder / name, columns) for name in segments]
        table = pa.concat_tables([schema.empty_table().select(columns), *found])
        if not self.is_splitting:
            return table
        return table.filter(partition_of(table.column(0).to_numpy(), self.bits) == self.number)

    def holdings(self) -> pa.Table:
        if self.segments("holdings"):
            return self.read(self.segments("holdings"), HOLDINGS)
        return holdings_of(self.read(self.segments("legs"), LEGS, USAGE_COLUMNS))

    def legs_like(self, contents: Keys) -> pa.Table:
        """The stored legs with any of these content keys. Most additions have none, and read little."""
        segments = [
            name
            for name in self.segments("legs")
            if is_among(content_keys(read_segment(self.folder / name, ["id", "occurrence"])), contents).any()
        ]
        legs = self.read(segments, LEGS, IDENTITY_COLUMNS)
        return legs.filter(is_among(content_keys(legs), contents)) if segments else legs

    def write(self, kind: str, table: pa.Table) -> list[str]:
        return [write_segment(self.folder, kind, table)] if len(table) else []

    def extend(self, kind: str, added: pa.Table, sort: Callable[[pa.Table], pa.Table]) -> list[str]:
        """The segments with sorted rows added. When there are too many, the smaller ones become one."""
        segments = self.segments(kind)
        kept = 0 if self.is_splitting else len(segments)
        if len(added) and kept >= MAX_SEGMENTS:
            first, *rest = (segment_rows(self.folder / name) for name in segments)
            kept = int(first > sum(rest) + len(added))
        if segments[kept:]:
            added = sort(pa.concat_tables([self.read(segments[kept:], added.schema), added]))
        return segments[:kept] + self.write(kind, added)


@dataclass(frozen=True)
class Merge:
    """Merges spills into the partitions of `manifest`, splitting them if `bits` has grown."""

    folder: Path
    manifest: Manifest
    bits: int
    spills: list[Spill]

    def __call__(self, number: int) -> Merged:
        partition = Partition(self.folder, self.manifest, self.bits, number)
        legs, names, hashes = (
            read_spills([getattr(spill, kind) for spill in self.spills], number, self.bits)
            for kind in ("legs", "names", "hashes")
        )
        stored = partition.legs_like(legs["id"].to_numpy())
        values = late_values(legs if len(stored) else legs.slice(0, 0), stored)
        legs = sort_legs(_new_legs(legs, stored))
        holdings = add_holdings(partition.holdings(), holdings_of(legs))
        return Merged(
            legs=partition.extend("legs", conform(legs, LEGS), sort_legs),
            hashes=partition.extend("hashes", _sort_hashes(hashes), _sort_hashes),
            holdings=partition.write("holdings", holdings),
            accounts=summarise_accounts(legs, names),
            usage=asset_usage(holdings),
            added=legs["source"].filter(legs["outgoing"]).to_pandas().value_counts().to_dict(),
            late_values=values,
            checksum=checksum(legs),
        )


def _new_legs(incoming: pa.Table, stored: pa.Table) -> pa.Table:
    occurrence = number_new_legs(incoming, stored)
    legs = incoming.drop_columns("id").append_column("id", pc.add(incoming["id"], occurrence))
    legs = legs.append_column("occurrence", pa.array(occurrence))
    return legs if occurrence.min(initial=0) >= 0 else legs.filter(occurrence >= 0)


def _sort_hashes(hashes: pa.Table) -> pa.Table:
    return hashes.take(np.argsort(hashes["key"].to_numpy())).cast(HASHES)
