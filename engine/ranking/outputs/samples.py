"""Embeddings and per-step scores of the accounts that the dashboard draws and compares."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit

from engine.detectors import ANOMALY_MODELS, BiEvolveGCN, embed, on_device, synthesise
from engine.ranking.labels.supervision import Rows
from engine.ranking.parts.contrastive import contrastive_detectors
from engine.ranking.parts.temporal import step_odds, temporal_networks
from engine.ranking.pipeline import Dataset, Ranking
from engine.store import Run

TOP_ACCOUNTS = 5000
MAP_POINTS = 400  # of each kind
# Drawing time follows the number of points, so the time steps share an allowance for each kind.
TEMPORAL_POINTS, FEWEST_POINTS_A_STEP = 1200, 36
_GROUPS = np.array(["unlabelled", "normal", "fraud"])
_MAP_SAMPLE = pa.schema(
    {
        "view": "string",
        "step": "int64",
        "account": "string",
        "group": "string",
        "embedding": pa.list_(pa.float32()),
    }
)


def publish_samples(run: Run, ranking: Ranking, order: Rows) -> None:
    """Embeddings of different groups cannot be compared, so the first group's networks draw every picture."""
    data, scoring, supervision = ranking.data, ranking.scoring, ranking.data.supervision
    graph, keys, sample = data.graph, data.ledger.keys, supervision.sample
    kinds = [np.flatnonzero(supervision.labels == label) for label in (0, 1)] + [supervision.pool]
    queue = order[(supervision.labels[order] < 0) & supervision.active[order]][: MAP_POINTS // 2]
    shown = np.unique(np.concatenate([queue, *(sample(rows, MAP_POINTS) for rows in kinds)]))
    labels, each = supervision.labels[shown], ranking.each_anomaly[shown]
    anomalies = {"account": data.ledger.names(keys[shown]), "label": pa.array(labels, mask=labels < 0)}
    anomalies |= dict(zip(ANOMALY_MODELS, each.T, strict=True)) | {"anomaly_score": each.mean(axis=1)}
    run.put_table("anomaly_sample", pa.table(anomalies))

    notable, embeddings, points = shown[:0], np.zeros((0, 1), np.float32), [_MAP_SAMPLE.empty_table()]
    if ranking.card.mode != "unlabelled":
        encoders = [detector.encoder for detector in scoring.once(contrastive_detectors)]
        graph.kept["fraud"] = fraud = sample(kinds[1], TOP_ACCOUNTS)
        of_fraud = [embed(encoder, graph.subgraphs, fraud) for encoder in encoders]
        graph.kept["fraud_embeddings"] = np.array(of_fraud, np.float16)
        notable = np.unique(np.r_[order[:TOP_ACCOUNTS], sample(supervision.labelled, TOP_ACCOUNTS), shown])
        embeddings, snapshots = embed(encoders[0], graph.subgraphs, notable), graph.snapshots
        nodes = snapshots.nodes_of(notable)
        nodes = nodes[np.argsort(snapshots.accounts[nodes], kind="stable")]
        history = {"key": keys[snapshots.accounts[nodes]], "step": snapshots.step_of(nodes) + 1}
        run.put_table("step_scores", pa.table(history | {"score": expit(scoring.once(step_odds)[nodes])}))
        points.append(_points(data, None, shown, _GROUPS[labels + 1], embeddings[np.isin(notable, shown)]))
        for step in range(snapshots.steps):
            points += _step_points(data, scoring.once(temporal_networks)[0], step)
    lists = pa.FixedSizeListArray.from_arrays(embeddings.ravel(), embeddings.shape[1])
    run.put_table("embeddings", pa.table({"key": keys[notable], "embedding": lists}))
    run.put_table("map_sample", pa.concat_tables(points))


@torch.no_grad()
def _step_points(data: Dataset, network: BiEvolveGCN, step: int) -> Iterator[pa.Table]:
    snapshots, supervision = data.graph.snapshots, data.supervision
    start, end = snapshots.step_bounds[step : step + 2]
    accounts, graph = snapshots.accounts[start:end], on_device(snapshots)
    size = max(TEMPORAL_POINTS // snapshots.steps, FEWEST_POINTS_A_STEP)
    for label in (0 if supervision.mode == "labelled" else -1, 1):
        rows = supervision.sample(accounts[supervision.labels[accounts] == label], min(size, MAP_POINTS))
        nodes = torch.as_tensor(start + np.searchsorted(accounts, rows), device=network.device)
        if len(rows):
            yield _points(data, step + 1, rows, _GROUPS[label + 1], network(graph, nodes, step))
        if len(rows) and label != 1 and network.generator:
            yield _points(
                data, step + 1, rows[::2], "synthetic", synthesise(network, graph, nodes[::2], step)
            )


def _points(data: Dataset, step: int | None, rows: Rows, groups: Any, embeddings: Any) -> pa.Table:
    view, names = "temporal" if step else "contrastive", data.ledger.accounts["account"].take(rows)
    columns = [[view] * len(rows), [step] * len(rows), names, np.broadcast_to(groups, len(rows)).tolist()]
    return pa.table([*columns, embeddings.tolist()], schema=_MAP_SAMPLE)
