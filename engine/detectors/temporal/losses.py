"""Balanced-BiEGCN's losses (equations 5 and 8-13). Each is taken per snapshot and summed over the window."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import scatter

from engine.detectors.neural import gather
from engine.detectors.settings import TemporalSettings
from engine.detectors.temporal.adjacency import Adjacency


class Losses(NamedTuple):
    classification: Tensor
    adjacency: Tensor
    space: Tensor

    def total(self, settings: TemporalSettings) -> Tensor:
        """Equation 13."""
        return (
            self.classification
            + settings.adjacency_weight * self.adjacency
            + settings.space_weight * self.space
        )


def classification_loss(logits: Tensor, is_fraud: Tensor, settings: TemporalSettings) -> Tensor:
    """Equation 12, with the minus sign that the paper omits. As a mean it would drown in the other two."""
    weights = torch.where(is_fraud, settings.fraud_weight, settings.normal_weight)
    return functional.binary_cross_entropy_with_logits(logits, is_fraud.float(), weights, reduction="sum")


def affinity(adjacency: Adjacency, embeddings: Tensor) -> Tensor:
    """Equations 8 and 9: each row's mean cosine similarity to its neighbours, itself among them."""
    # A cheaper `functional.normalize`; the floor bounds the gradient of a row that ReLU has emptied.
    directions = embeddings * torch.linalg.vector_norm(embeddings, dim=1, keepdim=True).clamp(min=1e-6) ** -1
    counts = torch.bincount(adjacency.owners, minlength=len(adjacency.starts))
    means = adjacency._replace(weights=1 / gather(counts, adjacency.owners)).times(directions)
    return (means * gather(directions, adjacency.own_columns)).sum(dim=1)


def adjacency_loss(affinities: Tensor, is_made: Tensor, own_steps: Tensor, steps: int) -> Tensor:
    """Equation 10: the gap between synthetic and real anomalies' mean affinity, in steps that have both."""
    kinds = 2 * own_steps + is_made
    has_both = torch.bincount(kinds, minlength=2 * steps).view(steps, 2).all(dim=1)
    real, made = scatter(affinities, kinds, 0, 2 * steps, "mean").view(steps, 2).T
    return ((real - made).abs() * has_both).sum()


def noised(embeddings: Tensor, settings: TemporalSettings, noise: torch.Generator) -> Tensor:
    """Equation 5. The paper writes sigma squared but tunes sigma; here sigma is the standard deviation."""
    draws = torch.randn(embeddings.shape, generator=noise, device=embeddings.device)
    return embeddings + draws * settings.sigma + settings.mu


def space_loss(made: Tensor, sources: Tensor, made_steps: Tensor, steps: int) -> Tensor:
    """Equation 11: the mean distance from each synthetic anomaly to its noised source."""
    return scatter(torch.linalg.vector_norm(made - sources, dim=1), made_steps, 0, steps, "mean").sum()
