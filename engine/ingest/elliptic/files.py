"""Telling the files apart by their first line, and reading them."""

import csv
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from engine.errors import LedgerhoundError
from engine.ingest.formats.layout import fold
from engine.ingest.limits import MAX_NAME_CHARACTERS, MAX_ROW_MB, MB
from engine.ingest.names import normalise_accounts
from engine.ingest.reading.cells import Mask, as_mask, is_null
from engine.ingest.reading.sources import Source

LOCAL_FEATURES, AGGREGATE_FEATURES = 93, 72
MAX_STEP = 1000
UNUSED = "unused"

_KINDS: dict[tuple[str, ...], str] = {
    ("txid1", "txid2"): "edges",
    ("txid", "class"): "classes",
    # Steps without features, and Elliptic++'s wallets.
    ("txid", "timestep"): UNUSED,
    ("address", "class"): UNUSED,
    ("inputaddress", "outputaddress"): UNUSED,
    ("inputaddress", "txid"): UNUSED,
    ("txid", "outputaddress"): UNUSED,
}
_WIDE_KINDS: dict[tuple[str, ...], str] = {("txid", "timestep"): "features", ("address", "timestep"): UNUSED}
_LABELS = {"1": 1, "2": 0, "3": None, "unknown": None}
_NUMBERS = re.compile(r"\d+,\d+(,[-+.\deE]*)+")
_FIRST_LINE_BYTES = 1 << 16


@dataclass(frozen=True)
class GraphFile:
    source: Source
    kind: str  # features, edges, classes or UNUSED
    columns: list[str]
    has_header: bool = True

    @property
    def format(self) -> str:
        return (
            "not part of the transaction graph, passed over"
            if self.kind == UNUSED
            else f"Elliptic {self.kind}"
        )

    def read(self, rows: int | None = None) -> pa.Table:
        """Checked rows: all, or about the first `rows`.

        Features come as account, step and a column for each; edges as sender and receiver; and classes as
        account and label.
        """
        table = self._parse(rows)
        accounts = self._accounts(table, 0)
        if self.kind == "edges":
            return pa.table({"sender": accounts, "receiver": self._accounts(table, 1)})
        if self.kind == "classes":
            places = pc.index_in(pc.utf8_lower(pc.utf8_trim_whitespace(table[1])), pa.array(_LABELS))
            self.refuse(is_null(places), "the class is not 1 (illicit), 2 (licit), 3 or unknown.")
            return pa.table(
                {"account": accounts, "label": pa.array(_LABELS.values(), pa.int8()).take(places)}
            )
        steps = table[1].to_numpy()
        self.refuse(
            ~np.isin(steps, np.arange(1, MAX_STEP + 1)),
            f"the step is not a whole number from 1 to {MAX_STEP}.",
        )
        for name, column in zip(self.columns[2:], table.columns[2:], strict=True):
            self.refuse(np.isinf(column.to_numpy()), f"{name} is too large.")
        return pa.table(
            [accounts, steps.astype(np.int16), *table.columns[2:]], ["account", "step", *self.columns[2:]]
        )

    def refuse(self, bad: Mask, cause: str) -> None:
        if bad.any():
            raise self.source.refusal(cause, int(bad.argmax()) + 1 + self.has_header)

    def _accounts(self, table: pa.Table, column: int) -> pa.Array:
        names = normalise_accounts(pc.utf8_trim_whitespace(table[column].combine_chunks()))
        self.refuse(as_mask(pc.equal(names, "")), "a transaction id is empty.")
        self.refuse(
            as_mask(pc.greater(pc.binary_length(names), MAX_NAME_CHARACTERS)),
            f"a transaction id is longer than the limit of {MAX_NAME_CHARACTERS}.",
        )
        return names

    def _parse(self, rows: int | None) -> pa.Table:
        names = [str(number) for number in range(len(self.columns))]
        rest = pa.float32() if self.kind == "features" else pa.string()
        settings = {
            # On one thread, Arrow can say in which row it failed.
            "read_options": arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=int(self.has_header),
                use_threads=False,
                block_size=MAX_ROW_MB * MB,
            ),
            "convert_options": arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, rest) | {names[0]: pa.string()}
            ),
        }
        with self.source.reading(), self.source.open() as stream:
            try:
                if rows is None:
                    return arrow_csv.read_csv(stream, **settings)
                with arrow_csv.open_csv(stream, **settings) as reader:
                    return pa.Table.from_batches(islice(reader, 1), reader.schema)[:rows]
            except pa.ArrowInvalid as error:
                raise self._explained(error) from error

    def _explained(self, error: pa.ArrowInvalid) -> LedgerhoundError:
        if found := re.search(r"column #(\d+): Row #(\d+): .*invalid value (.{,80})", str(error)):
            return self.source.refusal(
                f"{self.columns[int(found[1])]} {found[3]} is not a number.", int(found[2])
            )
        if found := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", str(error)):
            return self.source.refusal(f"{found[3]} fields instead of {found[2]}.", int(found[1]))
        return self.source.refusal(f"cannot be read: {str(error)[:300]}")


def separate(sources: list[Source]) -> tuple[list[GraphFile], list[Source]]:
    """The files of a transaction graph, and all others."""
    files = [_recognise(source) for source in sources]
    if all(file is None or file.kind == UNUSED for file in files):
        return [], sources
    return list(filter(None, files)), [
        source for source, file in zip(sources, files, strict=True) if not file
    ]


def _recognise(source: Source) -> GraphFile | None:
    if source.container != "text":
        return None
    with source.reading(), source.open() as stream:
        lines = stream.readline(_FIRST_LINE_BYTES).decode("utf-8-sig", "replace").splitlines()
    line = lines[0].strip() if lines else ""
    cells = next(csv.reader([line]), [])
    if _NUMBERS.fullmatch(line):
        count = len(cells) - 2
        if count == LOCAL_FEATURES + AGGREGATE_FEATURES or "features" in PurePath(source.name).name.lower():
            return GraphFile(source, "features", ["txId", "step", *_feature_names(count)], has_header=False)
    kind = (_KINDS if len(cells) == 2 else _WIDE_KINDS).get(tuple(map(fold, cells[:2])))
    return GraphFile(source, kind, [cell.strip() for cell in cells]) if kind else None


def _feature_names(count: int) -> list[str]:
    """Elliptic does not say what its features measure. Elliptic++ numbers them like this."""
    if count != LOCAL_FEATURES + AGGREGATE_FEATURES:
        return [f"Feature_{number + 1}" for number in range(count)]
    groups = {"Local": LOCAL_FEATURES, "Aggregate": AGGREGATE_FEATURES}
    return [f"{group}_feature_{number + 1}" for group, size in groups.items() for number in range(size)]
