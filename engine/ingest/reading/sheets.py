"""A run of rows under one header: what every kind of file is read into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from engine.ingest.formats.layout import Format
from engine.ingest.formats.recognise import Recogniser

BATCH_ROWS = 500_000
TITLE_ROWS = 30  # how far down a header is looked for


@dataclass(frozen=True)
class Sheet:
    table: pa.Table  # with the file's own column names
    rows: NDArray[np.int64]  # each row's number in the file
    format: Format | None = None  # where the file's shape has already told it
    delimiter: str | None = None  # of a text file
    part: str = ""  # the sheet of a workbook
    share_before: float = 0  # of the file, where that is known
    is_simulated: bool = False
    replies: NDArray[np.int64] | None = None  # which of the file's replies each row is from
    footers: int = 0  # lines of totals or comments, too short to be rows
    passed_over: str = "no known columns, passed over"  # what to report of a sheet without columns


def text_table(header: Sequence[str], columns: Iterable[Sequence[str | None]]) -> pa.Table:
    return pa.table([pa.array(column, pa.string()) for column in columns], names=list(header))


def numbered(first: int, count: int) -> NDArray[np.int64]:
    return np.arange(first, first + count)


def find_header(rows: Sequence[Sequence[str]], recogniser: Recogniser, role: str | None) -> int | None:
    """The first row that some format fits, below any title."""
    return next((n for n, row in enumerate(rows) if any(row) and recogniser.layout(row, role)), None)


def likeliest_header(rows: Sequence[Sequence[str]]) -> int:
    """For a file that no format fits: the first of its fullest rows."""
    filled = [sum(map(bool, row)) for row in rows]
    return next(
        n for n, count in enumerate(filled) if count >= max(filled) - 1 and count >= max(filled) / 1.5
    )
