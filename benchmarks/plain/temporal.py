"""Balanced-BiEGCN as `GCNConv` layers over whole snapshots, one snapshot and one direction at a time."""

import copy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter

from engine.detectors import BiEvolveGCN


def edge_list(graph: Any) -> Tensor:
    """`Snapshots` of tensors as an `edge_index`, leading from each neighbour to its node."""
    return torch.stack([graph.neighbours.long(), torch.repeat_interleave(graph.edge_bounds.diff())])


def ready_made(graph: Any) -> list[Data]:
    """Each snapshot with its adjacency normalised. `first` is its first node's number in `graph`."""
    edges, snapshots = edge_list(graph), []
    for first, end in pairwise(graph.step_bounds.tolist()):
        own = edges[:, graph.edge_bounds[first] : graph.edge_bounds[end]] - first
        edge_index, edge_weight = gcn_norm(own, num_nodes=end - first)
        x = graph.features[first:end].float()
        snapshots.append(Data(x=x, edge_index=edge_index, edge_weight=edge_weight, first=first))
    return snapshots


class PlainBiEvolveGCN(nn.Module):
    def __init__(self, network: BiEvolveGCN) -> None:
        super().__init__()
        self.parts: Any = copy.deepcopy(network)
        self.settings, self.aggregate = network.settings, SimpleConv()
        self.conv = GCNConv(self.settings.units, self.settings.units, normalize=False).requires_grad_(False)

    def forward(self, window: list[Data]) -> list[Tensor]:
        """Every node's embedding. A short window is the end of a full one."""
        parts, units, length = self.parts, self.settings.units, self.settings.window
        inputs = [self._inputs(snapshot) for snapshot in window]
        directions = []
        for direction in range(parts.directions):
            first, second = (
                self._evolve(parts.evolving[layer * parts.directions + direction], direction == 1)
                for layer in range(2)
            )
            biases, outputs = parts.biases[:, direction * units : (direction + 1) * units], []
            for position, (snapshot, x) in enumerate(zip(window, inputs, strict=True), length - len(window)):
                hidden = (x @ first[position] + biases[0]).relu()
                weights = {"lin.weight": second[position][:units].T, "bias": biases[1]}
                x = functional_call(self.conv, weights, (hidden, snapshot.edge_index, snapshot.edge_weight))
                outputs.append(
                    (x + hidden @ second[position][units:] if self.settings.residual else x).relu()
                )
            directions.append(outputs)
        return [torch.cat(parts, dim=1) for parts in zip(*directions, strict=True)]

    def loss(self, window: list[Data], nodes: Tensor, is_fraud: Tensor, is_turned: Tensor) -> Tensor:
        """Equation 13, summed over the window."""
        losses = []
        for snapshot, x in zip(window, self(window), strict=True):
            here = (nodes >= snapshot.first) & (nodes < snapshot.first + len(x))
            losses.append(
                self._loss(snapshot, x, nodes[here] - snapshot.first, is_fraud[here], is_turned[here])
            )
        return torch.stack(losses).sum()

    def _loss(self, snapshot: Data, x: Tensor, nodes: Tensor, is_fraud: Tensor, is_turned: Tensor) -> Tensor:
        settings, loss, turned = self.settings, x.new_zeros(()), nodes[is_turned]
        if len(turned):
            around = self.aggregate(x, snapshot.edge_index, snapshot.edge_weight)
            made = self.parts.generator(around[turned]).relu()
            noised = x[turned] + torch.randn_like(made) * settings.sigma + settings.mu
            loss = loss + settings.space_weight * (made - noised).norm(dim=1).mean()
            x = x.index_copy(0, turned, made)
        if len(turned) and is_fraud.any():
            (sources, targets), unit = snapshot.edge_index, functional.normalize(x, dim=1)
            similarity = (unit.index_select(0, sources) * unit.index_select(0, targets)).sum(dim=1)
            affinity = scatter(similarity, targets, reduce="mean")
            gap = affinity[nodes[is_fraud]].mean() - affinity[turned].mean()
            loss = loss + settings.adjacency_weight * gap.abs()
        is_anomaly = is_fraud | is_turned
        weights = torch.where(is_anomaly, settings.fraud_weight, settings.normal_weight)
        logits = self.parts.classifier(x[nodes]).squeeze(1)
        return loss + functional.binary_cross_entropy_with_logits(
            logits, is_anomaly.float(), weights, reduction="sum"
        )

    def _inputs(self, snapshot: Data) -> Tensor:
        """The model standardises between aggregating and weighting, so `GCNConv` cannot do both."""
        mixed = self.aggregate(snapshot.x, snapshot.edge_index, snapshot.edge_weight)
        return self.parts.scale(torch.cat([mixed, snapshot.x], dim=1) if self.settings.residual else mixed)

    def _evolve(self, evolving: Any, backward: bool) -> list[Tensor]:
        weights, memory, evolved = evolving.initial, evolving.initial, []
        for _ in range(self.settings.window):
            weights, memory = evolving.cell(weights, (weights, memory))
            evolved.append(weights)
        return evolved[::-1] if backward else evolved
