"""Each piece of work done by our network and by its plain version, from the same weights and batches.

What is prepared once for a whole training is outside the clock on both sides: the plain versions'
standardised subgraphs and normalised adjacency, and our first aggregation.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

from benchmarks.detectors.generated import examples_by_first_feature, random_snapshots, random_subgraphs
from benchmarks.plain import contrastive, temporal
from engine.detectors import (
    ContrastiveSettings,
    TemporalSettings,
    embed_everyone,
    fit_encoder,
    fit_temporal,
    on_device,
)
from engine.detectors.contrastive.training import triplet_loss
from engine.detectors.temporal.training import first_layer_inputs, window_losses

ACCOUNTS = 20_000
ELLIPTIC_NODES, ELLIPTIC_EDGES, ELLIPTIC_STEPS, ELLIPTIC_FEATURES = 203_769, 234_355, 49, 165
ELLIPTIC_LABELLED, ELLIPTIC_FRAUD, ELLIPTIC_TRAINING_STEPS = 46_564 / 203_769, 4545 / 46_564, 30
# Small batches stay in a processor's cache, and large ones spare a GPU its kernel launches.
PLAIN_BATCH_ACCOUNTS = {"cpu": 128, "cuda": 4096}


class Race(NamedTuple):
    title: str
    ours: Callable[[], object]
    plain: Callable[[], object]


def contrastive_races(device: str, scale: float) -> Iterator[Race]:
    settings, subgraphs = ContrastiveSettings(), random_subgraphs(int(ACCOUNTS * scale))
    examples, count = examples_by_first_feature(subgraphs.accounts, 0.25, 0.5), len(subgraphs.accounts)
    encoder = fit_encoder(subgraphs, examples, replace(settings, epochs=0), 0, device)
    plain, noise = contrastive.PlainEncoder(encoder), torch.Generator(device)
    graph = on_device(subgraphs, device)

    shape = ceil(settings.batches_per_epoch * min(scale, 1)), settings.batch_size
    batches = torch.as_tensor(np.random.default_rng(0).choice(examples.rows, shape), device=device)
    each_alone = {
        row: contrastive.ready_made(encoder, graph, batches.new_tensor([row]))
        for row in batches.unique().tolist()
    }

    def our_loss(batch: Tensor) -> Tensor:
        return triplet_loss(encoder(graph, batch, noise=noise).embeddings, settings.margin)

    def plain_loss(batch: Batch) -> Tensor:
        return contrastive.plain_triplet_loss(plain(batch), settings.margin)

    def collated(batch: Tensor) -> Batch:
        return Batch.from_data_list([each_alone[row] for row in batch.tolist()])

    title, ours = (
        f"Contrastive: an epoch of {shape[0]} batches of {shape[1]}",
        _epoch(encoder, our_loss, batches),
    )
    yield Race(title, ours, _epoch(plain, lambda batch: plain_loss(collated(batch)), batches))
    yield Race(
        f"{title}, the plain ones collated for free",
        ours,
        _epoch(plain, plain_loss, list(map(collated, batches))),
    )

    everyone = torch.arange(count, device=device).split(PLAIN_BATCH_ACCOUNTS[device])
    ready = [contrastive.ready_made(encoder, graph, batch) for batch in everyone]
    yield Race(
        f"Contrastive: embedding {count:,} accounts",
        lambda: embed_everyone(encoder.eval(), graph),
        torch.no_grad()(lambda: torch.cat([plain.eval()(batch) for batch in ready])),
    )


def temporal_races(device: str, scale: float) -> Iterator[Race]:
    settings, random = TemporalSettings(), np.random.default_rng(0)
    sizes = int(ELLIPTIC_NODES * scale), int(ELLIPTIC_EDGES * scale), ELLIPTIC_STEPS, ELLIPTIC_FEATURES
    snapshots = random_snapshots(*sizes)
    examples = examples_by_first_feature(snapshots.features, ELLIPTIC_LABELLED, ELLIPTIC_FRAUD)
    network = fit_temporal(snapshots, examples, replace(settings, iterations=0), 0, device)
    graph, noise = on_device(snapshots, device), torch.Generator(device)
    inputs = first_layer_inputs(network, graph, torch.as_tensor(examples.rows, device=device))
    plain, ready = (
        temporal.PlainBiEvolveGCN(network),
        [each.to(device) for each in temporal.ready_made(graph)],
    )
    steps, length = snapshots.step_of(examples.rows), settings.window

    def window(last_step: int, most: int | None) -> tuple:
        inside = np.flatnonzero((steps > last_step - length) & (steps <= last_step))
        drawn = examples.where(np.isin(np.arange(len(steps)), random.permutation(inside)[:most]))
        is_turned = (drawn.labels == 0) & (random.random(len(drawn.rows)) < settings.epsilon)
        columns = drawn.rows, drawn.labels == 1, is_turned
        return last_step, *(torch.as_tensor(each, device=device) for each in columns)

    def our_loss(batch: Any) -> Tensor:
        last_step, nodes, is_fraud, is_turned = batch
        return window_losses(network, graph, last_step, nodes, is_fraud, is_turned, noise, inputs).total(
            settings
        )

    def plain_loss(batch: Any) -> Tensor:
        return plain.loss(ready[batch[0] - length + 1 : batch[0] + 1], *batch[1:])

    sample = settings.nodes_per_snapshot
    for title, most in (("every label", None), (f"{sample} labels a snapshot", length * sample)):
        batches = [window(last, most) for last in range(length - 1, ELLIPTIC_TRAINING_STEPS, length)]
        yield Race(
            f"Balanced-BiEGCN: an epoch on {sizes[0]:,} nodes, {title}",
            _epoch(network, our_loss, batches),
            _epoch(plain, plain_loss, batches),
        )


def _epoch(model: nn.Module, loss: Callable[[Any], Tensor], batches: Iterable) -> Callable[[], None]:
    optimiser = torch.optim.Adam(model.parameters(), fused=True)

    def epoch() -> None:
        model.train()
        for batch in batches:
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()

    return epoch
