"""Ranking without labels. No encoder can be taught, so the anomaly models read the behaviour features."""

from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.detectors import AnomalyModels, Scale, load_state, save_state
from engine.graph import Graph
from engine.ranking.supervision import CROWD_SIZE, POOL_SIZE, Supervision

_FILE = "unlabelled.safetensors"


def fit_without_labels(graph: Graph, supervision: Supervision, models: Path) -> None:
    rows = np.flatnonzero(supervision.active) if supervision.active.any() else np.arange(len(graph))
    typical, seen = (graph.features[supervision.sample(rows, size)] for size in (CROWD_SIZE, POOL_SIZE))
    scale = Scale.fit(typical)
    save_state(
        models / _FILE,
        {"scale": scale, "anomaly": AnomalyModels.fit(scale(typical), scale(seen), supervision.seed)},
    )


def load_scale(models: Path) -> Scale:
    return Scale(**load_state(models / _FILE)["scale"])


def score_without_labels(graph: Graph, models: Path, pool: Executor) -> NDArray[np.float32]:
    """[accounts, anomaly models]"""
    anomaly = AnomalyModels.restore(load_state(models / _FILE)["anomaly"])
    return np.concatenate(list(pool.map(partial(_score, graph, load_scale(models), anomaly), graph.chunks())))


def _score(graph: Graph, scale: Scale, anomaly: AnomalyModels, chunk: slice) -> NDArray[np.float32]:
    return anomaly.each_score(scale(graph.features[chunk])).astype(np.float32)
