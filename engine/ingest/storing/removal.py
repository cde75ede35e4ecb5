"""Taking back what a file added, which leaves what the other files alone would have given."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from engine.errors import LedgerhoundError
from engine.ingest.elliptic.storing import put_nodes_as_accounts
from engine.ingest.report import LISTED_FILES, Report, base_name, without_sheet
from engine.ingest.storing.coverage import store_coverage
from engine.ingest.storing.pins import follow_pins
from engine.ingest.storing.readings import Entry, Readings
from engine.ingest.storing.settling import settle_tables
from engine.ingest.storing.unrecorded_files import release_unrecorded
from engine.ingest.valuation import value_nfts
from engine.progress import Progress, silent
from engine.store import Ledger, Provenance, Workspace, WorkspaceLike, sha256_of
from engine.wording import counted

File = Path | str | int
_COUNTED = {"labels": "label", "tags": "tag", "prices": "price", "offers": "offer"}


@dataclass(frozen=True)
class Removal:
    files: list[str]
    transfers: int  # that no other file shows
    others: dict[str, int]  # how many fewer labels, tags, prices and offers there are
    notes: list[str]

    def lines(self) -> list[str]:
        files = self.files if len(self.files) <= LISTED_FILES else [counted(len(self.files), "file")]
        counts = [counted(self.transfers, "transfer")] * (self.transfers > 0)
        counts += [counted(count, _COUNTED[name]) for name, count in self.others.items() if count > 0]
        gone = f"Taken back: {', '.join(counts)}." if counts else "Other files hold as much as before."
        return [*(f"Removed {file}." for file in files), gone, *self.notes]


def remove(workspace: WorkspaceLike, files: File | Iterable[File], progress: Progress = silent) -> Removal:
    """Take back the transfers, labels, tags and prices that only these files brought. The files stay on disk.

    Each is a path or folder, a name in `ingest_log`, or a number in its `reading` column. Verdicts, names and
    cases are kept.
    """
    workspace, report = Workspace.open(workspace), Report()
    with workspace.change() as change:
        before, readings = change.ledger, Readings(change, report)
        each = files if isinstance(files, Iterable) and not isinstance(files, str) else [files]
        entries = list({id(entry): entry for file in each for entry in _find(readings.log, file)}.values())
        if nodes := next((entry for entry in entries if entry["kind"] == "features"), None):
            raise LedgerhoundError(
                f"{nodes['file']} holds the graph's transactions. Make a new workspace instead."
            )
        readings.forget(entries)
        withdrawn = {*readings.withdrawn, *release_unrecorded(readings, entries)}
        if any(entry["kind"] not in ("labels", "classes", "complete") for entry in entries):
            change.withdraw(Provenance(withdrawn=withdrawn), progress)
        if before.kind.has_given_features:
            put_nodes_as_accounts(change, before.accounts["account"])
        settle_tables(readings, {}, [])
        store_coverage(readings)
        value_nfts(change, before)
        if any(entry["simulated"] for entry in entries) or not change.manifest.counts["transfers"]:
            change.update(simulated=any(entry["simulated"] for entry in readings.log))
        readings.write_log(has_changed=True)
        after = change.ledger
    if change.has_overturned:
        report.note("No file now shows that some transactions failed, so other files' rows of them count.")
    if change.has_dropped_legs:
        follow_pins(workspace, before, report)
        _note_what_may_be_missed(readings, after)
    return Removal(
        list(dict.fromkeys(entry["file"] for entry in entries)),
        before.manifest.counts["transfers"] - after.manifest.counts["transfers"],
        {name: _count(before, name) - _count(after, name) for name in _COUNTED},
        report.notes,
    )


def _find(log: list[Entry], file: File) -> list[Entry]:
    """By the first of these that finds any: its number, its path or folder, its name, its content."""
    if not isinstance(file, Path | str):
        found = [entry for entry in log if entry["reading"] == file]
        # A workbook's sheets go together.
        found = [entry for entry in log if any(_is_same_file(entry, other) for other in found)]
    else:
        path, name = Path(file).expanduser().resolve(), str(file)
        found = (
            [entry for entry in log if _place(entry) and Path(_place(entry)).is_relative_to(path)]
            or [entry for entry in log if entry["file"] == name]
            or (path.is_file() and _with_content(log, path))
            or _named(log, name, path)
        )
    if not found:
        raise LedgerhoundError(f"{file} is not among the files that this workspace has read.")
    return found


def _is_same_file(one: Entry, other: Entry) -> bool:
    return all(one[name] == other[name] for name in ("sha256", "path", "part", "at"))


def _place(entry: Entry) -> str:
    """Where it was read from. Format 1 kept the name as it was typed."""
    return (entry["path"] or "") if entry["reading"] else str(Path(without_sheet(entry["file"])).resolve())


def _with_content(log: list[Entry], path: Path) -> list[Entry]:
    """A file that was uploaded, or has been moved. A copy that is still in its place is another file."""
    sha256 = sha256_of(path)
    return [
        entry
        for entry in log
        if entry["sha256"] == sha256 and not (entry["path"] and Path(entry["path"]).exists())
    ]


def _named(log: list[Entry], name: str, path: Path) -> list[Entry]:
    """A bare name stands for the one file of that name. Format 1 knew files by little else."""
    is_bare = name == path.name and not path.exists()
    found = [
        entry
        for entry in log
        if without_sheet(base_name(entry["file"])) == path.name and (is_bare or not entry["reading"])
    ]
    if len(places := sorted({entry["path"] or without_sheet(entry["file"]) for entry in found})) > 1:
        raise LedgerhoundError(
            f"Several files called {path.name} were read. Name one of: {', '.join(places)}."
        )
    return found


def _note_what_may_be_missed(readings: Readings, ledger: Ledger) -> None:
    if any(not entry["reading"] and entry["kind"] == "transfers" for entry in readings.log):
        readings.report.note(
            "An earlier Ledgerhound read some of the other files. If any overlaps this one, add it again."
        )
    if any(entry["kind"] == "complete" for entry in readings.log):
        readings.report.note("A list still declares histories complete. Remove it too if they no longer are.")
    if ledger.manifest.runs:
        readings.report.note("The ranking was made with these transfers. Score or train again.")


def _count(ledger: Ledger, name: str) -> int:
    table = ledger.table(name)
    # One file prices a coin on each of its chains.
    return len(table["timestamp"].unique()) if name == "prices" else len(table)
