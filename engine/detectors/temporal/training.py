"""Training Balanced-BiEGCN on random windows of snapshots."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from engine.detectors.base import Examples
from engine.detectors.neural import distinct, gather, on_device, seeded
from engine.detectors.settings import TemporalSettings
from engine.detectors.temporal.adjacency import Adjacency
from engine.detectors.temporal.losses import (
    Losses,
    adjacency_loss,
    affinity,
    classification_loss,
    noised,
    space_loss,
)
from engine.detectors.temporal.network import BiEvolveGCN
from engine.detectors.temporal.sampling import draw_windows, labelled_nodes
from engine.graph import Snapshots

_REPORT_EVERY = 25


def window_losses(
    network: BiEvolveGCN,
    graph: Any,
    last_step: int,
    nodes: Tensor,
    is_fraud: Tensor,
    is_turned: Tensor,
    noise: torch.Generator,
    inputs: Callable[[Tensor], Tensor] | None = None,
) -> Losses:
    """The losses over labelled `nodes` of one window. The generator turns the normal ones in `is_turned`."""
    settings = network.settings
    if not is_turned.any():
        logits = network.classify(network(graph, nodes, last_step, inputs))
        return Losses(
            classification_loss(logits, is_fraud, settings), logits.new_zeros(()), logits.new_zeros(())
        )

    # Only the anomalies, real and synthetic, need their neighbours' embeddings too.
    is_anomaly = is_fraud | is_turned
    anomalies, is_made = Adjacency.of(graph, nodes[is_anomaly]), is_turned[is_anomaly]
    needed, places = distinct(torch.cat([nodes, anomalies.nodes]))
    own, around = places.split([len(nodes), len(anomalies.nodes)])
    anomalies, turned = (
        anomalies._replace(nodes=needed, columns=gather(around, anomalies.columns)),
        own[is_turned],
    )
    embeddings = network(graph, needed, last_step, inputs)
    made = network.generate(anomalies.times(embeddings)[is_made])
    replaced = embeddings.index_copy(0, turned, made)

    steps = torch.searchsorted(graph.step_bounds.to(nodes.device), nodes[is_anomaly], right=True) - 1
    return Losses(
        classification_loss(network.classify(gather(replaced, own)), is_anomaly, settings),
        adjacency_loss(affinity(anomalies, replaced), is_made, steps, last_step + 1),
        space_loss(made, noised(gather(embeddings, turned), settings, noise), steps[is_made], last_step + 1),
    )


def first_layer_inputs(network: BiEvolveGCN, graph: Any, labelled: Tensor) -> Callable[[Tensor], Tensor]:
    """Fit the network's scale to the labelled nodes, and keep the inputs of all that their losses reach."""
    reached = Adjacency.of(graph, Adjacency.of(graph, labelled).nodes).nodes
    aggregated = network.aggregate_features(graph, reached)
    places = reached.new_zeros(len(graph.accounts))
    places[reached] = torch.arange(len(reached), device=reached.device)
    network.scale.fit(gather(aggregated, places[labelled]).cpu().numpy())
    scaled = network.scale(aggregated)
    return lambda nodes: gather(scaled, gather(places, nodes))


def fit_temporal(
    snapshots: Snapshots,
    examples: Examples,
    settings: TemporalSettings,
    seed: int,
    device: str = "cpu",
    after_epoch: Callable[[], None] = lambda: None,
) -> BiEvolveGCN:
    """Every node of an example's account carries that account's label."""
    with seeded(seed):
        network = BiEvolveGCN(settings, snapshots.features.shape[1])
    network, graph = network.to(device), on_device(snapshots, device)
    labelled, noise = labelled_nodes(snapshots, examples), torch.Generator(device).manual_seed(seed)
    inputs = first_layer_inputs(network, graph, torch.as_tensor(labelled.rows, device=device))
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    for iteration, window in enumerate(draw_windows(snapshots, labelled, settings, seed, device), 1):
        optimiser.zero_grad()
        window_losses(network, graph, *window, noise, inputs).total(settings).backward()
        optimiser.step()
        if iteration % _REPORT_EVERY == 0:
            after_epoch()
    return network.eval()


@torch.no_grad()
def synthesise(network: BiEvolveGCN, graph: Any, nodes: Tensor, step: int) -> Tensor:
    """The synthetic anomalies that the generator would make of these nodes of one step."""
    adjacency = Adjacency.of(graph, nodes)
    return network.generate(adjacency.times(network(graph, adjacency.nodes, step)))
