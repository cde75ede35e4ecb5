"""The one reader: any files in, batches of `Cells` out."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from engine.ingest.formats.layout import Layout
from engine.ingest.formats.recognise import Recogniser
from engine.ingest.formats.side import BLACKLIST
from engine.ingest.reading.cells import Cells, Context
from engine.ingest.reading.documents import read_json, read_yaml
from engine.ingest.reading.sheets import BATCH_ROWS, Sheet
from engine.ingest.reading.sources import Source
from engine.ingest.reading.text import read_text
from engine.ingest.reading.typed import read_parquet, read_workbook
from engine.ingest.report import FileReport
from engine.progress import Progress, silent

_YES_AND_NO = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "fraud", "normal", "none"}
_Batch = tuple[Layout, str | None, pa.Schema]


class Reader:
    """Small files of one layout are pooled, so that their cells are converted in one pass."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.recogniser = Recogniser(context.options)
        self.is_simulated = False
        self._waiting: dict[_Batch, list[pa.Table]] = {}
        self._waiting_rows = 0

    def sheets(self, source: Source) -> Iterator[Sheet]:
        encoding = self.context.options.encoding
        with source.reading():
            match source.container:
                case "text":
                    yield from read_text(source, self.recogniser, encoding)
                case "parquet":
                    yield from read_parquet(source, self.recogniser)
                case "workbook":
                    yield from read_workbook(source, self.recogniser)
                case "json":
                    yield from read_json(source, encoding)
                case "yaml":
                    yield from read_yaml(source, encoding)

    def layout(self, source: Source, sheet: Sheet) -> Layout:
        header = sheet.table.column_names
        layout = self.recogniser.layout(header, source.role, sheet.format)
        if layout is None:
            raise source.refusal(self.recogniser.explain(header, source.role))
        if source.role not in (None, layout.format.kind):
            raise source.refusal(f"holds {layout.format.kind}, not {source.role}.")
        if layout.format is BLACKLIST:
            _refuse_overlooked_labels(source, sheet, layout)
        return layout

    def read(self, source: Source, sheets: Iterable[Sheet], progress: Progress = silent) -> Iterator[Cells]:
        """Take in a file's sheets, and give the batches that fill up. `flush` gives the rest."""
        numbers: dict[tuple[str, str], int] = {}
        for sheet in sheets:
            progress("Reading files", sheet.share_before)
            name = f"{source.name} [{sheet.part}]" if sheet.part else source.name
            if not sheet.table.num_columns:
                self._register(source, FileReport(name, "no known columns, passed over", "empty"))
                continue
            layout = self.layout(source, sheet)
            key = (name, layout.format.name)
            if key not in numbers:
                numbers[key] = self._register(source, FileReport(*key, layout.format.kind))
            self._hold(sheet, layout, numbers[key])
            if self._waiting_rows >= BATCH_ROWS:
                yield from self.flush()
        if not numbers:
            what = "no rows" if source.container else "not a data file, passed over"
            self._register(source, FileReport(source.name, what, "empty"))

    def flush(self) -> Iterator[Cells]:
        waiting, self._waiting, self._waiting_rows = self._waiting, {}, 0
        for (layout, delimiter, _), tables in waiting.items():
            for batch in pa.concat_tables(tables).combine_chunks().to_batches():
                yield Cells(batch, layout, delimiter, self.context)

    def _register(self, source: Source, file: FileReport) -> int:
        self.context.report.files.append(file)
        self.context.sources.append(source)
        return len(self.context.sources) - 1

    def _hold(self, sheet: Sheet, layout: Layout, number: int) -> None:
        count = len(sheet.table)
        self.context.report.files[number].read += count
        self.is_simulated |= sheet.is_simulated
        columns = [sheet.table.column(index) for index in layout.indices.values()]
        columns += [pa.array(np.full(count, number, np.int32)), pa.array(sheet.rows, pa.int64())]
        table = pa.Table.from_arrays(columns, [*layout.indices, "source", "row"])
        self._waiting.setdefault((layout, sheet.delimiter, table.schema), []).append(table)
        self._waiting_rows += count


def _refuse_overlooked_labels(source: Source, sheet: Sheet, layout: Layout) -> None:
    """Read as a blacklist, a table with a column of yes and no would accuse its normal accounts."""
    for index in layout.other_columns:
        values = {
            str(value).strip().lower()
            for value in sheet.table.column(index)[:1000].to_pylist()
            if value != ""
        }
        if values - {"none"} and values <= _YES_AND_NO:
            name = layout.header[index]
            raise source.refusal(
                f"column {name!r} may hold the labels. Use --column label={name}, or delete it."
            )
