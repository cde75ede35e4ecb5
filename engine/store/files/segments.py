"""Reading and writing the workspace's immutable files.

Segments are Parquet, sorted by their first column, whose row-group statistics are the index.
Side tables are Arrow files, mapped into memory, so that one row among millions costs no scan.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.store.files.checksums import name_by_checksum, reading
from engine.store.files.records import flush
from engine.store.keys import Keys, is_among
from engine.store.schema import with_defaults
from engine.store.texts import packed, unpacked

ROW_GROUP_ROWS = 16_384
_GROUPS_FOR_ONE_THREAD = 3
_GROUPS_AT_ONCE = 8  # so that they are still in the processor's cache when they are filtered
_REPETITIVE_TEXTS = ("memo", "method")
_REPETITIVE_COLUMNS = ["asset", *_REPETITIVE_TEXTS]
# Compressing these took half of the time of writing, and saved a fifth of the space.
_VARIED_COLUMNS = {"counterparty", "timestamp", "amount", "value_usd", "tx_hash", "id", "key"}


def new_name(kind: str, suffix: str) -> str:
    return f"{kind}-{uuid.uuid4().hex}.{suffix}"


def write_segment(folder: Path, kind: str, table: pa.Table) -> str:
    path = folder / new_name(kind, "parquet")
    columns = [packed(table[name]) if name == "tx_hash" else table[name] for name in table.column_names]
    # A column that may hold no null is written and read without a mark for each row.
    schema = pa.schema(
        pa.field(name, column.type, nullable=column.null_count > 0)
        for name, column in zip(table.column_names, columns, strict=True)
    )
    pq.write_table(
        pa.table(columns, schema=schema),
        path,
        row_group_size=ROW_GROUP_ROWS,
        compression={name: "none" if name in _VARIED_COLUMNS else "lz4" for name in table.column_names},
        write_batch_size=ROW_GROUP_ROWS,
        use_dictionary=_REPETITIVE_COLUMNS,
        write_statistics=[table.column_names[0], "revision"],
        write_page_checksum=True,
    )
    flush(path)
    return name_by_checksum(path)


class SegmentIndex(NamedTuple):
    """The arrays have an entry for each row group."""

    metadata: pq.FileMetaData
    lowest: Keys
    highest: Keys
    ends: Keys  # how many rows lie in it and before it

    def groups_of(self, keys: Keys, latest: int | None) -> Keys:
        """The groups that hold the sorted `keys`, less some that hold none of a key's `latest` rows."""
        wanted = np.searchsorted(keys, self.highest, "right") > np.searchsorted(keys, self.lowest)
        if latest is not None:
            rows_after = self.ends[np.searchsorted(self.highest, self.highest, "right") - 1] - self.ends
            wanted &= (self.lowest != self.highest) | (rows_after < latest)
        return np.flatnonzero(wanted)


@lru_cache(maxsize=4096)
def segment_index(path: Path) -> SegmentIndex:
    with reading(path):
        metadata = pq.read_metadata(path)
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    bounds = [group.column(0).statistics for group in groups]
    ends = np.cumsum([group.num_rows for group in groups])
    return SegmentIndex(metadata, np.array([b.min for b in bounds]), np.array([b.max for b in bounds]), ends)


def segment_rows(path: Path) -> int:
    return segment_index(path).metadata.num_rows


