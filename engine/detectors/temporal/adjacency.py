"""Rows of the snapshots' normalised adjacency matrix, with self-loops."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import cumsum

from engine.detectors.neural import distinct, gather


class Adjacency(NamedTuple):
    """Some rows of D^-1/2 (A + I) D^-1/2. Each row's first entry is its self-loop."""

    nodes: Tensor  # [columns]: the nodes that these rows touch, ascending
    starts: Tensor  # [rows]
    owners: Tensor  # [entries]: the row
    columns: Tensor  # [entries]: into `nodes`
    weights: Tensor  # [entries]

    @classmethod
    def of(cls, graph: Any, rows: Tensor) -> "Adjacency":
        """`graph` is `Snapshots` of tensors."""
        first_edges, degrees = _edges(graph, rows)
        starts = cumsum(degrees)[:-1]
        owners = torch.repeat_interleave(degrees)
        members = gather(rows, owners)
        # Edge `e` of these rows comes after its own row's self-loop and those of all rows before.
        edges = torch.arange(len(owners) - len(rows), device=rows.device)
        edge_owners = torch.repeat_interleave(degrees - 1)
        entries = edges + edge_owners + 1
        neighbours = gather(graph.neighbours, entries + gather(first_edges - starts - 1, edge_owners))
        members.index_copy_(0, entries, neighbours.long())
        nodes, columns = distinct(members)
        weights = (gather(degrees, owners) * gather(_edges(graph, nodes)[1], columns)).rsqrt()
        return cls(nodes, starts, owners, columns, weights)

    @property
    def own_columns(self) -> Tensor:
        return gather(self.columns, self.starts)

    def times(self, values: Tensor) -> Tensor:
        """The product with `values`, which has a row for each of `nodes`."""
        return _Product.apply(values, self)


class _Product(torch.autograd.Function):
    """`embedding_bag` both ways: with the transposed matrix it is faster than its own gradient."""

    @staticmethod
    def forward(context: Any, values: Tensor, matrix: Adjacency) -> Tensor:
        context.matrix = matrix
        return _sum_rows(values, matrix.columns, matrix.starts, matrix.weights)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        matrix = context.matrix
        order = matrix.columns.argsort(stable=True)
        starts = cumsum(torch.bincount(matrix.columns, minlength=len(matrix.nodes)))[:-1]
        return _sum_rows(gradient, gather(matrix.owners, order), starts, gather(matrix.weights, order)), None


def _sum_rows(values: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(
        rows, values.detach().contiguous(), starts, mode="sum", per_sample_weights=weights
    )


def _edges(graph: Any, nodes: Tensor) -> tuple[Tensor, Tensor]:
    first = gather(graph.edge_bounds, nodes)
    return first, gather(graph.edge_bounds, nodes + 1) - first + 1
