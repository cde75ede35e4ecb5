"""The two graph detectors of one group of folds: fitting them, and scoring that group's accounts."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor

from engine.detectors import (
    AnomalyModels,
    BiEvolveGCN,
    Encoder,
    Examples,
    Forest,
    encode_from,
    fit_encoder,
    last_level,
    level_rows,
    load_state,
    on_device,
    save_state,
    score_snapshot,
)
from engine.graph import Arrays, Graph, Subgraphs
from engine.ranking.settings import Settings
from engine.ranking.supervision import GROUPS, Rows

TOP_ATTENDED = 3
_EMBEDDED_AT_ONCE = 1024


@dataclass(frozen=True)
class Contrastive:
    encoder: Encoder
    forest: Forest
    anomaly: AnomalyModels

    @classmethod
    def fit(
        cls,
        subgraphs: Subgraphs,
        examples: Examples,
        settings: Settings,
        seed: int,
        device: str,
        tick: Callable[[], None],
    ) -> Self:
        encoder = fit_encoder(subgraphs, examples, settings.contrastive, seed, device, tick)
        # The crowd outnumbers the labels but weighs little, so it is thinned out to its weight's worth.
        random = np.random.default_rng(seed)
        chances = np.minimum(examples.weights * 4, 1)
        kept = examples._replace(weights=examples.weights / chances).where(
            random.random(len(chances)) < chances
        )
        embeddings = embed(encoder, subgraphs, kept.rows)
        normal = kept.labels == 0
        typical = random.choice(
            embeddings[normal], normal.sum(), p=kept.weights[normal] / kept.weights[normal].sum()
        )
        with threadpool_limits(1, "openmp"):
            anomaly = AnomalyModels.fit(typical, embeddings, seed)
        return cls(encoder, Forest.fit(embeddings, kept, settings.contrastive.forest_trees, seed), anomaly)

    def save(self, folder: Path, group: int) -> None:
        save_state(folder / f"contrastive-{group}.safetensors", vars(self))

    @classmethod
    def load(cls, folder: Path, group: int, settings: Settings, device: str) -> Self:
        states = load_state(folder / f"contrastive-{group}.safetensors")
        encoder = Encoder.restore(states["encoder"], settings.contrastive, device)
        return cls(encoder, Forest(**states["forest"]), AnomalyModels.restore(states["anomaly"]))


def save_temporal(network: BiEvolveGCN, folder: Path, group: int) -> None:
    save_state(folder / f"temporal-{group}.safetensors", {"network": network})


def load_temporal(folder: Path, group: int, settings: Settings, device: str) -> BiEvolveGCN:
    state = load_state(folder / f"temporal-{group}.safetensors")["network"]
    return BiEvolveGCN.restore(state, settings.temporal, device)


@torch.no_grad()
def embed(encoder: Encoder, subgraphs: Subgraphs, rows: Rows) -> NDArray[np.float32]:
    """Embeddings of a few thousand accounts, each from its own two hops."""
    graph, batches = on_device(subgraphs), torch.as_tensor(rows).split(_EMBEDDED_AT_ONCE)
    found = [encoder(graph, batch.to(encoder.device)).embeddings.cpu() for batch in batches if len(batch)]
    return torch.cat([torch.empty(0, encoder.settings.units), *found]).numpy()


def score_contrastive(graph: Graph, models: list[Contrastive], pool: Executor) -> dict[str, NDArray]:
    """Every account's contrastive and anomaly scores. Its embedding and attention go to `graph.kept`."""
    subgraphs = on_device(graph.subgraphs, models[0].encoder.device.type)
    results: list[dict[str, NDArray]] = []
    for group, model in enumerate(models):
        if subgraphs.nodes.is_cuda:
            level = last_level(model.encoder, subgraphs)
            results += pool.map(partial(_score_chunk, graph, model, group, subgraphs, level), graph.chunks())
        else:
            results += _score_through_disk(graph, model, group, pool)
    places = np.argsort(np.concatenate([result.pop("rows") for result in results]))
    merged = {
        name: np.concatenate([result.pop(name) for result in results])[places] for name in list(results[0])
    }
    for name in ("embeddings", "attended", "attended_weights", "slice_weights"):
        graph.kept[name] = merged.pop(name)
    return merged


