"""Searching each account's history only once. A run keeps what was found, for as long as the data stays."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

import numpy as np
import pandas as pd
import pyarrow as pa

from engine import __version__
from engine.arrays import ascending
from engine.errors import LedgerhoundError
from engine.parties.batches import rows_of
from engine.store import Keys, Ledger, Run

# What the searches read besides the transfers. Labels and tags play no part in them.
_TABLES_READ = ("assets", "aliases", "prices", "valuations", "coverage")


class Remembered:
    """A search among a ledger's accounts, which gives rows, indexed by key, for those that it finds.

    One that has a `name` can be kept in a run, and begins with what a run has kept of the same data.
    """

    def __init__(self, ledger: Ledger, search: Callable[[Keys], pd.DataFrame], name: str = "") -> None:
        self._ledger, self._search, self._lock = ledger, search, Lock()
        self._name = name and f"{name}-{_fingerprint(ledger)}"
        self._searched = np.zeros(len(ledger.keys), bool)
        self._found: pd.DataFrame | None = None
        for run in map(Run, reversed(ledger.run_folders) if name else ()):
            with suppress(LedgerhoundError):  # What is missing or damaged is searched for again.
                searched = run.table(f"{self._name}-searched")["searched"].to_numpy()
                self._found, self._searched = run.table(self._name).to_pandas(), searched.copy()
                break

    def among(self, keys: Keys) -> pd.DataFrame:
        """In order of key."""
        rows = self._ledger.rows(ascending(keys))
        rows = rows[rows >= 0]
        new = rows[~self._searched[rows]]
        if len(new) or self._found is None:
            # Unlocked, so that a question about one account does not wait for one about all.
            self._remember(new, self._search(self._ledger.keys[new]))
        assert self._found is not None
        return rows_of(self._found, self._ledger.keys[rows])

    def _remember(self, rows: Keys, found: pd.DataFrame) -> None:
        with self._lock:
            if self._searched[rows].any():  # by another thread meanwhile
                found = found[~self._searched[self._ledger.rows(found.index.to_numpy())]]
            if len(found) or self._found is None:
                self._found = pd.concat([self._found, found]).sort_index(kind="stable")
            self._searched[rows] = True

    def keep_in(self, run: Run) -> None:
        with self._lock:
            if self._found is not None:
                run.put_table(f"{self._name}-searched", pa.table({"searched": self._searched}))
                run.put_table(self._name, pa.Table.from_pandas(self._found, preserve_index=True))


def _fingerprint(ledger: Ledger) -> str:
    """Files never change, so their names stand for the data. Another version may search in another way."""
    manifest = ledger.manifest
    inputs = __version__, ledger.cutoff, manifest.legs, [manifest.tables.get(name) for name in _TABLES_READ]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
