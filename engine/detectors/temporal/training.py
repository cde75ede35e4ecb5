"""Training Balanced-BiEGCN on random windows of snapshots."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.detectors.base import Examples
from engine.detectors.neural import gather, on_device, seeded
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
    turned, fraud = Adjacency.of(graph, nodes[is_turned]), Adjacency.of(graph, nodes[is_fraud])
    needed = torch.unique(torch.cat([nodes, turned.nodes, fraud.nodes]))
    own, around_turned, around_fraud = (
        torch.searchsorted(needed, each) for each in (nodes, turned.nodes, fraud.nodes)
    )
    embeddings = network(graph, needed, last_step, inputs)
    made = network.generate(turned, gather(embeddings, around_turned))
    replaced = embeddings.index_copy(0, own[is_turned], made)

    steps = torch.searchsorted(graph.step_bounds.to(nodes.device), nodes, right=True) - 1
    return Losses(
        classification_loss(network.classify(gather(replaced, own)), is_fraud | is_turned, settings),
        adjacency_loss(
            affinity(fraud, gather(replaced, around_fraud)),
            steps[is_fraud],
            affinity(turned, gather(replaced, around_turned)),
            steps[is_turned],
            last_step + 1,
        ),
        space_loss(
            made, noised(gather(embeddings, own[is_turned]), settings, noise), steps[is_turned], last_step + 1
        ),
    )


def fit_temporal(
    snapshots: Snapshots,
    examples: Examples,
    settings: TemporalSettings,
    seed: int,
    device: str = "cpu",
    after_epoch: Callable[[], None] = lambda: None,
) -> BiEvolveGCN:
    """Every node of an example's account carries that account's label."""
    random, noise = np.random.default_rng(seed), torch.Generator(device).manual_seed(seed)
    with seeded(seed):
        network = BiEvolveGCN(settings, snapshots.features.shape[1])
    network, graph = network.to(device), on_device(snapshots, device)
    nodes = snapshots.nodes_of(examples.rows)
    order = np.argsort(examples.rows)
    owners = order[np.searchsorted(examples.rows, snapshots.accounts[nodes], sorter=order)]
    is_fraud, steps = examples.labels[owners] == 1, snapshots.step_of(nodes)
    # A long life must not give an account more say.
    weights = examples.weights[owners] / np.bincount(owners)[owners]

    targets = torch.as_tensor(nodes, device=device)
    reached = Adjacency.of(graph, Adjacency.of(graph, targets).nodes).nodes
    aggregated = network.aggregate_features(graph, reached)
    network.scale.fit(gather(aggregated, torch.searchsorted(reached, targets)).cpu().numpy())
    aggregated = network.scale(aggregated)

    def inputs(wanted: Tensor) -> Tensor:
        return gather(aggregated, torch.searchsorted(reached, wanted))

    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    step_starts = np.searchsorted(steps, np.arange(snapshots.steps + 1))
    for iteration in range(settings.iterations):
        # Windows are drawn through one of their nodes, so each holds labels and busy periods come up more often.
        anchor = steps[random.choice(len(nodes), p=weights / weights.sum())]
        last_step = int(min(anchor + random.integers(settings.window), snapshots.steps - 1))
        start, end = step_starts[max(last_step - settings.window + 1, 0)], step_starts[last_step + 1]
        chances = weights[start:end] / weights[start:end].sum()
        drawn = start + np.unique(
            random.choice(end - start, settings.window * settings.nodes_per_snapshot, p=chances)
        )
        is_turned = ~is_fraud[drawn] & (random.random(len(drawn)) < settings.epsilon)
        batch = (torch.as_tensor(each, device=device) for each in (nodes[drawn], is_fraud[drawn], is_turned))
        optimiser.zero_grad()
        window_losses(network, graph, last_step, next(batch), next(batch), next(batch), noise, inputs).total(
            settings
        ).backward()
        optimiser.step()
        if (iteration + 1) % _REPORT_EVERY == 0:
            after_epoch()
    return network.eval()


@torch.no_grad()
def synthesise(network: BiEvolveGCN, graph: Any, nodes: Tensor, step: int) -> Tensor:
    """The synthetic anomalies that the generator would make of these nodes of one step."""
    adjacency = Adjacency.of(graph, nodes)
    return network.generate(adjacency, network(graph, adjacency.nodes, step))
