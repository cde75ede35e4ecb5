"""Looking after a workspace while it is in use: checking it, backing it up and pruning old runs."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from safetensors import SafetensorError, safe_open

from engine.errors import LedgerhoundError
from engine.progress import Progress, silent, within
from engine.store.casebook import CASEBOOK_NAME
from engine.store.checksums import LISTING_NAME, reading, recorded_checksum, verify
from engine.store.files import read_table
from engine.store.leftovers import sweep
from engine.store.manifest import Manifest, write_manifest
from engine.store.records import flush
from engine.store.runs import listed_files
from engine.store.workspace import EXPERIMENTS_FOLDER, WRITER_WAIT_SECONDS, Workspace, WorkspaceLike

_IN_EVERY_RUN = ("scores.arrow", "summary.json")


def check(workspace: WorkspaceLike, progress: Progress = silent) -> list[str]:
    """Read every file in full, and return a sentence for each that is damaged or missing."""
    workspace = Workspace.open(workspace)
    problems = []
    with workspace.lock("maintenance", WRITER_WAIT_SECONDS):
        paths = _published_files(workspace.root, workspace.manifest)
        paths += workspace.root.glob(CASEBOOK_NAME)
        for number, path in enumerate(paths):
            progress("Checking files", number / len(paths))
            try:
                _check_file(path)
            except LedgerhoundError as error:
                problems.append(str(error))
    return list(dict.fromkeys(problems))


def backup(workspace: WorkspaceLike, destination: Path | str, progress: Progress = silent) -> Workspace:
    """Copy the workspace as it is now to a new folder, and check the copy. Nobody has to stop working.

    A damaged file is named in an error, after everything else has been saved.
    """
    workspace, destination = Workspace.open(workspace), Path(destination).resolve()
    if destination.is_relative_to(workspace.root):
        raise LedgerhoundError(f"{destination} is inside the workspace. Name a folder outside it.")
    if destination.is_file() or any(destination.glob("*")):
        raise LedgerhoundError(f"{destination} already exists. Name a new folder for each backup.")
    draft = destination.with_name(f".{destination.name}.unfinished-backup")
    with workspace.lock("maintenance", WRITER_WAIT_SECONDS):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            _copy(workspace, draft, within(progress, 0, 0.6))
            with suppress(FileNotFoundError):
                destination.rmdir()
            draft.rename(destination)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    if problems := check(destination, within(progress, 0.6, 1)):
        raise LedgerhoundError("\n".join([f"The backup is in {destination}, but is not whole.", *problems]))
    return Workspace.open(destination)


def prune(workspace: WorkspaceLike, keep: int = 3) -> list[str]:
    """Delete all but the newest `keep` runs, and return their ids. The newest trained models always stay."""
    if keep < 1:
        raise LedgerhoundError("Keep at least one run: the newest is the ranking that the dashboard shows.")
    workspace = Workspace.open(workspace)
    with workspace.lock("run", 0), workspace.lock("maintenance", WRITER_WAIT_SECONDS):
        runs = workspace.runs()
        trained = []
        for run in runs:
            with suppress(LedgerhoundError):
                trained += [run] if run.summary.get("kind") == "train" else []
        kept = [run.id for run in runs if run in runs[-keep:] + trained[-1:]]
        with workspace.change() as change:
            # Publishing puts back the replaced files that a reader may still need, and drops the rest.
            listed = [run_id for run_id in change.manifest.listed_runs if run_id in kept]
            change.update(runs=kept, listed_runs=listed, retired={})
        sweep(workspace.root / "runs", kept)
    return [run.id for run in runs if run.id not in kept]


def _published_files(root: Path, manifest: Manifest) -> list[Path]:
    paths = {root / "data" / name for name in manifest.files()}
    paths |= {root / "runs" / run_id / LISTING_NAME for run_id in manifest.listed_runs}
    paths |= {*root.glob(f"{EXPERIMENTS_FOLDER}/[!.]*.json")}
    for run_id in manifest.runs:
        folder = root / "runs" / run_id
        paths |= {folder / name for name in _IN_EVERY_RUN}
        paths |= {path for path in folder.rglob("[!.]*") if path.is_file()}
        with suppress(LedgerhoundError):  # A damaged list is named when it is checked.
            paths |= {*listed_files(folder)}
    for path in paths:
        if ".." in path.parts or not path.is_relative_to(root):
            raise LedgerhoundError(f"{root} is damaged: it lists {path}, outside the workspace.")
    return sorted(paths)


def _check_file(path: Path) -> None:
    with reading(path):
        if recorded_checksum(path):
            verify(path, whole=True)
            return
        # Without a checksum, the file must at least be readable.
        match path.suffix:
            case ".parquet":
                file = pq.ParquetFile(path, page_checksum_verification=True)
                for group in range(file.num_row_groups):
                    file.read_row_group(group)
            case ".arrow":
                read_table(path).validate(full=True)
            case ".npy":
                np.load(path, mmap_mode="r")
            case ".json":
                json.loads(path.read_bytes())
            case ".safetensors":
                try:
                    safe_open(path, "numpy")
                except SafetensorError as error:
                    raise ValueError(error) from error
            case ".sqlite":
                with _casebook(path) as db:
                    if (outcome := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                        raise ValueError(" ".join(outcome.split()))


def _copy(workspace: Workspace, target: Path, progress: Progress) -> None:
    # The files of one manifest never change, and outlive it by hours, so no writer need be kept out.
    manifest = replace(workspace.manifest, retired={})
    (target / "data").mkdir(parents=True)
    for casebook in workspace.root.glob(CASEBOOK_NAME):
        _copy_casebook(casebook, target / CASEBOOK_NAME)
    paths = [path for path in _published_files(workspace.root, manifest) if path.exists()]
    for number, path in enumerate(paths):
        progress("Copying files", number / len(paths))
        copy = target / path.relative_to(workspace.root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        flush(shutil.copyfile(path, copy))
    write_manifest(target, manifest)


def _copy_casebook(path: Path, copy: Path) -> None:
    try:
        with _casebook(path) as source, _casebook(copy) as target:
            source.backup(target)
    except ValueError as error:
        if getattr(error.__cause__, "sqlite_errorcode", 0) not in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_NOTADB,
        ):
            raise LedgerhoundError(f"{path} could not be copied: {error}") from error
        # What SQLite cannot open may still be recovered from its bytes.
        shutil.copyfile(path, copy)


@contextmanager
def _casebook(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=WRITER_WAIT_SECONDS)) as db:
            yield db
    except sqlite3.DatabaseError as error:
        raise ValueError(error) from error
