"""Training Balanced-BiEGCN on random windows of snapshots."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from engine.detectors.base import Examples
from engine.detectors.descent import Descent, ReplayedDescent
from engine.detectors.neural import gather, on_device, seeded
from engine.detectors.settings import TemporalSettings
from engine.detectors.temporal.adjacency import Adjacency
from engine.detectors.temporal.losses import minibatch_losses
from engine.detectors.temporal.minibatch import Minibatch
from engine.detectors.temporal.network import BiEvolveGCN
from engine.detectors.temporal.sampling import Window, draw_windows, labelled_nodes
from engine.graph import Snapshots


def first_layer_inputs(network: BiEvolveGCN, graph: Any, labelled: Tensor) -> Callable[[Tensor], Tensor]:
    """Fit the network's scale to the labelled nodes, and keep the inputs of all that their losses reach."""
    reached = Adjacency.of(graph, Adjacency.of(graph, labelled).nodes).nodes
    aggregated = network.aggregate_features(graph, reached)
    places = reached.new_zeros(len(graph.accounts))
    places[reached] = torch.arange(len(reached), device=reached.device)
    network.scale.fit(gather(aggregated, places[labelled]).cpu().numpy())
    scaled = network.scale(aggregated)
    return lambda nodes: gather(scaled, gather(places, nodes))


def temporal_descent(network: BiEvolveGCN, inputs: Callable[[Tensor], Tensor], seed: int) -> Descent:
    """Takes `Minibatch`es."""
    settings, noise = network.settings, torch.Generator(network.device).manual_seed(seed)
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)

    def loss(minibatch: Minibatch) -> Tensor:
        return minibatch_losses(network, minibatch, inputs, noise).total(settings)

    return (
        Descent(optimiser, loss) if network.device.type == "cpu" else ReplayedDescent(optimiser, loss, noise)
    )


def _slowing(windows: list[Window], descent: Descent, settings: TemporalSettings) -> Iterator[Window]:
    (weights,) = descent.optimiser.param_groups
    for done, window in enumerate(windows):
        weights["lr"] = settings.learning_rate * (1 - settings.decay * done / len(windows))
        yield window


def fit_temporal(
    snapshots: Snapshots, examples: Examples, settings: TemporalSettings, seed: int, device: str = "cpu"
) -> BiEvolveGCN:
    """Every node of an example's account carries that account's label."""
    with seeded(seed):
        network = BiEvolveGCN(settings, snapshots.features.shape[1])
    network, graph = network.to(device), on_device(snapshots, device)
    windows = list(draw_windows(snapshots, labelled_nodes(snapshots, examples), settings, seed, device))
    if windows:
        inputs = first_layer_inputs(network, graph, torch.cat([each.nodes for each in windows]).unique())
        descent = temporal_descent(network, inputs, seed)
        descent.run(Minibatch.of(graph, window, settings) for window in _slowing(windows, descent, settings))
    return network.eval()


@torch.no_grad()
def synthesise(network: BiEvolveGCN, graph: Any, nodes: Tensor, step: int) -> Tensor:
    """The synthetic anomalies that the generator would make of these nodes of one step."""
    adjacency = Adjacency.of(graph, nodes)
    return network.generate(adjacency.times(network(graph, adjacency.nodes, step)))
