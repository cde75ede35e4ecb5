"""Which format a header belongs to."""

from collections.abc import Sequence

from engine.errors import LedgerhoundError
from engine.ingest.formats.layout import Format, Layout, fold
from engine.ingest.formats.side import BLACKLIST, LABEL_FORMATS, LABELS, LOOKUP_FORMATS, OFFERS, PRICE_FORMATS
from engine.ingest.formats.transfers import PLAIN, TRANSFER_FIELDS, TRANSFER_FORMATS
from engine.ingest.options import Options

_MAPPABLE = (*TRANSFER_FIELDS, "account", "label", "labelled_at", "tag", "category", "usd")
_FORMATS: dict[str | None, Sequence[Format]] = {
    None: (*TRANSFER_FORMATS, OFFERS, *LOOKUP_FORMATS, *LABEL_FORMATS, *PRICE_FORMATS, BLACKLIST),
    "labels": (*LABEL_FORMATS, BLACKLIST),
    "prices": PRICE_FORMATS,
}
_PLAINEST = {None: PLAIN, "labels": LABELS, "prices": PRICE_FORMATS[-1]}


class Recogniser:
    """Remembers its answers, since thousands of files often share a header.

    A `role` is "labels" or "prices" where the user said what a file holds, and otherwise None.
    """

    def __init__(self, options: Options) -> None:
        if unknown := [name for name in options.columns if name not in _MAPPABLE]:
            raise LedgerhoundError(f"--column cannot map {unknown[0]!r}. Fields: {', '.join(_MAPPABLE)}.")
        self._chosen = options.columns
        self._layouts: dict[tuple[tuple[str, ...], str | None, Format | None], Layout | None] = {}

    def layout(self, header: Sequence[str], role: str | None, known: Format | None = None) -> Layout | None:
        """The first format that fits. `known` is the format where a reply's shape has already told it."""
        key = (tuple(header), role, known)
        if key not in self._layouts:
            self._layouts[key] = known.fit(header) if known else self._find(header, role)
        return self._layouts[key]

    def nearest(self, header: Sequence[str], role: str | None) -> Layout:
        """As much of the plain table as the header has."""
        plain = _PLAINEST[role]
        return plain.fit(header, {f: column for f, column in self._chosen.items() if f in plain.columns})

    def explain(self, header: Sequence[str], role: str | None) -> str:
        """Why no format fits, and what to do."""
        missing = self.nearest(header, role).missing or ["label"]
        shown = ", ".join(repr(name[:40]) for name in header[:30])
        advice = f"Name it with --column {missing[0]}=COLUMN."
        if role is None and (len(header) == 1 or not BLACKLIST.fit(header).missing):
            advice += " If the file holds labels, give it with --labels."
        return f"no column for {', '.join(missing)} among {shown}. {advice}"

    def refuse_unused_mapping(self) -> None:
        """A mistyped column would otherwise pass in silence wherever a file can be read without it."""
        seen = {fold(name) for header, _, _ in self._layouts for name in header}
        for name, column in self._chosen.items():
            if column and fold(column) not in seen:
                raise LedgerhoundError(f"No file has the column {column!r}, which --column gives for {name}.")

    def _find(self, header: Sequence[str], role: str | None) -> Layout | None:
        columns = {fold(name) for name in header}
        for plain in (PLAIN, LABELS) if role is None else (_PLAINEST[role],):
            chosen = {name: column for name, column in self._chosen.items() if name in plain.columns}
            if chosen and all(fold(column) in columns for column in chosen.values() if column):
                layout = plain.fit(header, chosen)
                if not layout.missing:
                    return layout
                if plain is LABELS and "account" in chosen:
                    return BLACKLIST.fit(header, chosen)
        first = next((fit for format in _FORMATS[role] if not (fit := format.fit(header)).missing), None)
        return first if first and (role or _is_safe(first)) else None


def _is_safe(layout: Layout) -> bool:
    """Unless the user says so, a table with odd column names is never taken for accusations or prices."""
    if layout.format in (BLACKLIST, LABELS):
        return len(layout.other_columns) <= (layout.format is LABELS)
    if layout.format.kind in ("labels", "prices"):
        return not {"receiver", "amount"} & {*PLAIN.fit(layout.header).indices}
    return True
