"""Turning a ledger into the arrays that models read, one partition at a time."""

import json
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import ACTIVITY_COLUMNS, Activity, Unit
from engine.graph.arrays import Arrays
from engine.graph.behaviour import Features, behaviour
from engine.graph.clock import Clock
from engine.graph.context import SHARED, context
from engine.graph.coverage import infer_coverage, with_recorded
from engine.graph.links import SIDES, Links, find_links
from engine.graph.segments import Floats, Rows, Segments
from engine.graph.tensors import Snapshots, Subgraphs, from_signed_log, signed_log
from engine.graph.windows import SLICES, Windows, minutes
from engine.progress import Progress, silent
from engine.store import Ledger, partition_of, reading
from engine.workers import thread_count

CHUNK_ACCOUNTS = 32_768
# Work on this many legs at a time stays in the processor's cache.
_PIECE_LEGS = 300_000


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


def build_graph(
    ledger: Ledger, graph: Graph, unit: Unit, clock: Clock, pool: Executor, progress: Progress = silent
) -> None:
    """Fill `graph`. Each partition is described alone; then the pieces are joined and linked."""
    pieces: list[Arrays] = []
    for number, made in enumerate(
        pool.map(partial(_describe_partition, ledger, graph.scratch, unit, clock), ledger.partitions)
    ):
        if made and not pieces:
            graph.name_features(made[0][0])
        pieces += [piece for _, piece in made]
        progress("Measuring behaviour", 0.8 * (number + 1) / len(ledger.partitions))

    def join(target: Arrays, name: str) -> None:
        target.join(name, (piece[name] for piece in pieces), sum(len(piece[name]) for piece in pieces))

    progress("Linking accounts", 0.8)
    for name in ("features", "shared", "slices.spans", *SIDES):
        join(graph.kept, name)
    for side in SIDES:
        graph.kept[f"{side}.bounds"] = Segments.of_sizes(
            np.concatenate([p[f"{side}.sizes"] for p in pieces])
        ).bounds
    for name in ("slices.nodes", "slices.edges", "slices.lengths", "slices.starts"):
        join(graph.scratch, name)
    graph.scratch.allocate("slices.neighbours", graph.scratch["slices.edges"].shape[:2], np.int32)
    with graph.scratch.holding("slices.starts"):
        list(pool.map(partial(_point_at_slices, graph.scratch), pieces))
    _join_snapshots(graph.scratch, pieces, clock.steps, len(ledger.keys), pool)
    graph.kept["coverage"] = with_recorded(
        infer_coverage(graph.links, graph.feature("parties").round()), ledger
    )
    graph.scratch.inside("pieces").discard()


def _describe_partition(
    ledger: Ledger, scratch: Arrays, unit: Unit, clock: Clock, number: int
) -> list[tuple[list[str], Arrays]]:
    legs = ledger.partition(number, ACTIVITY_COLUMNS).combine_chunks()
    owners = legs["account"].to_numpy()
    first, end = np.searchsorted(
        partition_of(ledger.keys, ledger.manifest.partition_bits), [number, number + 1]
    )
    # A small workspace has one partition, and its pieces keep the other cores busy.
    threads = max(thread_count() // len(ledger.partitions), 1)
    size = len(legs) // max(len(legs) // _PIECE_LEGS + 1, threads) + 1
    cuts = np.unique([first, *ledger.rows(owners[size::size]), end]).tolist()

    def describe(start: int, stop: int) -> tuple[list[str], Arrays]:
        keys, piece = ledger.keys[start:stop], scratch.inside(f"pieces/{start}")
        low, high = np.searchsorted(owners, keys[0]), np.searchsorted(owners, keys[-1], "right")
        return _describe(
            Activity(ledger, keys, legs.slice(low, high - low), unit), start, clock, piece
        ), piece

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(describe, cuts[:-1], cuts[1:]))


def _describe(activity: Activity, first_row: int, clock: Clock, piece: Arrays) -> list[str]:
    features = behaviour(activity)
    names = list(features)
    matrix = signed_log(np.array(list(features.values()), np.float32)).T
    piece["features"], piece["shared"] = matrix, np.nan_to_num(matrix[:, [names.index(n) for n in SHARED]])
    for side in SIDES:
        links = find_links(activity, first_row, outgoing=side == "receivers")
        piece[side], piece[f"{side}.sizes"] = links.table, links.accounts.sizes
    windows = Windows(activity, first_row)
    slices, steps = windows.slices(), windows.steps(clock)
    for name, array in slices._asdict().items():
        piece[f"slices.{name}"] = array
    starts = slices.spans[:, 0].reshape(-1, SLICES)
    piece["slices.lengths"] = np.maximum(np.isfinite(starts).sum(axis=1), 1).astype(np.int8)
    piece["slices.starts"] = np.nan_to_num(minutes(starts[:, 1:]), nan=2**32 - 1).astype(np.uint32)
    for name in ("accounts", "features", "degrees", "others"):
        piece[f"steps.{name}"] = getattr(steps, name)
    node_bounds = np.searchsorted(steps.steps, np.arange(clock.steps + 1))
    piece["steps.bounds"] = np.array([node_bounds, Segments.of_sizes(steps.degrees).bounds[node_bounds]])
    return names


def _point_at_slices(scratch: Arrays, piece: Arrays) -> None:
    others = piece["slices.others"]
    begun = scratch["slices.starts"][others] <= piece["slices.edge_times"][..., None]
    nodes = np.where(others >= 0, others * SLICES + begun.sum(axis=-1), -1)
    scratch.write("slices.neighbours", int(piece.folder.name) * SLICES, nodes)


def _join_snapshots(scratch: Arrays, pieces: list[Arrays], steps: int, accounts: int, pool: Executor) -> None:
    bounds = np.array([piece["steps.bounds"] for piece in pieces])
    node_bounds, edge_bounds = bounds.sum(axis=0)
    nodes, edges = node_bounds[-1], edge_bounds[-1]
    scratch["snapshots.step_bounds"] = node_bounds
    scratch.allocate("snapshots.accounts", (nodes,), np.int32)
    scratch.allocate("snapshots.features", (nodes, pieces[0]["steps.features"].shape[1]), np.float16)
    scratch.allocate("snapshots.edge_bounds", (nodes + 1,), np.int64)
    scratch.allocate("snapshots.neighbours", (edges,), np.int32)
    list(pool.map(partial(_join_step, scratch, pieces, bounds, accounts), range(steps)))


def _join_step(scratch: Arrays, pieces: list[Arrays], bounds: Rows, accounts: int, step: int) -> None:
    def gathered(name: str, kind: int) -> NDArray:
        spans = bounds[:, kind, step : step + 2]
        return np.concatenate(
            [p[f"steps.{name}"][low:high] for p, (low, high) in zip(pieces, spans, strict=True)]
        )

    first_node, first_edge = bounds[:, :, step].sum(axis=0)
    present, degrees = gathered("accounts", 0), gathered("degrees", 0)
    node_of = np.full(accounts, -1, np.int32)
    node_of[present] = first_node + np.arange(len(present))
    scratch.write("snapshots.accounts", first_node, present)
    scratch.write("snapshots.features", first_node, gathered("features", 0))
    scratch.write("snapshots.edge_bounds", first_node + 1, first_edge + np.cumsum(degrees, dtype=np.int64))
    scratch.write("snapshots.neighbours", first_edge, node_of[gathered("others", 1)])
