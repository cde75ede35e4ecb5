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
    """Equation 1: each weight matrix is the LSTM's output for the one before. No data enters, so no state is kept."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.initial = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs), gain=2**0.5))
        self.cell = nn.LSTMCell(outputs, outputs)
        with torch.no_grad():
            self.cell.bias_ih.copy_(torch.tensor(_GATE_BIASES).repeat_interleave(outputs))
            self.cell.bias_hh.zero_()

    def forward(self, steps: int) -> Tensor:
        """[steps, inputs, outputs]"""
        weights, memory, evolved = self.initial, self.initial, []
        for _ in range(steps):
            weights, memory = self.cell(weights, (weights, memory))
            evolved.append(weights)
        return torch.stack(evolved)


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
        """Each layer's [window, inputs, outputs], with both directions in one matrix so one product serves both."""
        evolved = [each(self.settings.window) for each in self.evolving]
        evolved = [
            weights.flip(0) if number % self.directions else weights for number, weights in enumerate(evolved)
        ]
        first, second = torch.cat(evolved[: self.directions], dim=2), torch.stack(evolved[self.directions :])
        # In the second layer each direction reads only its own half of the first layer's output.
        second = second.unflatten(2, (self.paths, -1))
        apart = torch.eye(self.directions, device=first.device)
        return first, torch.einsum("dwpio,de->wpdieo", second, apart).flatten(1, 3).flatten(2)

    def aggregate_features(self, graph: Any, nodes: Tensor) -> Tensor:
        """The first layer's A X, which no weight touches and so can be computed once."""
        adjacency = Adjacency.of(graph, nodes)
        return self._mix(adjacency, gather(graph.features, adjacency.nodes).float())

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
            return torch.cat(
                [torch.addmm(bias, *pair) for pair in zip(snapshots, weights, strict=True)]
            ).relu_()

        (first, second), adjacency = self.weights(), Adjacency.of(graph, nodes)
        features = (
            inputs(adjacency.nodes) if inputs else self.scale(self.aggregate_features(graph, adjacency.nodes))
        )
        hidden = convolve(features, adjacency.nodes, first, self.biases[0])
        return convolve(self._mix(adjacency, hidden), nodes, second, self.biases[1])

    def generate(self, adjacency: Adjacency, embeddings: Tensor) -> Tensor:
        """Equations 4 and 6: a synthetic anomaly for each row of `adjacency`, from its neighbourhood's embeddings."""
        assert self.generator is not None
        return self.generator(adjacency.times(embeddings)).relu()

    def classify(self, embeddings: Tensor) -> Tensor:
        """Equation 7, as the log-odds of fraud."""
        return self.classifier(embeddings).squeeze(1)

    def _mix(self, adjacency: Adjacency, values: Tensor) -> Tensor:
        mixed = adjacency.times(values)
        return (
            torch.cat([mixed, gather(values, adjacency.own_columns)], dim=1)
            if self.settings.residual
            else mixed
        )
