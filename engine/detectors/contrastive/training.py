"""Teaching the encoder with triplet loss (the WAX paper, sections 3.5 and 4.2)."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from engine.detectors.base import Examples
from engine.detectors.contrastive.encoder import Encoder
from engine.detectors.neural import on_device, seeded
from engine.detectors.settings import ContrastiveSettings
from engine.graph import Subgraphs

VALIDATION_SHARE = 0.12
MIN_VALIDATION_EXAMPLES = 12  # of each class; with fewer, every label is needed for learning
VALIDATION_BATCH = 256


def triplet_losses(embeddings: Tensor, margin: float) -> Tensor:
    """The loss of every (anchor, positive, negative) of a batch whose halves are the two classes.

    The result is [class, anchor, positive, negative], and 0 where anchor and positive are one row.
    """
    halves = embeddings.view(2, len(embeddings) // 2, -1)
    within, across = (_distances(halves, others) for others in (halves, halves.flip(0)))
    within = within - torch.eye(halves.shape[1], device=embeddings.device) * (2 + margin)
    return ((within + margin)[..., None] - across[:, :, None]).relu_()


def triplet_loss(embeddings: Tensor, margin: float) -> Tensor:
    """The mean over informative triplets: those whose negative is not yet `margin` further than the positive."""
    losses = triplet_losses(embeddings, margin)
    return losses.sum() / losses.detach().sign().sum().clamp(min=1)


def _distances(left: Tensor, right: Tensor) -> Tensor:
    return (2 - 2 * left @ right.mT).clamp(min=1e-6).sqrt()


def fit_encoder(
    subgraphs: Subgraphs,
    examples: Examples,
    settings: ContrastiveSettings,
    seed: int,
    device: str = "cpu",
    after_epoch: Callable[[], None] = lambda: None,
) -> Encoder:
    random, noise = np.random.default_rng(seed), torch.Generator(device).manual_seed(seed)
    with seeded(seed):
        encoder = Encoder(
            settings, *(part.shape[-1] for part in (subgraphs.accounts, subgraphs.nodes, subgraphs.edges))
        )
    encoder.account_scale.fit(subgraphs.accounts[examples.rows, : encoder.account_width])
    nodes = encoder.nodes_of(on_device(subgraphs), torch.from_numpy(examples.rows))[0].numpy()
    encoder.node_scale.fit(subgraphs.nodes[nodes, : encoder.node_width])
    encoder, graph = encoder.to(device), on_device(subgraphs, device)

    def draw(source: Examples, size: int) -> Tensor:
        classes = (source.where(source.labels == label) for label in (0, 1))
        halves = [
            random.choice(each.rows, size // 2, p=each.weights / each.weights.sum()) for each in classes
        ]
        return torch.as_tensor(np.concatenate(halves), device=device)

    held = random.random(len(examples.rows)) < VALIDATION_SHARE
    enough = np.bincount(examples.labels[held], minlength=2).min() >= MIN_VALIDATION_EXAMPLES
    training = examples.where(~held) if enough else examples
    validation = draw(examples.where(held) if enough else examples, VALIDATION_BATCH)

    optimiser = torch.optim.Adam(
        encoder.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=1)
    best_loss, best_weights = np.inf, encoder.state_dict()
    for _ in range(settings.epochs):
        for _ in range(min(settings.batches_per_epoch, len(training.rows) // settings.batch_size + 1)):
            embeddings = encoder(graph, draw(training, settings.batch_size), noise=noise).embeddings
            optimiser.zero_grad()
            triplet_loss(embeddings, settings.margin).backward()
            optimiser.step()
        with torch.no_grad():
            # The mean over informative triplets stays near the margin however few are left; this one falls.
            loss = float(triplet_losses(encoder(graph, validation).embeddings, settings.margin).mean())
        scheduler.step(loss)
        if loss < best_loss:
            best_loss, best_weights = loss, copy.deepcopy(encoder.state_dict())
        after_epoch()
    encoder.load_state_dict(best_weights)
    return encoder.eval()
