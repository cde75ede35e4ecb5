"""The workspace's record of the files that it was made from.

A reading is the rows of one format in one file. Every stored row carries the number of its reading.
"""

import hashlib
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine import __version__
from engine.ingest.formats.plain import PLAIN
from engine.ingest.options import Options
from engine.ingest.reading.sources import Source
from engine.ingest.report import FileReport, Report, base_name
from engine.ingest.side_tables import is_in, put_frame, stored_frame
from engine.store import AS_READ, UNRECORDED, Change, Provenance, Workspace, WorkspaceLike, sha256_of

Entry = dict[str, Any]
"""A row of the log, with None for null."""

LARGE_BYTES = 32 << 20
_DECIDE_A_READING = ("path", "part", "sha256", "options", "version")
_DEFAULTS = Options()
_NEVER_MENDED = ("features", "edges", "empty")


def ingest_log(workspace: WorkspaceLike) -> pd.DataFrame:
    """The files that the workspace holds, newest ingest first. A workbook has a row for each sheet."""
    return Workspace.open(workspace).ledger().table("ingest_log").to_pandas()


def numbers_of(entry: Entry) -> range:
    """The readings that a row of the log stands for. Format 1's rows have none."""
    return range(entry["reading"], entry["reading"] + entry["readings"]) if entry["reading"] else range(0)


