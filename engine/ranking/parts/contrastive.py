"""The WAX paper's contrastive detector, and the anomaly models on its embeddings, for each group of folds."""

from functools import partial

import numpy as np
from scipy.special import logit

from engine import detectors
from engine.graph import Subgraphs
from engine.ranking.labels.supervision import GROUPS, Floats
from engine.ranking.parts.base import Part, Scoring, Task, Training


class Contrastive(Part):
    name, title, usual_weight, is_network = "contrastive", "Contrastive detector", 0.06, True
    revision = 2

    def fit(self, training: Training) -> list[Task]:
        def task(subgraphs: Subgraphs, group: int) -> None:
            examples, settings = training.examples_of_group(group), training.models.settings
            fitted = detectors.ContrastiveDetector.fit(
                subgraphs, examples, settings.contrastive, settings.seed + group, training.device
            )
            training.models.save(self.name, group, **vars(fitted))

        subgraphs = training.graph.subgraphs  # mapped once for all threads: a training touches most pages
        return [partial(task, subgraphs, group) for group in range(GROUPS)]

    def score(self, scoring: Scoring) -> Floats:
        return _soft_logit(scoring.once(_embed)[0])


class Anomaly(Part):
    name, title, usual_weight = "anomaly", "Anomaly models", 0.02

    def each_score(self, scoring: Scoring) -> Floats:
        """[accounts, anomaly models], from 0 to 1."""
        return scoring.once(_embed)[1]

    def score(self, scoring: Scoring) -> Floats:
        return _soft_logit(self.each_score(scoring).mean(axis=1))


def contrastive_detectors(scoring: Scoring) -> list["detectors.ContrastiveDetector"]:
    models, restore = scoring.models, detectors.ContrastiveDetector.restore
    states = (models.load(Contrastive.name, group) for group in range(GROUPS))
    return [restore(each, models.settings.contrastive, scoring.device) for each in states]


def _embed(scoring: Scoring) -> tuple[Floats, Floats]:
    """The forest's and the anomaly models' scores. What explains them is kept in the run."""
    from engine.ranking.parts.embedding import embed_accounts

    found = embed_accounts(scoring.graph, scoring.known, scoring.once(contrastive_detectors), scoring.pool)
    for name in ("embeddings", "attended", "attended_weights", "slice_weights"):
        scoring.graph.kept[name] = getattr(found, name)
    return found.fraud_share, found.each_anomaly


def _soft_logit(shares: Floats) -> Floats:
    """Log-odds of scores that can be exactly 0 or 1."""
    return logit(0.002 + 0.996 * shares).astype(np.float32)
