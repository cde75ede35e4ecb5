"""Reading and writing the workspace's immutable files.

Segments are Parquet, sorted by their first column, whose row-group statistics are the index.
Side tables are Arrow files, mapped into memory, so that one row among millions costs no scan.
"""

import uuid
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from engine.store.checksums import name_by_checksum, reading
from engine.store.keys import Keys, is_among
from engine.store.records import flush

ROW_GROUP_ROWS = 16_384
_REPETITIVE_COLUMNS = ["asset", "memo", "method"]


def new_name(kind: str, suffix: str) -> str:
    return f"{kind}-{uuid.uuid4().hex}.{suffix}"


def write_segment(folder: Path, kind: str, table: pa.Table) -> str:
    path = folder / new_name(kind, "parquet")
    pq.write_table(
        table,
        path,
        row_group_size=ROW_GROUP_ROWS,
        compression="lz4",
        use_dictionary=_REPETITIVE_COLUMNS,
        write_statistics=table.column_names[:1],
        write_page_checksum=True,
    )
    flush(path)
    return name_by_checksum(path)


@lru_cache(maxsize=4096)
def _index(path: Path) -> tuple[pq.FileMetaData, Keys, Keys]:
    metadata = pq.read_metadata(path)
    bounds = [metadata.row_group(group).column(0).statistics for group in range(metadata.num_row_groups)]
    return metadata, np.array([b.min for b in bounds]), np.array([b.max for b in bounds])


def segment_rows(path: Path) -> int:
    with reading(path):
        return _index(path)[0].num_rows


def read_segment(
    path: Path, columns: Sequence[str], keys: Keys | None = None, ids: Keys | None = None
) -> pa.Table:
    """Read a segment, or only the rows of the sorted `keys`, and of those only the `ids`.

    With `keys`, the key column must come first; with `ids`, the `id` column must be among the columns.
    """
    with reading(path):
        metadata, lowest, highest = _index(path)
        file = pq.ParquetFile(path, metadata=metadata, page_checksum_verification=True)
        if keys is None:
            return file.read(columns, use_threads=False)
        groups = np.flatnonzero(np.searchsorted(keys, highest, "right") > np.searchsorted(keys, lowest))
        if ids is not None:
            ends = np.cumsum([metadata.row_group(group).num_rows for group in groups])
            hits = is_among(file.read_row_groups(groups.tolist(), ["id"])["id"].to_numpy(), ids)
            groups = groups[np.unique(np.searchsorted(ends, np.flatnonzero(hits), "right"))]
        table = file.read_row_groups(groups.tolist(), columns)
    stored_keys = table.column(0).to_numpy()
    if len(keys) == 1:
        start, end = np.searchsorted(stored_keys, keys[0]), np.searchsorted(stored_keys, keys[0], "right")
        table = table.slice(start, end - start)
    else:
        table = table.filter(is_among(stored_keys, keys))
    return table if ids is None else table.filter(is_among(table["id"].to_numpy(), ids))


def write_table(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    flush(path)


def read_table(path: Path) -> pa.Table:
    # Unlike a segment's pages, the rows have no checksums of their own.
    with reading(path, whole=True):
        return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
