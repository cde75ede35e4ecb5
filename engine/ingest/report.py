"""What an ingest did with every row that it read."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePath

import pandas as pd

LISTED_FILES = 20
LISTED_ACCOUNTS = 5


@dataclass
class FileReport:
    """The rows of one format in one file. `read` is the sum of added, duplicate and skipped."""

    name: str
    format: str
    kind: str  # that of its format; complete; features, edges or classes, of a graph; or empty
    read: int = 0
    added: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason

    @classmethod
    def total(cls, files: list["FileReport"]) -> "FileReport":
        """Of files of one format."""
        return cls(
            files[0].name if len(files) == 1 else f"{len(files):,} files",
            files[0].format,
            files[0].kind,
            read=sum(file.read for file in files),
            added=sum(file.added for file in files),
            skipped=sum((file.skipped for file in files), Counter()),
        )

    @property
    def duplicate(self) -> int:
        return self.read - self.added - self.skipped.total()

    @property
    def reasons(self) -> str:
        return ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.most_common())

    def __str__(self) -> str:
        if self.kind == "empty":
            return f"{self.name}: {self.format}"
        counts = f"{self.read:,} read, {self.added:,} added, {self.duplicate:,} duplicate"
        skipped = f", {self.skipped.total():,} skipped ({self.reasons})" if self.skipped else ""
        return f"{self.name}: {self.format}; {counts}{skipped}"


@dataclass
class Report:
    """`added`, `duplicate` and `skipped` count rows of transfers."""

    files: list[FileReport] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)  # accounts labelled both fraud and normal
    unmatched: list[str] = field(default_factory=list)  # labelled accounts that have no transfer
    notes: list[str] = field(default_factory=list)

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files if file.kind == "transfers")

    @property
    def duplicate(self) -> int:
        return sum(file.duplicate for file in self.files if file.kind == "transfers")

    @property
    def skipped(self) -> int:
        return sum(file.skipped.total() for file in self.files if file.kind == "transfers")

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def frame(self) -> pd.DataFrame:
        """One row a file."""
        columns = ["file", "format", "kind", "read", "added", "duplicate", "skipped", "reasons"]
        rows = [
            (f.name, f.format, f.kind, f.read, f.added, f.duplicate, f.skipped.total(), f.reasons)
            for f in self.files
        ]
        return pd.DataFrame(rows, columns=columns)

    def lines(self) -> list[str]:
        """The report in words. Many files are summed up by format."""
        files = self.files if len(self.files) <= LISTED_FILES else self._by_format()
        lines = [str(file) for file in files]
        if any(file.kind == "transfers" for file in self.files):
            lines.append(
                f"Transfers: {self.added:,} added, {self.duplicate:,} duplicate, {self.skipped:,} skipped."
            )
        if self.conflicts:
            lines.append(f"Conflicting labels, both fraud and normal: {some(self.conflicts)}.")
        if self.unmatched:
            lines.append(f"Labels that match no account, kept for later transfers: {some(self.unmatched)}.")
        return lines + self.notes

    def _by_format(self) -> list[FileReport]:
        groups: dict[tuple[str, str], list[FileReport]] = {}
        for file in self.files:
            groups.setdefault((file.format, file.kind), []).append(file)
        return [FileReport.total(files) for files in groups.values()]


def some(accounts: list[str]) -> str:
    more = ", ..." if len(accounts) > LISTED_ACCOUNTS else ""
    return f"{len(accounts):,} ({', '.join(accounts[:LISTED_ACCOUNTS])}{more})"


def first_few(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def base_name(file: str) -> str:
    """Of a file as a report names it, on any system."""
    return PurePath(file.replace("\\", "/")).name


def without_sheet(file: str) -> str:
    return file.split(" [")[0]


def title_of(file: str) -> str:
    """The name of a workbook's sheet, or else of the file without its endings."""
    return re.sub(r".*\[|\]$|\..*", "", base_name(file))
