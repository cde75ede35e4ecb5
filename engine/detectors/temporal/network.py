"""Bi-EvolveGCN with its generator and classifier (Balanced-BiEGCN, equations 1-4, 6 and 7)."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from engine.detectors.neural import Network, Standardise, gather, prefers_fixed_shapes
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
        memory = torch.addcmul(keep.sigmoid() * memory, admit.sigmoid(), new.tanh())
        weights = show.sigmoid() * memory.tanh()
        evolved.append(weights)
    forward, *backward = torch.stack(evolved, dim=1)
    return torch.stack([forward, *(each.flip(0) for each in backward)]).mT


class Reach(NamedTuple):
    """Some nodes of a window with their neighbours, and the position of each one's snapshot in the window."""

    adjacency: Adjacency
    positions: Tensor  # of the rows
    reached_positions: Tensor  # of `adjacency.nodes`

    @classmethod
    def of(cls, graph: Any, nodes: Tensor, last_step: int, settings: TemporalSettings) -> "Reach":
        adjacency = Adjacency.of(graph, nodes, settings.residual)
        later_steps = torch.arange(last_step - settings.window + 2, last_step + 1, device=nodes.device)
        bounds = gather(graph.step_bounds, later_steps.clamp(min=0))
        return cls(
            adjacency, *(torch.bucketize(each, bounds, right=True) for each in (nodes, adjacency.nodes))
        )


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
        first = first.permute(1, 2, 0, 3).flatten(2)
        # In the second layer each direction reads only its own half of the first layer's output.
        second = second.unflatten(2, (self.paths, -1))
        apart = torch.eye(self.directions, device=first.device)
        return first, torch.einsum("dwpio,de->wpdieo", second, apart).flatten(1, 3).flatten(2)

    def aggregate_features(self, graph: Any, nodes: Tensor) -> Tensor:
        """The first layer's A X, which no weight touches and so can be computed once."""
        adjacency = Adjacency.of(graph, nodes, self.settings.residual)
        return adjacency.times(gather(graph.features, adjacency.nodes).float())

    def forward(self, graph: Any, nodes: Tensor, last_step: int) -> Tensor:
        """The embeddings [nodes, directions * units] of nodes of the window that ends with `last_step`."""
        reach = Reach.of(graph, nodes, last_step, self.settings)
        return self.embed(reach, self.scale(self.aggregate_features(graph, reach.adjacency.nodes)))

    def embed(self, reach: Reach, inputs: Tensor) -> Tensor:
        """Equations 2 and 3, from the scaled `aggregate_features` of the nodes in reach."""
        first, second = self.weights()
        hidden = _convolve(inputs, reach.reached_positions, first, self.biases[0])
        return _convolve(reach.adjacency.times(hidden), reach.positions, second, self.biases[1])

    def generate(self, neighbourhoods: Tensor) -> Tensor:
        """Equation 6: a synthetic anomaly for each row of equation 4, the adjacency times the embeddings."""
        assert self.generator is not None
        return self.generator(neighbourhoods).relu()

    def classify(self, embeddings: Tensor) -> Tensor:
        """Equation 7, as the log-odds of fraud."""
        return self.classifier(embeddings).squeeze(1)


def _convolve(values: Tensor, positions: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """Each row times the matrix of its position in the window."""
    if prefers_fixed_shapes(values):
        every = (values @ weights.transpose(0, 1).flatten(1)).unflatten(1, (len(weights), -1))
        products = every.take_along_dim(positions[:, None, None], dim=1)[:, 0]
    else:
        snapshots = values.split(torch.bincount(positions, minlength=len(weights)).tolist())
        products = torch.cat([each @ matrix for each, matrix in zip(snapshots, weights, strict=True)])
    return products.add_(bias).relu_()
