"""The arrays that models read."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from engine.graph.arrays import Arrays
from engine.graph.behaviour import Features
from engine.graph.context import context
from engine.graph.coverage import COLLECTED
from engine.graph.links import SIDES, Links
from engine.graph.segments import Flags, Floats, Rows, Segments
from engine.graph.tensors import Snapshots, Subgraphs, from_signed_log
from engine.store import reading

CHUNK_ACCOUNTS = 32_768


@dataclass(frozen=True)
class Graph:
    """Arrays with one row for each of the ledger's accounts, in key order.

    `kept` stays in the run, so that any account can be explained later. `scratch` serves the networks.
    """

    kept: Arrays
    scratch: Arrays
    GATHERED_BY_CONTEXT: ClassVar[tuple[str, ...]] = ("shared",)

    @classmethod
    def inside(cls, folder: Path) -> Self:
        return cls(Arrays(folder / "graph"), Arrays(folder / "scratch"))

    def __len__(self) -> int:
        return len(self.kept["coverage"])

    @cached_property
    def feature_names(self) -> list[str]:
        with reading(self.kept.folder / "features.json"):
            return json.loads((self.kept.folder / "features.json").read_bytes())

    def name_features(self, names: list[str]) -> None:
        self.kept.folder.mkdir(parents=True, exist_ok=True)
        (self.kept.folder / "features.json").write_text(json.dumps(names))

    @property
    def features(self) -> NDArray[np.float32]:
        """Each account's behaviour, on the `signed_log` scale."""
        return self.kept["features"]

    @property
    def collected(self) -> Flags:
        """The accounts whose own history is in the data."""
        return self.kept["coverage"] >= np.float32(COLLECTED)

    @property
    def steps(self) -> NDArray[np.int16] | None:
        """Each node's step, counted from 1. None for accounts, which live through many."""
        return None

    def feature(self, name: str) -> Floats:
        """One behaviour feature of every account, in real units."""
        column = self.feature_names.index(name)
        return from_signed_log(np.concatenate([self.features[part, column] for part in self.chunks()]))

    @property
    def links(self) -> dict[str, Links]:
        return {side: Links(Segments(self.kept[f"{side}.bounds"]), self.kept[side]) for side in SIDES}

    def context(self, rows: Rows) -> Features:
        shared = self.kept["shared"]
        sides = (context(side, links.of(rows), shared) for side, links in self.links.items())
        return {name: values for side in sides for name, values in side.items()}

    @property
    def subgraphs(self) -> Subgraphs:
        return Subgraphs(self.features, *(self.scratch[f"slices.{name}"] for name in Subgraphs._fields[1:]))

    @property
    def snapshots(self) -> Snapshots:
        return Snapshots(*(self.scratch[f"snapshots.{name}"] for name in Snapshots._fields))

    def chunks(self) -> list[slice]:
        count = len(self.features)
        return [slice(start, min(start + CHUNK_ACCOUNTS, count)) for start in range(0, count, CHUNK_ACCOUNTS)]
