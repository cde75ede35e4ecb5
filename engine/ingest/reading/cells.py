"""Rows of one layout, by field, that remember which file and row each came from."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.errors import LedgerhoundError
from engine.ingest.formats.layout import Layout
from engine.ingest.limits import MAX_FIELD_CHARACTERS, MAX_NAME_CHARACTERS
from engine.ingest.names import normalise_accounts
from engine.ingest.options import Options
from engine.ingest.reading.sources import Source
from engine.ingest.report import Report
from engine.store import bytes_of, may_hold, unguard_formulas

Mask = NDArray[np.bool_]

_NULLS = pa.array(["", "<nil>", "\\N", "#N/A"])
_TRIED_ROWS = 1000
# An invisible character is how an imitation differs from the token that it copies.
_KEPT_AS_WRITTEN = ("asset", "memo", "verdict_reason", "name")
ROUNDED = r"^\d([.,]\d+)?e\+\d+$"
ROUNDED_CAUSE = (
    "has been rounded by a spreadsheet. Use the original file, or open it with this column as text"
)


@dataclass
class Context:
    """What the files of one ingest share. A row's `source` is its place in `report.files` and `sources`."""

    options: Options
    report: Report = field(default_factory=Report)
    sources: list[Source] = field(default_factory=list)
    # For a question such as "is the day first?": the sources that have shown no, and those that showed yes.
    evidence: dict[str, tuple[set[int], set[int]]] = field(
        default_factory=lambda: defaultdict(lambda: (set(), set()))
    )
    failures: list[pa.Table] = field(default_factory=list)  # as in `Provenance`
    joins: Counter[int] = field(default_factory=Counter)  # by source: repeats of its header so far


def matches(texts: pa.Array, pattern: str) -> Mask:
    if texts.null_count == 0:
        return as_mask(pc.match_substring_regex(texts, pattern, ignore_case=True))
    found = ~is_null(texts)  # Arrow would search the nulls too.
    found[found] = matches(texts.drop_null(), pattern)
    return found


def as_mask(condition: pa.Array | pa.ChunkedArray) -> Mask:
    if not pc.any(condition).as_py():  # as nearly every test for a fault finds
        return np.zeros(len(condition), bool)
    return condition.fill_null(False).to_numpy(zero_copy_only=False)


