"""Bi-EvolveGCN with its generator and classifier (Balanced-BiEGCN, equations 1-4, 6 and 7)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from engine.detectors.neural import Network, Standardise, gather
from engine.detectors.settings import TemporalSettings
from engine.detectors.temporal.adjacency import Adjacency

# Gates that start like this pass the weights on almost unchanged. With torch's own start, five steps of the
# LSTM shrink every row of the matrix to the same few values, and the network cannot learn.
_GATE_BIASES = (-2.0, 3.0, 0.0, 3.0)  # input, forget, cell, output


class EvolvingWeights(nn.Module):
    """The first weight matrix of one layer and direction, and the LSTM that evolves it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.initial = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs), gain=2**0.5))
        self.cell = nn.LSTMCell(outputs, outputs)
        with torch.no_grad():
            self.cell.bias_ih.copy_(torch.tensor(_GATE_BIASES).repeat_interleave(outputs))
            self.cell.bias_hh.zero_()


def evolve(directions: Any, steps: int) -> Tensor:
    """Equation 1 for a layer's `EvolvingWeights`: [directions, steps, inputs, outputs], the second reversed.

    Each matrix is the LSTM's output for the one before. No data enters, so no state is kept.
    """
    # The cell's input and hidden state are the same matrix, so its two products are one.
    gate_weights = torch.stack([(each.cell.weight_ih + each.cell.weight_hh) for each in directions])
    gate_biases = torch.stack([(each.cell.bias_ih + each.cell.bias_hh) for each in directions])[:, :, None]
    # Transposed, each gate is one contiguous block.
    weights = memory = torch.stack([each.initial.T for each in directions])
    evolved = []
    for _ in range(steps):
        admit, keep, new, show = torch.baddbmm(gate_biases, gate_weights, weights).chunk(4, dim=1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * new.tanh()
        weights = show.sigmoid() * memory.tanh()
        evolved.append(weights)
    forward, *backward = torch.stack(evolved, dim=1)
    return torch.stack([forward, *(each.flip(0) for each in backward)]).mT


class BiEvolveGCN(Network):
    """`graph` arguments are `Snapshots` of tensors, and `nodes` ascend.

    A window's positions decide only which weights a snapshot meets. Every snapshot is scored at the last
    position, the newest of its window, so a later snapshot never changes an earlier score.
    """

    def __init__(self, settings: TemporalSettings, features: int) -> None:
        super().__init__(settings, features)
        units, self.paths = settings.units, 2 if settings.residual else 1
        self.directions = 2 if settings.bidirectional else 1
        width = self.directions * units
        self.scale = Standardise(self.paths * features)
        self.evolving = nn.ModuleList(
            EvolvingWeights(self.paths * inputs, units)
            for inputs in (features, units)
            for _ in range(self.directions)
        )
        self.biases = nn.Parameter(torch.zeros(2, width))
        self.generator = nn.Linear(width, width) if settings.epsilon else None
        self.classifier = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, units), nn.ReLU(), nn.Linear(units, 1)
        )

    def weights(self) -> tuple[Tensor, Tensor]:
        """Each layer's [window, inputs, outputs], with both directions in one matrix for one product."""
        first, second = (
            evolve(layer, self.settings.window)
            for layer in (self.evolving[: self.directions], self.evolving[self.directions :])
        )
        first = first.permute(1, 0, 3, 2).flatten(1, 2).mT
        # In the second layer each direction reads only its own half of the first layer's output.
        second = second.unflatten(2, (self.paths, -1))
        apart = torch.eye(self.directions, device=first.device)
        return first, torch.einsum("dwpio,de->wpdieo", second, apart).flatten(1, 3).flatten(2)

    def aggregate_features(self, graph: Any, nodes: Tensor) -> Tensor:
        """The first layer's A X, which no weight touches and so can be computed once."""
        adjacency = Adjacency.of(graph, nodes)
        return self.mix(adjacency, gather(graph.features, adjacency.nodes).float())

    def forward(
        self, graph: Any, nodes: Tensor, last_step: int, inputs: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        """Equations 2 and 3 for nodes of the window that ends with `last_step`: [nodes, directions * units].

        `inputs` looks up scaled `aggregate_features` that were computed ahead.
        """
        steps = torch.arange(last_step - self.settings.window + 1, last_step + 2, device=nodes.device)
        bounds = gather(graph.step_bounds, steps.clamp(min=0))

        def convolve(values: Tensor, rows: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
            snapshots = values.split(torch.searchsorted(rows, bounds).diff().tolist())
            products = [each @ matrix for each, matrix in zip(snapshots, weights, strict=True)]
            return torch.cat(products).add_(bias).relu_()

        (first, second), adjacency = self.weights(), Adjacency.of(graph, nodes)
        features = (
            inputs(adjacency.nodes) if inputs else self.scale(self.aggregate_features(graph, adjacency.nodes))
        )
        hidden = convolve(features, adjacency.nodes, first, self.biases[0])
        return convolve(self.mix(adjacency, hidden), nodes, second, self.biases[1])

    def generate(self, neighbourhoods: Tensor) -> Tensor:
        """Equation 6: a synthetic anomaly for each row of equation 4, the adjacency times the embeddings."""
        assert self.generator is not None
        return self.generator(neighbourhoods).relu()

    def classify(self, embeddings: Tensor) -> Tensor:
        """Equation 7, as the log-odds of fraud."""
        return self.classifier(embeddings).squeeze(1)

    def mix(self, adjacency: Adjacency, values: Tensor) -> Tensor:
        """A layer's input: the adjacency times `values`, and on the residual path each row's own values."""
        mixed = adjacency.times(values)
        return (
            torch.cat([mixed, gather(values, adjacency.own_columns)], dim=1)
            if self.settings.residual
            else mixed
        )
