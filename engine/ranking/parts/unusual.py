"""Anomaly models without labels. No encoder can be taught, so they read the behaviour features."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

from engine.detectors import AnomalyModels, Scale
from engine.graph import Graph
from engine.ranking.labels.supervision import CROWD_SIZE, POOL_SIZE, Floats
from engine.ranking.parts.base import Models, Part, Scoring, Task, Training
from engine.ranking.parts.contrastive import Anomaly


class Unusual(Anomaly):
    revision = 2

    def weight_among(self, parts: list[Part]) -> float:
        """Unusual is little better than chance at finding fraud, so it gives way to the starter."""
        return 0.0 if any(part.name == "starter" for part in parts) else 1.0

    def fit(self, training: Training) -> list[Task]:
        def task() -> None:
            graph, supervision = training.graph, training.supervision
            rows = np.flatnonzero(supervision.active | ~supervision.active.any())
            typical, seen = (
                graph.features[supervision.sample(rows, size)] for size in (CROWD_SIZE, POOL_SIZE)
            )
            scale = Scale.fit(typical)
            anomaly = AnomalyModels.fit(scale(typical), scale(seen), supervision.seed)
            training.models.save(self.name, 0, scale=scale, anomaly=anomaly)

        return [task]

    def each_score(self, scoring: Scoring) -> Floats:
        return scoring.once(_score_all)

    def score(self, scoring: Scoring) -> Floats:
        return logit(self.each_score(scoring).mean(axis=1, dtype=np.float64).clip(1e-9, 1 - 1e-9))

    def explain(self, models: Models, fold: int, table: pd.DataFrame) -> pd.DataFrame:
        scale = Scale(**models.load(self.name, 0)["scale"])
        own = table[Graph.inside(models.folder.parent).feature_names]
        return pd.DataFrame(scale(own.to_numpy()) ** 2, own.index, own.columns)


def _score_all(scoring: Scoring) -> Floats:
    task = partial(_score, scoring.graph, scoring.models)
    return np.concatenate(list(scoring.pool.map(task, scoring.graph.chunks())))


def _score(graph: Graph, models: Models, chunk: slice) -> Floats:
    states = models.load(Unusual.name, 0)
    scaled = Scale(**states["scale"])(graph.features[chunk])
    return AnomalyModels.restore(states["anomaly"]).each_score(scaled).astype(np.float32)
