"""From a ledger to the arrays of a `Graph`: runs of accounts are described alone, and then joined."""

from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import ACTIVITY_COLUMNS, Activity, Unit, leg_counts
from engine.graph.arrays import Arrays
from engine.graph.clock import Clock
from engine.graph.features.behaviour import BEHAVIOUR, measure_behaviour
from engine.graph.features.counterparties import SHARED
from engine.graph.kernels import Rows
from engine.graph.links import SIDES, Links, find_links, seconds
from engine.graph.segments import Segments, or_zero
from engine.graph.windows import EDGE_FEATURES, SLICE_FAN_OUT, SLICE_FEATURES, SLICES, slices_of, steps_of
from engine.memory import release_freed_memory
from engine.progress import Progress
from engine.store import Ledger, is_among
from engine.workers import thread_count

# Fewer legs at a time cost more in Python, and more in memory. An account costs as much as a few legs.
_PIECE_LEGS, _LEGS_AN_ACCOUNT = 600_000, 8
_KEPT = {"features", "shared", "began", "slices.spans", *SIDES}
_PASSING = {"slices.starts", "snapshots.degrees", "snapshots.others", *(f"{side}.sizes" for side in SIDES)}


class Plan(NamedTuple):
    """What to measure, and by what. Saved models bring their own."""

    features: list[str]
    unit: Unit
    clock: Clock
    services: Rows  # the keys of those that are named

    @property
    def behaviour(self) -> list[str]:
        return [name for name in self.features if name in BEHAVIOUR.features]

    @property
    def shared(self) -> list[str]:
        return [name for name in self.behaviour if name in SHARED]

    def allocate(self, kept: Arrays, ledger: Ledger) -> None:
        """Make room for the arrays of `describe_accounts`."""
        kept.allocate("began", (len(ledger.keys),), np.uint32)
        for name, columns in (("features", self.behaviour), ("shared", self.shared)):
            kept.allocate(name, (len(ledger.keys), len(columns)), np.float32)
            kept.name_columns(name, columns)
        kept["services"] = is_among(ledger.keys, np.asarray(self.services, np.int64))


def describe_accounts(activity: Activity, plan: Plan) -> tuple[dict[str, NDArray], dict[str, Links]]:
    """What a run keeps of these accounts: arrays with a row for each, and their links."""
    names = plan.behaviour
    features = measure_behaviour(activity, names)
    arrays = {
        "features": features,
        "began": seconds(activity.accounts.first(activity.time)),
        "shared": or_zero(features.take(list(map(names.index, plan.shared)), axis=1)),
    }
    return arrays, find_links(activity)


class _Piece(NamedTuple):
    """What a run of accounts gave whose place is known only when all runs are described."""

    rows: range
    arrays: Arrays | dict[str, NDArray]
    sections: dict[str, Rows]  # each array's, as bounds: one for each step, or a single one


class _Folders(NamedTuple):
    kept: Arrays
    scratch: Arrays
    passing: Arrays  # for what serves only the linking

    def of(self, name: str) -> Arrays:
        return self.kept if name in _KEPT else self.passing if name in _PASSING else self.scratch


def build_arrays(
    ledger: Ledger, kept: Arrays, scratch: Arrays, plan: Plan, pool: Executor, progress: Progress
) -> None:
    folders, runs, pieces = _Folders(kept, scratch, scratch.inside("pieces")), runs_of(leg_counts(ledger)), []
    plan.allocate(kept, ledger)
    _allocate(folders, len(ledger.keys))
    for piece in pool.map(partial(_describe, ledger, folders, plan), runs):
        pieces.append(piece)
        progress("Measuring behaviour", 0.8 * len(pieces) / len(runs))
    release_freed_memory()
    progress("Linking accounts", 0.8)
    _join(pieces, folders, pool)
    folders.passing.discard()


