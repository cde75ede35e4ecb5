"""A device's results against the CPU's. Plain functions, so that a GPU machine needs no test runner."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from benchmarks.detectors.generated import examples_by_first_feature, random_snapshots, random_subgraphs
from engine.detectors import (
    ContrastiveSettings,
    TemporalSettings,
    embed_everyone,
    fit_encoder,
    fit_temporal,
    on_device,
    score_snapshot,
)
from engine.detectors.contrastive.training import triplet_loss
from engine.detectors.temporal.training import window_losses

# cuDNN's LSTM multiplies in TF32, and stored levels have half precision.
TOLERANCE = 5e-3


def encoder_agrees(device: str) -> None:
    """Trained on the device, it gives the CPU's embeddings and gradients."""
    subgraphs, settings = random_subgraphs(300), ContrastiveSettings(epochs=1, batches_per_epoch=2)
    trained = fit_encoder(
        subgraphs, examples_by_first_feature(subgraphs.accounts, 0.8, 0.5), settings, 0, device
    )

    def compute(encoder: Any, graph: Any) -> tuple[Tensor, Tensor]:
        embeddings = encoder(graph, torch.arange(64, device=encoder.device)).embeddings
        # With this margin every triplet is informative, so rounding cannot change which ones count.
        return embed_everyone(encoder, graph), triplet_loss(embeddings, margin=2.5)

    _compare(trained, subgraphs, compute, device)


def temporal_network_agrees(device: str) -> None:
    """Trained on the device, it gives the CPU's scores, losses and gradients."""
    snapshots = random_snapshots(600, 900, 6, 12)
    settings = replace(TemporalSettings(), iterations=3, sigma=0.0)  # each device draws its own noise
    trained = fit_temporal(
        snapshots, examples_by_first_feature(snapshots.features, 0.5, 0.3), settings, 0, device
    )

    def compute(network: Any, graph: Any) -> tuple[Tensor, Tensor]:
        nodes, noise = torch.arange(100, 600, 3, device=network.device), torch.Generator(network.device)
        losses = window_losses(network, graph, 5, nodes, nodes % 5 == 0, nodes % 5 == 1, noise)
        return score_snapshot([network], graph, 5, torch.zeros(100, dtype=torch.int8)), losses.total(settings)

    _compare(trained, snapshots, compute, device)


def _compare(
    trained: Any, arrays: Any, compute: Callable[[Any, Any], tuple[Tensor, Tensor]], device: str
) -> None:
    def results(network_on: str, graph_on: str) -> list[Tensor]:
        # cuDNN's LSTM gives gradients only in training mode, which changes nothing else in these networks.
        network = type(trained).restore(trained.state(), trained.settings, network_on).train()
        outputs, loss = compute(network, on_device(arrays, graph_on))
        gradients = torch.autograd.grad(loss, list(network.parameters()))
        return [each.detach().cpu() for each in (outputs, loss, *gradients)]

    expected = results("cpu", "cpu")
    for graph_on in (device, "cpu"):  # a graph too large for the device stays in main memory
        torch.testing.assert_close(results(device, graph_on), expected, rtol=TOLERANCE, atol=TOLERANCE)


GPU_CHECKS = (encoder_agrees, temporal_network_agrees)
