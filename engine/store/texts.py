"""Looking at a column of text as a whole, which is far quicker than cell by cell."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def may_hold(texts: pa.Array | pa.ChunkedArray, *marks: str) -> bool:
    """A glance at a column's bytes, which spares clean columns the search of each cell."""
    if isinstance(texts, pa.ChunkedArray):
        return any(may_hold(chunk, *marks) for chunk in texts.chunks)
    content = bytes_of(texts).tobytes()
    return any(mark[:1] in content and mark in content for mark in map(str.encode, marks))


def in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` copies even a lone chunk."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def bytes_of(texts: pa.Array) -> NDArray[np.uint8]:
    """All the cells, end to end."""
    if texts.null_count == len(texts):
        return np.zeros(0, np.uint8)
    _, offsets, content = texts.buffers()
    ends = np.frombuffer(offsets, np.int64 if texts.type == pa.large_string() else np.int32)
    return np.frombuffer(content, np.uint8)[ends[texts.offset] : ends[texts.offset + len(texts)]]


def by_size(
    texts: pa.Array | pa.ChunkedArray,
) -> Iterator[tuple[NDArray[np.int64] | slice, NDArray[np.uint8]]]:
    """For each size in bytes above 0: the rows that have it, and their bytes as [rows, size]."""
    if texts.null_count == len(texts):
        return
    texts = in_one_piece(texts)
    if size := _one_size(texts):
        yield slice(None), bytes_of(texts).reshape(-1, size)
        return
    sizes = pc.binary_length(texts).fill_null(0).to_numpy()
    filled = np.flatnonzero(sizes)
    for size in pc.unique(sizes[filled]).to_pylist():
        rows = filled[sizes[filled] == size]
        yield rows, bytes_of(texts.take(rows)).reshape(-1, size)


def packed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Texts of one size, as hashes are, as blocks of bytes, which move and decode several times as fast."""
    sizes = set(map(_one_size, column.chunks)) if column.type == pa.string() else set()
    if len(sizes) != 1 or 0 in sizes:
        return column
    kind = pa.binary(*sizes)
    return pa.chunked_array(
        pa.Array.from_buffers(kind, len(texts), [None, pa.py_buffer(bytes_of(texts))])
        for texts in column.chunks
    )


def unpacked(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The inverse of `packed`."""
    if not pa.types.is_fixed_size_binary(column.type):
        return column
    return pa.chunked_array(
        [chunk.view(pa.string()) for chunk in column.cast(pa.binary()).chunks], pa.string()
    )


def _one_size(texts: pa.Array) -> int:
    """The bytes of every text, or 0 if they differ."""
    if texts.null_count or len(texts) == 0:
        return 0
    shortest, longest = pc.min_max(pc.binary_length(texts)).values()
    return longest.as_py() if shortest == longest else 0