class Readings:
    """What one change does to the log: the readings that it adds, and those that it takes back."""

    def __init__(self, change: Change, report: Report) -> None:
        self.change = change
        self.report = report
        self.log: list[Entry] = change.ledger.table("ingest_log").to_pylist()
        self.numbers: list[int] = []  # for each of the report's files
        self.withdrawn: set[int] = set()
        self.unrecorded: dict[int, list[Entry]] = {}  # by `source`: what format 1 logged of the same file
        self._added: list[tuple[Entry, list[FileReport]]] = []
        self._of_format_1 = [entry for entry in self.log if entry["reading"] is None]
        self._is_news = False
        self._uploads = f"{change.folder.parent / 'uploads'}{os.sep}"
        # Later than every other, even if the clock has been put back.
        times = (entry["at"] + timedelta(milliseconds=1) for entry in self.log if entry["at"])
        self._now = max([datetime.now(UTC), *times])
        hasher = ThreadPoolExecutor(1)
        self._hashing = cache(lambda path: hasher.submit(sha256_of, path))

    def take_in(self, files: list[tuple[Source, Options]]) -> Provenance:
        """Number the report's files that have no number yet. Each replaces an earlier reading of itself."""
        replaced: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.log:
            replaced.setdefault((entry["sha256"], entry["part"]), []).append(entry)
        gone: list[Entry] = []
        for number in range(len(self.numbers), len(self.report.files)):
            file = self.report.files[number]
            if file.kind == "empty":
                self.numbers.append(UNRECORDED)
                continue
            entry = self._entry(file, *files[number])
            earlier = [
                old for old in replaced.get((entry["sha256"], entry["part"]), []) if _replaces(entry, old)
            ]
            # Keeping the number means that a file which reads as it did rewrites nothing.
            same = next((old for old in reversed(earlier) if old["reading"] not in self.numbers), None)
            entry["reading"] = same["reading"] if same else self.change.new_readings(1)[0]
            entry["added"] = same["added"] if same else 0
            self._is_news |= not same or any(entry[name] != same[name] for name in _DECIDE_A_READING)
            if any(old["options"] != entry["options"] for old in earlier):
                self.report.note(
                    f"{entry['file']} was read before with other options. This reading replaces that."
                )
            self.numbers.append(entry["reading"])
            self._added.append((entry, [file]))
            gone += earlier
            self._find_unrecorded(number, entry)
        self._note_changed_files()
        self.forget([*gone, *(old for entries in self.unrecorded.values() for old in entries)])
        with_legs = [old for old in gone if old["kind"] in ("transfers", "edges")]
        return Provenance(self.numbers, [number for old in with_legs for number in numbers_of(old)])

    def unchanged(self, source: Source, options: Options) -> FileReport | None:
        """The report on a large table that needs no reading, since it would be read exactly as it was."""
        if source.size < LARGE_BYTES or source.role:
            return None
        self._hashing(path := source.path.resolve())  # A new file is read meanwhile.
        if not any(old["path"] == str(path) for old in self.log):
            return None
        file = FileReport(source.name, PLAIN.name, PLAIN.kind)
        entry = self._entry(file, source, options)
        same = [old for old in self.log if all(old[name] == entry[name] for name in _DECIDE_A_READING)]
        if len(same) != 1 or same[0]["format"] != PLAIN.name:
            return None
        return replace(file, read=same[0]["read"], skipped=+Counter({"as before": same[0]["skipped"]}))

    def take_in_fetched(self, files: list[tuple[Source, Options]], origin: str) -> Provenance:
        """Number the pages of one fetch, which are one row of the log and replace nothing."""
        self.numbers = list(self.change.new_readings(len(files)))
        if pages := [file for file in self.report.files if file.kind != "empty"]:
            each = "".join(sha256_of(source.path) for source, _ in files)
            entry = self._entry(pages[0], *files[0]) | {
                **{"file": origin, "format": "fetched pages", "path": None, "part": origin, "added": 0},
                **{"reading": self.numbers[0], "readings": len(files)},
                "sha256": hashlib.sha256(each.encode()).hexdigest(),
                "size": sum(source.size for source, _ in files),
            }
            self._added.append((entry, pages))
            self._is_news = True
        return Provenance(self.numbers)

    def forget(self, entries: list[Entry]) -> None:
        gone = set(map(id, entries))
        self.log = [entry for entry in self.log if id(entry) not in gone]
        self.withdrawn.update(number for entry in entries for number in numbers_of(entry))

    def of_kind(self, kind: str) -> list[int]:
        return [number for entry in self._entries() if entry["kind"] == kind for number in numbers_of(entry)]

    def restate(
        self, name: str, rows: pd.DataFrame | None, identity: list[str], also: pd.DataFrame | None = None
    ) -> pd.DataFrame | None:
        """Every file's rows of a side table, with `rows` and without what is taken back; None if none is.

        `rows` has `file`, the place in the report. The result is in order of `turn`, the time of each
        row's ingest. A row of format 1 goes if a file that is read again has its `identity` in `rows`, or in
        `also` if that is given.
        """
        if rows is None and not self.withdrawn:
            return None
        stored = self.stored(name)
        is_gone = stored.reading.isin(self.withdrawn).to_numpy()
        if rows is None and not is_gone.any():
            return None
        if rows is not None:
            again = (rows if also is None else also).loc[lambda each: each.file.isin(self.unrecorded)]
            if len(again):
                is_gone = is_gone | (
                    is_in(stored, again, identity) & (stored.reading == UNRECORDED).to_numpy()
                )
            rows = rows.assign(reading=np.array(self.numbers)[rows.file.to_numpy(int)])
        both = pd.concat([stored[~is_gone], rows], ignore_index=True).sort_values("reading", kind="stable")
        put_frame(self.change, AS_READ[name], both)
        return both.assign(turn=self._turns(both.reading)).sort_values("turn", kind="stable")

    def stored(self, name: str) -> pd.DataFrame:
        """Every file's rows of a side table. Format 1 kept only those that held."""
        if AS_READ[name] in self.change.manifest.tables:
            return stored_frame(self.change, AS_READ[name])
        return stored_frame(self.change, name).assign(reading=UNRECORDED)

    def write_log(self, has_changed: bool, is_simulated: bool = False) -> None:
        """Reading a file again as it was read before leaves no trace."""
        if not (has_changed or self._is_news):
            return
        added = []
        for entry, files in self._added:
            total = FileReport.total(files)
            # A file that is read again keeps the credit for what it first brought.
            count = min(total.added + entry["added"], total.added + total.duplicate)
            counts = {"read": total.read, "added": count, "duplicate": total.added + total.duplicate - count}
            skipped = {"skipped": total.skipped.total(), "reasons": total.reasons}
            added.append(entry | counts | skipped | {"simulated": is_simulated})
        put_frame(self.change, "ingest_log", pd.DataFrame([*added, *self.log], dtype=object))

    def _entries(self) -> list[Entry]:
        return [*self.log, *(entry for entry, _ in self._added)]

    def _turns(self, readings: pd.Series) -> pd.Series:
        turns = {number: entry["at"].timestamp() for entry in self._entries() for number in numbers_of(entry)}
        return readings.map(turns).astype(float).fillna(0)

    def _entry(self, file: FileReport, source: Source, options: Options) -> Entry:
        path = source.path.resolve()
        # An upload waits in the workspace under a folder of its own, and is deleted afterwards.
        is_upload = str(path).startswith(self._uploads)
        chosen = {name: value for name, value in vars(options).items() if value != getattr(_DEFAULTS, name)}
        return {
            "at": self._now,
            "file": file.name.removeprefix(str(source.path.parent))[1:] if is_upload else file.name,
            **{"format": file.format, "kind": file.kind, "read": file.read, "readings": 1},
            "path": None if is_upload else str(path),
            "part": json.dumps([source.member, source.asset, file.kind == "complete"]),
            "sha256": self._hashing(path).result(),
            "size": path.stat().st_size,
            "version": __version__,
            "options": json.dumps(
                chosen | ({"role": source.role} if source.role else {}), sort_keys=True, default=dict
            ),
        }

    def _find_unrecorded(self, source: int, entry: Entry) -> None:
        """Format 1 logged only a file's name and its number of rows, which for labels counted comments."""
        found = [
            old
            for old in self._of_format_1
            if old["kind"] == entry["kind"] not in _NEVER_MENDED
            and (old["read"] == entry["read"] or old["kind"] == "labels")
            and base_name(old["file"]) == base_name(entry["file"])
        ]
        if found:
            self.unrecorded[source] = found

    def _note_changed_files(self) -> None:
        now = {entry["path"]: entry["sha256"] for entry, _ in self._added if entry["path"]}
        for old in self.log:
            if now.get(old["path"], old["sha256"]) != old["sha256"]:
                self.report.note(
                    f"{old['file']} has changed since it was last read, and what it held then is kept. "
                    "If that was wrong, remove the file from the workspace and add it again."
                )


def _replaces(new: Entry, old: Entry) -> bool:
    """Of two readings of the same content. A copy that is read in the same way stands beside its original."""
    if old["path"] is None:
        return new["options"] != old["options"] or base_name(new["file"]) == base_name(old["file"])
    return new["options"] != old["options"] or new["path"] == old["path"] or not Path(old["path"]).exists()
