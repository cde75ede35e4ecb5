"""GAT and GraphSAGE on the static account graph, with the encoder's sizes, optimiser and schedule."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, SAGEConv
from torch_geometric.utils import remove_self_loops

from benchmarks.papers.hops import Hops
from benchmarks.papers.results import Floats, Rows
from engine.detectors import ContrastiveSettings, Examples, Scale, gather, on_device
from engine.detectors.contrastive.training import adam, train_on_balanced_batches
from engine.detectors.descent import Descent
from engine.detectors.neural import seeded
from engine.graph import Snapshots, Subgraphs


def static_graph(subgraphs: Subgraphs) -> Snapshots:
    """One snapshot of all accounts. Each keeps a slice's number of neighbours, from its slices in turn."""
    count, fan_out = len(subgraphs.accounts), subgraphs.neighbours.shape[1]
    others = (
        (subgraphs.neighbours // subgraphs.slices)
        .reshape(count, -1, fan_out)
        .swapaxes(1, 2)
        .reshape(count, -1)
    )
    is_repeat = np.tril(others[:, :, None] == others[:, None], -1).any(axis=2)
    kept = (others >= 0) & ~is_repeat
    kept &= kept.cumsum(axis=1) <= fan_out
    bounds = np.r_[0, kept.sum(axis=1).cumsum()]
    return Snapshots(np.array([0, count]), np.arange(count), subgraphs.accounts, bounds, others[kept])


class StaticNetwork(nn.Module):
    def __init__(self, graph: Any, settings: ContrastiveSettings, attends: bool) -> None:
        super().__init__()
        self.graph, self.attends, units, heads = graph, attends, settings.units, settings.heads
        self.layers = nn.ModuleList(
            GATConv(inputs, units // heads, heads, add_self_loops=False, residual=settings.residual)
            if attends
            else SAGEConv(inputs, units)
            for inputs in (graph.features.shape[1], units)
        )
        self.drop, self.head = nn.Dropout(settings.dropout), nn.Linear(units, 1)

    def forward(self, accounts: Tensor) -> Tensor:
        hops = Hops.around(self.graph, accounts)
        x = hops.x
        for layer, edges in zip(self.layers, hops.edges, strict=True):
            x = functional.elu(layer(x, edges if self.attends else remove_self_loops(edges)[0]))
        return self.head(self.drop(gather(x, hops.targets))).squeeze(1)


def fit_static(
    graph: Snapshots, examples: Examples, settings: ContrastiveSettings, seed: int, attends: bool
) -> Callable[[Rows], Floats]:
    scaled = on_device(graph._replace(features=Scale.fit(graph.features[examples.rows])(graph.features)))
    with seeded(seed):
        network = StaticNetwork(scaled, settings, attends)

        def loss(batch: Tensor, training: bool) -> Tensor:
            is_fraud = torch.arange(len(batch)) >= len(batch) // 2
            return functional.binary_cross_entropy_with_logits(
                network.train(training)(batch), is_fraud.float()
            )

        descent = Descent(adam(network, settings), partial(loss, training=True))
        train_on_balanced_batches(network, descent, partial(loss, training=False), examples, settings, seed)
    return lambda rows: network.eval()(torch.from_numpy(rows)).detach().numpy()
