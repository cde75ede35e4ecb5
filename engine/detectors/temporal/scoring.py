"""Scoring a whole snapshot layer by layer, in pieces that stay in the processor's cache."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from engine.detectors.neural import gather
from engine.detectors.temporal.adjacency import Adjacency
from engine.detectors.temporal.network import BiEvolveGCN

_NODES_AT_ONCE = {"cpu": 4096, "cuda": 262_144}


@torch.no_grad()
def score_snapshot(networks: Sequence[BiEvolveGCN], graph: Any, step: int, scorers: Tensor) -> Tensor:
    """The log-odds of a step's nodes, on the CPU. `scorers` holds the number of each node's network."""
    start, end = graph.step_bounds[step : step + 2].tolist()
    device, odds = networks[0].device, torch.zeros(end - start)
    size, nodes = _NODES_AT_ONCE[device.type], torch.arange(start, end, device=device)
    aggregated = [networks[0].aggregate_features(graph, piece) for piece in nodes.split(size)]
    hidden = torch.empty(len(nodes), networks[0].biases.shape[1], device=device)
    for number in scorers.unique().tolist():
        network, is_own = networks[number], scorers == number
        (first, second), biases = (weights[-1] for weights in network.weights()), network.biases
        for inputs, outputs in zip(aggregated, hidden.split(size), strict=True):
            torch.addmm(biases[0], network.scale(inputs), first, out=outputs).relu_()
        found = []
        for piece in nodes[is_own.to(device)].split(size):
            adjacency = Adjacency.of(graph, piece)
            mixed = network.mix(adjacency, gather(hidden, adjacency.nodes - start))
            found.append(network.classify(torch.addmm(biases[1], mixed, second).relu_()))
        odds[is_own] = torch.cat(found).cpu()
    return odds