def runs_of(legs: Rows) -> list[range]:
    """Of accounts with so many legs: of about equal cost, and as many for each thread."""
    costs = np.cumsum(legs + _LEGS_AN_ACCOUNT)
    count = -(-costs[-1] // (_PIECE_LEGS * thread_count())) * thread_count()
    cuts = np.unique([*np.searchsorted(costs, np.arange(count) * costs[-1] / count), len(costs)]).tolist()
    return list(map(range, cuts[:-1], cuts[1:]))


def _allocate(folders: _Folders, accounts: int) -> None:
    """The arrays in which every account has as many rows, so that each run can write its own at once."""
    slices = accounts * SLICES
    layouts: dict[str, tuple[tuple[int, ...], type]] = {
        "senders.sizes": ((accounts,), np.int32),
        "receivers.sizes": ((accounts,), np.int32),
        "slices.lengths": ((accounts,), np.int8),
        "slices.starts": ((accounts, SLICES - 1), np.uint32),
        "slices.spans": ((slices, 3), np.float64),
        "slices.nodes": ((slices, SLICE_FEATURES), np.float16),
        "slices.edges": ((slices, SLICE_FAN_OUT, EDGE_FEATURES), np.float16),
        "slices.neighbours": ((slices, SLICE_FAN_OUT), np.int32),
    }
    for name, (shape, dtype) in layouts.items():
        folders.of(name).allocate(name, shape, dtype)


def _describe(ledger: Ledger, folders: _Folders, plan: Plan, rows: range) -> _Piece:
    keys = ledger.keys[rows.start : rows.stop]
    activity = Activity(ledger, keys, ledger.legs(keys, ACTIVITY_COLUMNS), plan.unit)
    placed, sides = describe_accounts(activity, plan)
    placed |= {f"{side}.sizes": links.accounts.sizes for side, links in sides.items()}
    placed |= {f"slices.{name}": array for name, array in slices_of(activity)._asdict().items()}
    # What a single partition gives fits in memory.
    piece = _Piece(rows, folders.passing.inside(str(rows.start)) if len(ledger.partitions) > 1 else {}, {})
    piece.arrays["targets"] = placed.pop("slices.targets")
    for name, array in placed.items():
        folders.of(name).write(name, rows.start * len(array) // len(rows), array)

    for side, links in sides.items():
        piece.arrays[side], piece.sections[side] = links.table, np.array([0, len(links.table)])
    steps = steps_of(activity, rows.start, plan.clock)
    for name in ("accounts", "features", "degrees", "others"):
        piece.arrays[f"snapshots.{name}"] = getattr(steps, name)
        piece.sections[f"snapshots.{name}"] = steps.bounds
    piece.sections["snapshots.others"] = Segments.of_sizes(steps.degrees).bounds[steps.bounds]
    return piece


def _join(pieces: list[_Piece], folders: _Folders, pool: Executor) -> None:
    kept, scratch, passing = folders
    bounds, starts = {}, {}
    for name in pieces[0].sections:
        sizes, like = np.diff([piece.sections[name] for piece in pieces]), pieces[0].arrays[name]
        bounds[name] = Segments.of_sizes(sizes.sum(axis=0)).bounds
        starts[name] = bounds[name][:-1] + sizes.cumsum(axis=0) - sizes
        folders.of(name).allocate(name, (bounds[name][-1], *like.shape[1:]), like.dtype)
    own_starts = [{name: each[number] for name, each in starts.items()} for number in range(len(pieces))]
    with passing.holding("slices.starts"):
        list(pool.map(partial(_place, folders), pieces, own_starts))

    nodes, edges = bounds["snapshots.accounts"], bounds["snapshots.others"]
    scratch.allocate("snapshots.neighbours", (edges[-1],), np.int32)
    pointing = partial(_point_at_nodes, folders, pieces[-1].rows.stop, nodes, edges)
    pointed = pool.map(pointing, np.array_split(np.arange(len(nodes) - 1), min(len(pieces), len(nodes) - 1)))
    for side in SIDES:
        kept[f"{side}.bounds"] = Segments.of_sizes(passing[f"{side}.sizes"]).bounds
    scratch["snapshots.step_bounds"] = nodes
    scratch["snapshots.edge_bounds"] = Segments.of_sizes(passing["snapshots.degrees"]).bounds
    list(pointed)


def _place(folders: _Folders, piece: _Piece, starts: dict[str, Rows]) -> None:
    for name, bounds in piece.sections.items():
        folders.of(name).write_each(
            name, zip(starts[name], np.split(piece.arrays[name], bounds[1:-1]), strict=True)
        )
    # An edge leads to the other account's slice that holds the same transfer.
    places, others, times = piece.arrays["targets"]
    begun = times >= folders.passing["slices.starts"].take(others, axis=0).T
    neighbours = np.full((len(piece.rows) * SLICES, SLICE_FAN_OUT), -1, np.int32)
    neighbours.put(places, others * SLICES + sum(begun))
    folders.scratch.write("slices.neighbours", piece.rows.start * SLICES, neighbours)


def _point_at_nodes(folders: _Folders, accounts: int, nodes: Rows, edges: Rows, steps: Rows) -> None:
    owners, others = folders.scratch["snapshots.accounts"], folders.passing["snapshots.others"]

    def neighbours(step: int) -> tuple[int, NDArray[np.int32]]:
        node_of = np.full(accounts, -1, np.int32)
        node_of[owners[nodes[step] : nodes[step + 1]]] = np.arange(nodes[step], nodes[step + 1])
        return edges[step], node_of.take(others[edges[step] : edges[step + 1]])

    folders.scratch.write_each("snapshots.neighbours", map(neighbours, steps))
