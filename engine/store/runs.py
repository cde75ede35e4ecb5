"""A run: the immutable result of one training or scoring."""

import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from engine.errors import LedgerhoundError
from engine.store.files import read_table, reading, write_table
from engine.store.keys import Keys, find, keys_of
from engine.store.manifest import flush
from engine.store.workspace import Workspace

SCORES = pa.schema(
    {
        "key": pa.int64(),
        "account": pa.string(),
        "rank": pa.int64(),  # from 1
        "score": pa.float64(),
        "flagged": pa.bool_(),
        "label": pa.int8(),  # as it was at training; null if unlabelled
        "contrastive_score": pa.float32(),
        "temporal_score": pa.float32(),
        "anomaly_score": pa.float32(),
        "trees_score": pa.float32(),
        "coverage": pa.float32(),  # 0-1: how likely it is that the account's own history was collected
        "thin": pa.bool_(),  # too little evidence to flag, whatever the score
        "reasons": pa.string(),  # joined by REASON_SEPARATOR, strongest first; null below the top accounts
    }
)
"""One row an account, sorted by key."""

REASON_SEPARATOR = "; "


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Includes `created` (ISO, UTC), `data_hash`, `settings`, `threshold` and `notes` for the analyst."""
        return self.document("summary")

    @cached_property
    def scores(self) -> pa.Table:
        return self.table("scores")

    def rows(self, keys: Keys) -> Keys:
        """Each key's row in `scores`, or -1 for an account that came after this run."""
        return find(self.scores["key"].to_numpy(), keys)

    def scores_of(self, accounts: Iterable[str]) -> pd.DataFrame:
        """The scores of those accounts that the run knows, indexed by account."""
        rows = self.rows(keys_of(accounts))
        return self.scores.take(rows[rows >= 0]).to_pandas().set_index("account")

    def table(self, name: str) -> pa.Table:
        return read_table(self.folder / f"{name}.arrow")

    def document(self, name: str) -> Any:
        path = self.folder / f"{name}.json"
        with reading(path):
            return json.loads(path.read_bytes())

    def put_table(self, name: str, table: pa.Table) -> None:
        write_table(self.folder / f"{name}.arrow", table)

    def put_document(self, name: str, content: Any) -> None:
        """Whole or not at all, so that a figure can be added to a run that others are reading."""
        draft = self.folder / f".{name}.json"
        draft.write_text(json.dumps(content, indent=1, allow_nan=False))
        flush(draft)
        draft.replace(self.folder / f"{name}.json")


@lru_cache(maxsize=64)
def open_run(folder: Path) -> Run:
    return Run(folder)


def latest_training(workspace: Workspace) -> Run:
    for run in reversed(workspace.runs()):
        if run.summary["kind"] == "train":
            return run
    raise LedgerhoundError(f"{workspace.root} has no trained models yet. Run `ledgerhound train` first.")


@contextmanager
def new_run(workspace: Workspace) -> Iterator[Run]:
    """An empty run to fill, published when the block ends. One at a time for each workspace."""
    with workspace.lock("run", wait_seconds=0):
        run = Run(workspace.root / "runs" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}")
        _sweep(workspace)
        run.folder.mkdir(parents=True)
        try:
            yield run
            for path in run.folder.rglob("*.*"):
                flush(path)
            with workspace.change() as change:
                change.update(runs=[*change.manifest.runs, run.id])
        finally:
            _sweep(workspace)


def _sweep(workspace: Workspace) -> None:
    published = workspace.manifest.runs
    for folder in workspace.root.glob("runs/*/"):
        if folder.name not in published:
            shutil.rmtree(folder)
