"""The one CSV writer. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

import io
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from engine.errors import LedgerhoundError
from engine.store import guard_formulas

Rows: TypeAlias = pd.DataFrame | pa.Table


def write_csv(path: Path | str, rows: Rows | Iterable[Rows]) -> int:
    """Write a table, or one or more chunks with the same columns, whole or not at all. Counts the rows."""
    with _replacing(Path(path)) as file:
        return _write(file, rows)


def csv_bytes(rows: Rows | Iterable[Rows]) -> bytes:
    """What `write_csv` would write, for a download."""
    file = io.BytesIO()
    _write(file, rows)
    return file.getvalue()


def _write(file: BinaryIO, rows: Rows | Iterable[Rows]) -> int:
    written = 0
    for number, chunk in enumerate([rows] if isinstance(rows, Rows) else rows):
        table = chunk if isinstance(chunk, pa.Table) else pa.Table.from_pandas(chunk, preserve_index=False)
        table = pa.table([_as_text(column) for column in table.columns], names=table.column_names)
        options = pyarrow.csv.WriteOptions(
            include_header=number == 0, quoting_header="none", batch_size=16_384
        )
        pyarrow.csv.write_csv(table, file, options)
        written += len(table)
    return written


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string()):
        return guard_formulas(column)
    return column


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    # A pipe or a device is written to, never replaced.
    in_place = path.exists() and not path.is_file()
    target = path if in_place else path.resolve()
    draft = target if in_place else target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise LedgerhoundError(f"Could not write {path}: {error.strerror or error}.") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()
