"""Two hops around some nodes as torch-geometric edge lists, so that baselines need not read whole graphs."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from engine.detectors import gather
from engine.detectors.temporal.adjacency import Adjacency


class Hops(NamedTuple):
    """Edges include self-loops, and their weights are those of the whole graph's normalised adjacency."""

    nodes: Tensor
    x: Tensor
    edges: tuple[Tensor, Tensor]  # each layer's `edge_index`: only the edges that the targets depend on
    weights: tuple[Tensor, Tensor]
    targets: Tensor  # into `nodes`

    @classmethod
    def around(cls, graph: Any, targets: Tensor) -> Self:
        """`graph` is `Snapshots` of tensors, with standardised features."""
        near = Adjacency.of(graph, targets)
        far = Adjacency.of(graph, near.nodes)
        middle = far.own_columns
        own = middle[near.own_columns]
        edges = (
            torch.stack([far.columns, middle[far.owners]]),
            torch.stack([middle[near.columns], own[near.owners]]),
        )
        return cls(far.nodes, gather(graph.features, far.nodes), edges, (far.weights, near.weights), own)
