"""A script that reads a workbook from standard input, and prints each sheet's cells as JSON.

The reader lays a sheet out in full, so two cells far apart ask for gigabytes, and it aborts when
memory is refused. Here that ends only this process. Its argument is the bytes of memory that it may use.
"""

import io
import json
import sys
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook


def _text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _sheets(content: bytes) -> dict[str, list[list[str]]]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in book.sheet_names
    }
    return {name: [[_text(cell) for cell in row] for row in rows] for name, rows in sheets.items() if rows}


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Not every system has this limit, and a lower one may be set.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    try:
        print(json.dumps({"sheets": _sheets(sys.stdin.buffer.read())}))
    except CalamineError as error:
        print(json.dumps({"error": str(error)}))
