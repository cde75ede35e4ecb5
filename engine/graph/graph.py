"""The arrays that models read."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.graph.arrays import Arrays
from engine.graph.build import Plan, build_arrays
from engine.graph.clock import Clock
from engine.graph.features import BEHAVIOUR, COUNTERPARTIES, EXPOSURE
from engine.graph.features.catalogue import Feature, Features
from engine.graph.features.counterparties import Counterparties
from engine.graph.kernels import Flags, Floats, Rows
from engine.graph.links import Links, Subjects, stored_links
from engine.graph.scale import from_signed_log, transposed
from engine.graph.tensors import Snapshots, Subgraphs
from engine.parties import COLLECTED, GLIMPSED, coverage
from engine.progress import Progress, silent
from engine.store import Ledger
from engine.workers import workers

CHUNK_ACCOUNTS = 32_768


@dataclass(frozen=True)
class Graph:
    """Arrays with one row for each of the ledger's accounts, in key order.

    `kept` stays in the run, so that any account can be explained later. `scratch` serves the networks.
    """

    kept: Arrays
    scratch: Arrays
    has_histories: ClassVar[bool] = True

    @classmethod
    def inside(cls, folder: Path) -> Self:
        return cls(Arrays(folder / "graph"), Arrays(folder / "scratch"))

    def catalogue(self, ledger: Ledger) -> dict[str, Feature]:
        """Every feature that this kind of graph can give. By name, so that no model hangs on their order."""
        return dict(sorted((BEHAVIOUR.features | COUNTERPARTIES.features | EXPOSURE.features).items()))

    def clock(self, ledger: Ledger, width: int | None = None) -> Clock:
        return Clock.of(ledger, width)

    def build(self, ledger: Ledger, plan: Plan, pool: Executor, progress: Progress = silent) -> None:
        with workers() as beside:
            covered = beside.submit(coverage, ledger)
            build_arrays(ledger, self.kept, self.scratch, plan, pool, progress)
            self.kept["coverage"] = covered.result()

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def feature_names(self) -> list[str]:
        return self.kept.columns("features")

    @property
    def features(self) -> NDArray[np.float32]:
        """Each account's behaviour, on the `signed_log` scale."""
        return self.kept["features"]

    @property
    def coverage(self) -> NDArray[np.float32]:
        return self.kept["coverage"]

    @property
    def collected(self) -> Flags:
        """The accounts whose own history is in the data."""
        return self.coverage >= COLLECTED

    @property
    def glimpsed(self) -> Flags:
        """The accounts that are seen only in others' histories."""
        return self.coverage <= GLIMPSED

    @property
    def active(self) -> Flags:
        """The accounts that have transfers that count as evidence."""
        return self.feature("transfers") != 0

    @property
    def steps(self) -> NDArray[np.int16] | None:
        """Each node's step, counted from 1. None for accounts, which live through many."""
        return None

    @property
    def links(self) -> dict[str, Links]:
        return stored_links(self.kept)

    def feature(self, name: str) -> Floats:
        """One behaviour feature of every account, in real units."""
        column = self.feature_names.index(name)
        return from_signed_log(np.concatenate([self.features[part, column] for part in self.chunks()]))

    def subjects(self, rows: Rows) -> Subjects:
        return Subjects(
            rows,
            self.features.take(rows, axis=0),
            {side: links.of(rows) for side, links in self.links.items()},
        )

    def table(self, subjects: Subjects, names: list[str]) -> pd.DataFrame:
        """The named features as columns, less those that are made from labels."""
        columns = dict(zip(self.feature_names, transposed(subjects.features), strict=True))
        columns |= self._of_counterparties(subjects, names)
        names = [name for name in names if name in columns]
        values = np.array([columns[name] for name in names], np.float32).T
        return pd.DataFrame(values, subjects.rows, names, copy=False)

    def _of_counterparties(self, subjects: Subjects, names: list[str]) -> Features:
        sides = {side: Counterparties(side, subjects, self.kept) for side in subjects.links}
        return COUNTERPARTIES.measure(sides, names)

    @property
    def subgraphs(self) -> Subgraphs:
        return Subgraphs(self.features, *(self.scratch[f"slices.{name}"] for name in Subgraphs._fields[1:]))

    @property
    def snapshots(self) -> Snapshots:
        return Snapshots(*(self.scratch[f"snapshots.{name}"] for name in Snapshots._fields))

    def chunks(self) -> list[slice]:
        count = len(self)
        return [slice(start, min(start + CHUNK_ACCOUNTS, count)) for start in range(0, count, CHUNK_ACCOUNTS)]
