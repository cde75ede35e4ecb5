"""Rows of the snapshots' normalised adjacency matrix, with self-loops."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import cumsum

from engine.detectors.neural import gather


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
        places = torch.arange(len(owners), device=rows.device) - gather(starts, owners)
        members = gather(rows, owners)
        is_edge = places > 0
        members[is_edge] = gather(
            graph.neighbours, (gather(first_edges, owners) + places - 1)[is_edge]
        ).long()
        nodes, columns = torch.unique(members, return_inverse=True)
        weights = (gather(degrees, owners) * gather(_edges(graph, nodes)[1], columns)).rsqrt()
        return cls(nodes, starts, owners, columns, weights)

    @property
    def own_columns(self) -> Tensor:
        return gather(self.columns, self.starts)

    def times(self, values: Tensor) -> Tensor:
        """The product with `values`, which has a row for each of `nodes`."""
        return functional.embedding_bag(
            self.columns, values, self.starts, mode="sum", per_sample_weights=self.weights
        )


def _edges(graph: Any, nodes: Tensor) -> tuple[Tensor, Tensor]:
    first = gather(graph.edge_bounds, nodes)
    return first, gather(graph.edge_bounds, nodes + 1) - first + 1