def cast_if_all_fit(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Arrow words an error for each cell that does not fit, which is slow, so a few are tried first."""
    try:
        values[:_TRIED_ROWS].cast(kind)
        return values.cast(kind)
    except pa.ArrowException:
        return None


def is_null(values: pa.Array) -> Mask:
    return as_mask(values.is_null())


@dataclass
class Cells:
    """`table` has a column for each field that the layout found, then `source`, `row` and perhaps `part`."""

    table: pa.RecordBatch
    layout: Layout
    delimiter: str | None
    context: Context

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, name: str) -> bool:
        return name in self.table.column_names or name in self.layout.constants

    @property
    def options(self) -> Options:
        return self.context.options

    @property
    def sources(self) -> NDArray[np.int32]:
        return self.table["source"].to_numpy()

    def raw(self, name: str) -> pa.Array:
        """A field as the file typed it; the format's constant or nulls where the file lacks it."""
        if name in self.table.column_names:
            return self.table[name]
        constant = self.layout.constants.get(name)
        return pa.nulls(len(self), pa.string()) if constant is None else pa.repeat(constant, len(self))

    def put(self, name: str, values: pa.Array) -> None:
        others = self.table.drop_columns([name] if name in self.table.column_names else [])
        self.table = others.append_column(name, values)

    def text(self, name: str, *, trim: bool = True) -> pa.Array:
        """A field as text, null where empty."""
        values = self.raw(name)
        if name not in self.table.column_names:
            return values
        try:
            texts = values.cast(pa.string())
        except pa.ArrowException as error:
            raise self.refusal(0, f"{self.column(name)} holds {values.type}, which is not text.") from error
        content = bytes_of(texts)
        is_ascii = content.max(initial=0) < 128
        if not is_ascii and name not in _KEPT_AS_WRITTEN:
            texts = pc.replace_substring_regex(texts, r"\p{Cf}", "")
        if trim and not (is_ascii and content.min(initial=127) > ord(" ")):
            texts = pc.utf8_trim_whitespace(texts)
        lengths = pc.binary_length(texts)
        shortest, longest = (bound.as_py() or 0 for bound in pc.min_max(lengths).values())
        if longest > MAX_FIELD_CHARACTERS:
            too_long = as_mask(pc.greater(pc.utf8_length(texts), MAX_FIELD_CHARACTERS))
            self.refuse(too_long, name, f"is longer than the limit of {MAX_FIELD_CHARACTERS:,} characters")
        if self.delimiter and may_hold(texts, "'"):
            texts = unguard_formulas(texts)
        may_be_null = shortest == 0 or (shortest <= len("<nil>") and may_hold(texts, *_NULLS.to_pylist()[1:]))
        if may_be_null and pc.any(empty := pc.is_in(texts, _NULLS)).as_py():
            return pc.if_else(empty, None, texts)
        return texts

    def account(self, name: str, *, required: bool = True) -> pa.Array:
        accounts = normalise_accounts(self.text(name))
        if required:
            self.require(accounts, name)
        if may_hold(accounts, "+", "...", "\u2026", ",", ";", " "):
            self.refuse(matches(accounts, ROUNDED), name, ROUNDED_CAUSE)
            shortened = r"^(0x[0-9a-f]+|(?-i:T)\w{3,})(\.\.\.|\x{2026})\w*$"
            self.refuse(matches(accounts, shortened), name, "is shortened, and could be many accounts")
            self.refuse(matches(accounts, r"^\w{26,}[,; ]+\w{26,}"), name, "lists several accounts")
        too_long = as_mask(pc.greater(pc.binary_length(accounts), MAX_NAME_CHARACTERS))
        self.refuse(too_long, name, f"is longer than the limit of {MAX_NAME_CHARACTERS} for an account")
        return accounts

    def skip(self, unwanted: Mask, reason: str) -> None:
        if unwanted.any():
            for source, count in zip(*np.unique(self.sources[unwanted], return_counts=True), strict=True):
                self.context.report.files[source].skipped[reason] += int(count)
            self.table = self.table.filter(~unwanted)

    def skip_as_format_says(self) -> None:
        for rule in self.layout.format.skips:
            if rule.field in self:
                texts = self.text(rule.field).fill_null("")
                is_excepted = matches(texts, rule.unless) if rule.unless else False
                self.skip(matches(texts, rule.pattern) & ~np.array(is_excepted), rule.reason)

    def settle(self, question: str, shows_no: Mask, shows_yes: Mask) -> tuple[Mask, Mask]:
        """For each row: whether its file, so far, has answered only no; and whether only yes."""
        answers = []
        for seen, shows in zip(self.context.evidence[question], (shows_no, shows_yes), strict=True):
            seen.update(np.unique(self.sources[shows]).tolist())
            answers.append(np.isin(self.sources, list(seen)))
        return answers[0] & ~answers[1], answers[1] & ~answers[0]

    def column(self, name: str) -> str:
        return self.layout.mapping.get(name, name)

    def require(self, values: pa.Array, name: str) -> None:
        if values.null_count:
            raise self.refusal(int(is_null(values).argmax()), f"{self.column(name)} is empty.")

    def refuse(self, bad: Mask, name: str, cause: str) -> None:
        """Refuse the file of the first bad row, if there is one."""
        if bad.any():
            index = int(bad.argmax())
            value = str(self.raw(name)[index])
            raise self.refusal(index, f"{self.column(name)} {value[:80]!r} {cause}.")

    def refusal(self, index: int, cause: str) -> LedgerhoundError:
        file = self.context.report.files[self.sources[index]]
        return LedgerhoundError(f"{file.name}, row {self.table['row'][index]}: {cause}")