def _score_through_disk(
    graph: Graph, model: Contrastive, group: int, pool: Executor
) -> list[dict[str, NDArray]]:
    """Levels are files, so that they need not fit in memory and a cluster's workers can share them."""
    levels, settings = graph.scratch.inside("levels"), model.encoder.settings
    for number in range(settings.layers):
        levels.allocate(str(number), (len(graph.subgraphs.nodes), settings.units), np.float16)
        with levels.holding(*[str(number - 1)] if number else []):
            list(pool.map(partial(_store_level, graph, model.encoder, levels, number), graph.chunks()))
    with levels.holding(str(settings.layers - 1)):
        results = list(pool.map(partial(_score_stored_chunk, graph, model, group, levels), graph.chunks()))
    levels.discard()
    return results


def _store_level(graph: Graph, encoder: Encoder, levels: Arrays, number: int, chunk: slice) -> None:
    subgraphs = on_device(graph.subgraphs)
    below = torch.from_numpy(levels[str(number - 1)]) if number else None
    rows = level_rows(encoder, subgraphs, number, chunk, below)
    levels.write(str(number), chunk.start * subgraphs.slices, rows.numpy())


def _score_stored_chunk(
    graph: Graph, model: Contrastive, group: int, levels: Arrays, chunk: slice
) -> dict[str, NDArray]:
    level = torch.from_numpy(levels[str(model.encoder.settings.layers - 1)])
    return _score_chunk(graph, model, group, on_device(graph.subgraphs), level, chunk)


def _score_chunk(
    graph: Graph, model: Contrastive, group: int, subgraphs: Any, level: Tensor, chunk: slice
) -> dict[str, NDArray]:
    rows = chunk.start + np.flatnonzero(graph.kept["folds"][chunk] % GROUPS == group)
    encoded = encode_from(model.encoder, subgraphs, torch.as_tensor(rows), level)
    embeddings, attention = (part.cpu().numpy() for part in encoded)
    flat = attention.reshape(len(rows), np.prod(attention.shape[1:]))
    top = np.argsort(-flat, axis=1, kind="stable")[:, :TOP_ATTENDED]
    neighbours = graph.subgraphs.neighbours.reshape(len(subgraphs.accounts), -1)[rows[:, None], top]
    return {
        "rows": rows,
        "contrastive": model.forest.score(embeddings),
        "each_anomaly": model.anomaly.each_score(embeddings).astype(np.float32),
        "embeddings": embeddings.astype(np.float16),
        "attended": neighbours // subgraphs.slices,
        "attended_weights": np.take_along_axis(flat, top, axis=1).astype(np.float16),
        "slice_weights": attention.sum(axis=2).astype(np.float16),
    }


def score_temporal(graph: Graph, networks: list[BiEvolveGCN], pool: Executor) -> NDArray[np.float64]:
    """Every account's log-odds: the mean over the steps in which it was active, which go to scratch."""
    snapshots, count = graph.snapshots, len(graph)
    graph.scratch.allocate("step_odds", snapshots.accounts.shape, np.float32)
    list(pool.map(partial(_score_step, graph, networks), range(snapshots.steps)))
    totals, steps = (
        np.bincount(snapshots.accounts, each, count) for each in (graph.scratch["step_odds"], None)
    )
    return np.where(steps > 0, totals / np.maximum(steps, 1), -np.inf)


def _score_step(graph: Graph, networks: list[BiEvolveGCN], step: int) -> None:
    snapshots = graph.snapshots
    start, end = snapshots.step_bounds[step : step + 2]
    if start == end:
        return
    groups = graph.kept["folds"][snapshots.accounts[start:end]] % GROUPS
    odds = score_snapshot(networks, snapshots.alone(step), torch.from_numpy(groups))
    graph.scratch.write("step_odds", start, odds.numpy())
