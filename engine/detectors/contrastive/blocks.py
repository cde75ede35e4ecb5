"""What the encoder reads about a node: its standardised inputs, and the block of its neighbours."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from engine.detectors.neural import gather, prefers_fixed_shapes


class Blocks(NamedTuple):
    """Each node itself, then its neighbours. A missing neighbour repeats the node, over an absent edge."""

    members: Tensor  # [nodes, 1 + fan-out]
    edges: Tensor  # [nodes, 1 + fan-out, features + 1]: the last feature is 1 for an absent edge

    @classmethod
    def of(cls, graph: Any, nodes: Tensor) -> "Blocks":
        if isinstance(graph, Prepared):
            return cls(*(gather(table, nodes) for table in graph.blocks))
        neighbours, own = gather(graph.neighbours, nodes), nodes[:, None]
        absent = neighbours < 0
        edges = torch.cat([gather(graph.edges, nodes).float(), absent[..., None]], dim=2)
        return cls(
            torch.cat([own, torch.where(absent, own, neighbours)], dim=1), functional.pad(edges, (0, 0, 1, 0))
        )


class Prepared(NamedTuple):
    """`Subgraphs` with every node worked out ahead, since training comes back to the same ones."""

    histories: Tensor  # [accounts, features], standardised
    inputs: Tensor  # [nodes, features]: the account's history, then the slice's own, standardised
    blocks: Blocks
    lengths: Tensor
    slices: int


def nodes_in_use(graph: Any, accounts: Tensor) -> tuple[Tensor, Tensor]:
    """The accounts' nodes that are in use, and a mask [accounts, slices] of where they belong."""
    nodes = _all_nodes(graph, accounts)
    used = nodes % graph.slices < gather(graph.lengths, accounts)[:, None]
    return nodes[used], used


def nodes_to_compute(graph: Any, accounts: Tensor) -> tuple[Tensor, Tensor]:
    if not prefers_fixed_shapes(graph.lengths):
        return nodes_in_use(graph, accounts)
    nodes = _all_nodes(graph, accounts)
    return nodes.flatten(), torch.ones_like(nodes, dtype=torch.bool)


def _all_nodes(graph: Any, accounts: Tensor) -> Tensor:
    return accounts[:, None] * graph.slices + torch.arange(graph.slices, device=accounts.device)