def read_segment(
    path: Path,
    columns: Sequence[str],
    keys: Keys | None = None,
    ids: Keys | None = None,
    latest: int | None = None,
    as_stored: bool = False,
) -> pa.Table:
    """Read a segment, or only the rows of the sorted `keys`, and of those only the `ids`.

    With `keys`, the key column must come first; with `ids`, the `id` column must be among the columns.
    With `latest`, rows before each key's last so many may be left out.
    Rows that may be written again are read `as_stored`, which keeps the nulls of their `amount_text`.
    """
    if not as_stored:
        return _spelt_out(read_segment(path, _with_amounts(columns), keys, ids, latest, True)).select(columns)
    index = segment_index(path)
    # A key's rows are few among those read, so repetitive texts are spelt out only for them.
    with _opened(path, coded=() if keys is None else _REPETITIVE_TEXTS) as file:
        if keys is None:
            return _restored(file.read(columns, use_threads=False), columns)
        groups = index.groups_of(keys, latest)
        if ids is not None and len(groups) > len(keys):
            ends = np.cumsum(np.diff(index.ends, prepend=0)[groups])
            hits = is_among(file.read_row_groups(groups.tolist(), ["id"])["id"].to_numpy(), ids)
            groups = groups[np.unique(np.searchsorted(ends, np.flatnonzero(hits), "right"))]
        is_long = len(keys) == 1 and len(groups) > _GROUPS_FOR_ONE_THREAD
        table = pa.concat_tables(
            _rows_of(file.read_row_groups(some.tolist(), columns, use_threads=is_long), keys)
            for some in np.array_split(groups, 1 if is_long else len(groups) // _GROUPS_AT_ONCE + 1)
        )
    table = table if ids is None else table.filter(is_among(table["id"].to_numpy(), ids))
    return _restored(table, columns)


def _restored(stored: pa.Table, columns: Sequence[str]) -> pa.Table:
    """With the schema's types, whichever form the segment has each column in."""
    plain = [
        column.cast(pa.string()) if pa.types.is_dictionary(column.type) else unpacked(column)
        for column in stored.columns
    ]
    return with_defaults(pa.table(plain, stored.column_names), columns)


def _rows_of(table: pa.Table, keys: Keys) -> pa.Table:
    """Both are sorted by key, so each key's rows are one stretch."""
    stored = table.column(0).to_numpy()
    if len(stored):
        keys = keys[np.searchsorted(keys, stored[0]) : np.searchsorted(keys, stored[-1], "right")]
    bounds = np.column_stack([np.searchsorted(stored, keys, side) for side in ("left", "right")]).ravel()
    if len(keys) and (bounds[1:-1:2] == bounds[2::2]).all():
        return table[bounds[0] : bounds[-1]]
    lengths = np.diff(bounds, prepend=0, append=len(stored))
    return table.filter(np.repeat(np.arange(len(lengths)) % 2 == 1, lengths))


def read_matching(
    path: Path, columns: Sequence[str], text: str, test: Callable[[pa.Array], pa.Array]
) -> pa.Table:
    """The rows whose column `text` passes the test. Of row groups with none, only that column is read."""
    metadata, wanted = segment_index(path).metadata, _with_amounts(columns)
    with _opened(path, coded=_REPETITIVE_TEXTS) as file:
        found = [file.read_row_groups([], wanted)]
        for group in range(metadata.num_row_groups if text in metadata.schema.names else 0):
            texts = file.read_row_group(group, [text], use_threads=False)[text].combine_chunks()
            is_coded = pa.types.is_dictionary(texts.type)
            if (passed := test(texts.dictionary if is_coded else texts)).true_count:
                rows = file.read_row_group(group, wanted, use_threads=False)
                found.append(rows.filter(passed.take(texts.indices) if is_coded else passed))
    return _spelt_out(_restored(pa.concat_tables(found), wanted)).select(columns)


def read_newer(path: Path, columns: Sequence[str], revision: int) -> pa.Table:
    """The legs of later revisions. Row groups that hold none are not read."""
    groups = np.flatnonzero(_latest_revisions(path) > revision).tolist()
    wanted = list(dict.fromkeys([*_with_amounts(columns), "revision"]))
    with _opened(path) as file:
        table = _restored(file.read_row_groups(groups, wanted), wanted)
    return _spelt_out(table.filter(table["revision"].to_numpy() > revision)).select(columns)


@lru_cache(maxsize=4096)
def _latest_revisions(path: Path) -> Keys:
    metadata = segment_index(path).metadata
    if "revision" not in (names := metadata.schema.names):
        return np.zeros(metadata.num_row_groups, np.int64)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return np.array([group.column(names.index("revision")).statistics.max for group in groups])


@contextmanager
def _opened(path: Path, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    metadata = segment_index(path).metadata
    with reading(path):
        yield pq.ParquetFile(
            path,
            metadata=metadata,
            read_dictionary=[name for name in metadata.schema.names if name in coded],
            page_checksum_verification=True,
            pre_buffer=False,
        )


def _with_amounts(columns: Sequence[str]) -> Sequence[str]:
    return [*columns, "amount"] if "amount_text" in columns and "amount" not in columns else columns


def _spelt_out(legs: pa.Table) -> pa.Table:
    if "amount_text" not in legs.column_names or legs["amount_text"].null_count == 0:
        return legs
    texts = pc.coalesce(legs["amount_text"], legs["amount"].cast(pa.string()))
    return legs.set_column(legs.column_names.index("amount_text"), "amount_text", texts)


def write_table(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    flush(path)


def read_table(path: Path) -> pa.Table:
    # Unlike a segment's pages, the rows have no checksums of their own.
    with reading(path, whole=True):
        return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
