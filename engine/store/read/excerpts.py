"""Some accounts' stored rows, side by side.

Thousands of accounts lie in as many row groups, so reading them is reading most of a ledger. An excerpt is
of segments, which never change, so it holds for as long as they are in the ledger, whatever else arrives.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from engine.errors import LedgerhoundError
from engine.store.files.segments import read_segment, read_table
from engine.store.keys import Keys, find, is_among

EXCERPT_COLUMNS = [
    *("account", "counterparty", "outgoing", "asset", "timestamp", "amount", "value_usd", "id"),
    *("tx_hash", "nft_id", "memo"),
]
_ROWS, _KEYS = "excerpt", "excerpt-keys"


@dataclass(frozen=True)
class Excerpt:
    keys: Keys  # ascending
    segments: Mapping[str, pa.Table]  # by name, all their rows of those keys

    def read(self, path: Path, columns: list[str], keys: Keys) -> pa.Table:
        """`read_segment`, which is spared the rows that are here."""
        is_held = find(self.keys, keys) >= 0
        if path.name not in self.segments or not is_held.any() or not set(columns) <= set(EXCERPT_COLUMNS):
            return read_segment(path, columns, keys)
        held = self.segments[path.name].select(columns)
        held = held.filter(is_among(held["account"].to_numpy(), keys[is_held]))
        if is_held.all():
            return held
        rows = pa.concat_tables([held, read_segment(path, columns, keys[~is_held])])
        return rows.take(np.argsort(rows["account"].to_numpy(), kind="stable"))

    def tables(self) -> dict[str, pa.Table]:
        """To be kept in a run, by name."""
        lengths = json.dumps({name: len(rows) for name, rows in self.segments.items()})
        rows = pa.concat_tables(self.segments.values()).replace_schema_metadata({"segments": lengths})
        return {_KEYS: pa.table({"key": self.keys}), _ROWS: rows}


def latest_excerpt(runs: list[Path]) -> Excerpt:
    """That of the last of these runs' folders to have a sound one, or an empty one."""
    for run in reversed(runs):
        with suppress(
            LedgerhoundError
        ):  # It only saves time, and must not stop the training that replaces it.
            return _read(run)
    return Excerpt(np.empty(0, np.int64), {})


@lru_cache(maxsize=2)
def _read(run: Path) -> Excerpt:
    keys, rows = (read_table(run / f"{name}.arrow") for name in (_KEYS, _ROWS))
    segments, start = {}, 0
    for name, length in json.loads(rows.schema.metadata[b"segments"]).items():
        segments[name], start = rows.slice(start, length).replace_schema_metadata(), start + length
    return Excerpt(keys["key"].to_numpy(), segments)
