"""A graph of transactions whose features are given, such as Elliptic's, and the choice of a graph's kind."""

import re
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse
from numpy.typing import NDArray

from engine.graph.build import Plan
from engine.graph.clock import Clock, GivenSteps
from engine.graph.features import EXPOSURE
from engine.graph.features.catalogue import Feature, Features
from engine.graph.graph import Graph
from engine.graph.kernels import Floats
from engine.graph.links import LINK, SIDES, Subjects
from engine.graph.scale import signed_log
from engine.graph.segments import Segments
from engine.graph.tensors import PAPER_FEATURES
from engine.graph.windows import SLICE_FAN_OUT
from engine.progress import Progress, silent
from engine.store import STEP_SECONDS, Ledger


def open_graph(ledger: Ledger, folder: Path) -> Graph:
    """The arrays in `folder`, which were or will be built from this kind of ledger."""
    return (TransactionGraph if ledger.kind.has_given_features else Graph).inside(folder)


class TransactionGraph(Graph):
    """A node has one slice, and is in one snapshot."""

    has_histories = False

    def catalogue(self, ledger: Ledger) -> dict[str, Feature]:
        """Nobody says what the given features measure, so each is worded by where its value stands."""
        given, exposure = {}, {}
        for name in ledger.given_feature_names:
            said = re.sub(r"[\W_]+", " ", name).strip()
            said = said[0].lower() + said[1:] if said[1:].islower() else said
            given[name] = Feature(
                name, np.asarray, said, f"{said} is {{:among}}", f"{said} is 0", logged=True
            )
        for name, feature in EXPOSURE.features.items():
            exposure[name] = replace(feature, topic=name.partition(".")[0])
        for side, verb in zip(SIDES, ("is funded by", "funds"), strict=True):
            words = f"number of {side}", f"{verb} {{:#transaction}}", f"{verb} no transaction in the graph"
            given[f"{side}.count"] = Feature(f"{side}.count", np.asarray, *words, logged=True)
            for name, noun in (("fraud", "{:#known illicit transaction}"), ("suspects", "{:#suspect}")):
                exposure[f"{side}.{name}"] = replace(exposure[f"{side}.{name}"], says=f"{verb} {noun}")
        return given | dict(sorted(exposure.items()))

    def clock(self, ledger: Ledger, width: int | None = None) -> Clock:
        return GivenSteps(STEP_SECONDS, STEP_SECONDS, int(ledger.steps.max()))

    def build(self, ledger: Ledger, plan: Plan, pool: Executor, progress: Progress = silent) -> None:
        kept, count, paid = self.kept, len(ledger.keys), _edges(ledger)
        kept["features"], kept["steps"] = signed_log(ledger.given_features), ledger.steps
        kept.name_columns("features", ledger.given_feature_names)
        kept["coverage"], kept["shared"] = np.ones(count, np.float32), np.zeros((count, 1), np.float32)
        kept["slices.spans"] = np.full((count, 3), np.nan)
        for side, edges in zip(SIDES, (paid.T.tocsr(), paid), strict=True):
            _store_links(self, side, edges)
        _store_slices(self, paid)
        _store_snapshots(self, paid + paid.T)

    @property
    def steps(self) -> NDArray[np.int16]:
        return self.kept["steps"]

    def feature(self, name: str) -> Floats:
        """A transaction has no behaviour, so no rule about behaviour holds of it."""
        return np.full(len(self), np.nan)

    def _of_counterparties(self, subjects: Subjects, names: list[str]) -> Features:
        """Given features already describe the neighbours, so only their number is added."""
        return {f"{side}.count": np.log1p(links.accounts.sizes) for side, links in subjects.links.items()}


def _edges(ledger: Ledger) -> scipy.sparse.csr_array:
    """[payers, paid], without self-loops."""
    parts = [
        ledger.partition(number, ["account", "counterparty", "outgoing"]) for number in ledger.partitions
    ]
    legs = pa.concat_tables(parts)
    payers, paid = (ledger.rows(legs[name].to_numpy()) for name in ("account", "counterparty"))
    kept = legs["outgoing"].to_numpy() & (payers != paid)
    shape = (len(ledger.keys), len(ledger.keys))
    return scipy.sparse.csr_array((np.ones(kept.sum()), (payers[kept], paid[kept])), shape)


def _store_links(graph: Graph, side: str, edges: scipy.sparse.csr_array) -> None:
    nodes = Segments(edges.indptr.astype(np.int64))
    table = np.zeros(edges.nnz, LINK)
    table["other"], table["transfers"], table["share"] = edges.indices, 1, 1 / nodes.repeat(nodes.sizes)
    graph.kept[side], graph.kept[f"{side}.bounds"] = table, nodes.bounds


def _store_slices(graph: Graph, paid: scipy.sparse.csr_array) -> None:
    """An edge's one feature is its direction."""
    count, edges = len(graph), (2 * paid - paid.T).tocsr()
    nodes = Segments(edges.indptr.astype(np.int64))
    kept = nodes.positions < SLICE_FAN_OUT
    places = nodes.owners[kept], nodes.positions[kept]
    neighbours = np.full((count, SLICE_FAN_OUT), -1, np.int32)
    directions = np.zeros((count, SLICE_FAN_OUT), np.float16)
    neighbours[places], directions[places] = edges.indices[kept], np.sign(edges.data[kept])
    degrees = np.log1p([links.accounts.sizes for links in graph.links.values()]).T
    own = np.c_[degrees, graph.features[:, : PAPER_FEATURES - len(SIDES)]]
    graph.scratch["slices.nodes"] = np.nan_to_num(own).astype(np.float16)
    graph.scratch["slices.lengths"] = np.ones(count, np.int8)
    graph.scratch["slices.neighbours"], graph.scratch["slices.edges"] = neighbours, directions[..., None]


def _store_snapshots(graph: Graph, linked: scipy.sparse.csr_array) -> None:
    steps = graph.kept["steps"]
    order = np.argsort(steps, kind="stable")
    steps, edges = steps[order], linked[order][:, order]
    nodes, kept = Segments(edges.indptr.astype(np.int64)).where(
        np.repeat(steps, np.diff(edges.indptr)) == steps[edges.indices]
    )
    graph.scratch["snapshots.step_bounds"] = np.searchsorted(steps, np.arange(steps[-1] + 1), "right")
    graph.scratch["snapshots.accounts"] = order.astype(np.int32)
    graph.scratch["snapshots.features"] = np.nan_to_num(graph.features[order], copy=False)
    graph.scratch["snapshots.edge_bounds"] = nodes.bounds
    graph.scratch["snapshots.neighbours"] = edges.indices[kept].astype(np.int32)
