"""Parquet files and workbooks, whose cells have types of their own."""

import io
import zipfile
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from engine.ingest.formats.recognise import Recogniser
from engine.ingest.formats.side import BLACKLIST
from engine.ingest.limits import MAX_DOCUMENT_MB, MB
from engine.ingest.reading.sheets import (
    BATCH_ROWS,
    TITLE_ROWS,
    Sheet,
    find_header,
    likeliest_header,
    numbered,
    text_table,
)
from engine.ingest.reading.sources import Source

SIMULATED_KEY = b"ledgerhound.simulated"
_WORKBOOK_EXPANSION = 4  # a sheet's XML is several times as long as its cells


def read_parquet(source: Source, recogniser: Recogniser) -> Iterator[Sheet]:
    content = pa.BufferReader(source.read_whole()) if source.is_compressed else source.path
    with pq.ParquetFile(content, buffer_size=MB, pre_buffer=False) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        source.check_expansion(sum(group.total_byte_size for group in groups), source.size)
        schema = file.schema_arrow
        is_simulated = (schema.metadata or {}).get(SIMULATED_KEY) == b"true"
        layout = recogniser.layout(schema.names, source.role)
        used = layout.mapping.values() if layout and layout.format.kind == "transfers" else schema.names
        wanted = [name for name in schema.names if name in used]
        if file.metadata.num_rows == 0:
            yield Sheet(schema.empty_table(), numbered(1, 0), is_simulated=is_simulated)
        next_row = 1
        for batch in file.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False):
            rows = numbered(next_row, len(batch))
            share = next_row / (file.metadata.num_rows + 1)
            yield Sheet(pa.table(batch), rows, share_before=share, is_simulated=is_simulated)
            next_row += len(batch)


def read_workbook(source: Source, recogniser: Recogniser) -> Iterator[Sheet]:
    """Every sheet that a format fits; failing that the first, so that its columns can be mapped."""
    unknown = []
    sheets = _cells(source)
    for name, rows in sheets.items():
        start = find_header(rows[:TITLE_ROWS], recogniser, source.role)
        if start is None:
            unknown.append(name)
        else:
            yield _sheet(rows, start, name if len(sheets) > 1 else "")
    if sheets and len(unknown) == len(sheets):
        rows = sheets[unknown[0]]
        if source.role == "labels" and len(rows[0]) == 1:
            yield Sheet(text_table(["account"], zip(*rows, strict=True)), numbered(1, len(rows)), BLACKLIST)
        else:
            yield _sheet(rows, likeliest_header(rows[:TITLE_ROWS]), "")
    else:
        for name in unknown:
            yield Sheet(pa.table({}), numbered(1, 0), part=name)


def _cells(source: Source) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(source.read_whole())
    if zipfile.is_zipfile(content):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        source.check_expansion(unpacked, source.size)
        if unpacked > (limit := MAX_DOCUMENT_MB * _WORKBOOK_EXPANSION) * MB:
            raise source.refusal(f"unpacks to more than the limit of {limit} MB. Save it as CSV.")
    content.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(content)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise source.refusal(f"cannot be read as a workbook: {error}") from error
    return {name: [[_text(cell) for cell in row] for row in rows] for name, rows in sheets.items() if rows}


def _text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _sheet(rows: list[list[str]], start: int, part: str) -> Sheet:
    header, *body = rows[start:]
    columns = zip(*body, strict=True) if body else [[]] * len(header)
    return Sheet(text_table(header, columns), numbered(start + 2, len(body)), part=part)
