"""How a format is described, and how a header is matched against it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Skip:
    """Rows whose `field` matches `pattern`, in any case, are left out for `reason`."""

    field: str
    pattern: str
    reason: str


@dataclass(frozen=True, eq=False)
class Format:
    """`columns` maps each field to patterns for its column's folded name, best first, between spaces.

    A named group in a pattern sets that field for the whole file, as the ETH in `Value_IN(ETH)` does.
    A header fits when it has every field in `needs`, where `a|b` means either.
    """

    name: str
    kind: str
    needs: str
    columns: Mapping[str, str]
    constants: Mapping[str, str] = field(default_factory=dict)
    skips: Sequence[Skip] = ()
    has_thousands_commas: bool = False
    uses_lookups: bool = False  # times, decimals or receipts may lie in other files of the same ingest

    def fit(self, header: Sequence[str], chosen: Mapping[str, str] | None = None) -> "Layout":
        """Find each field's column. `chosen` names columns outright; an empty name leaves a field out."""
        folded = [fold(name) for name in header]
        found = {
            name: list(header).index(column) if column in header else folded.index(fold(column))
            for name, column in (chosen or {}).items()
            if column and fold(column) in folded
        }
        constants = dict(self.constants)
        for name, patterns in self.columns.items():
            matches = (
                (index, match)
                for pattern in patterns.split()
                for index, column in enumerate(folded)
                if index not in found.values() and (match := re.fullmatch(pattern, column))
            )
            if name not in found and (chosen or {}).get(name) != "" and (best := next(matches, None)):
                found[name] = best[0]
                constants |= {key: value.upper() for key, value in best[1].groupdict().items()}
        return Layout(self, tuple(header), found, constants)


@dataclass(frozen=True, eq=False)
class Layout:
    """A format laid over one header."""

    format: Format
    header: tuple[str, ...]
    indices: Mapping[str, int]
    constants: Mapping[str, str]

    @property
    def mapping(self) -> dict[str, str]:
        return {name: self.header[index] for name, index in self.indices.items()}

    @property
    def other_columns(self) -> list[int]:
        """The columns that have a name and no field."""
        return [
            index for index, name in enumerate(self.header) if name and index not in self.indices.values()
        ]

    @property
    def missing(self) -> list[str]:
        choices = (need.split("|") for need in self.format.needs.split())
        return [names[0] for names in choices if not any(name in self.indices for name in names)]


def fold(column: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", column.casefold())
