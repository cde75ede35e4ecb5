"""Scoring every account with the saved models that left it out."""

from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from engine.graph import Exposure, Graph
from engine.progress import Progress
from engine.ranking.networks import Contrastive, load_temporal, score_contrastive, score_temporal
from engine.ranking.settings import Settings
from engine.ranking.supervision import GROUPS, Rows
from engine.ranking.table import holding_table_inputs, scoring_table
from engine.ranking.tabular import load_fold

# Past this, one model's certainty would drown the others.
MAX_LOG_ODDS = 15.0


def score_parts(
    graph: Graph,
    folder: Path,
    settings: Settings,
    judged: Rows,
    device: str,
    pool: Executor,
    progress: Progress,
) -> dict[str, NDArray]:
    """Each part's log-odds for every account, and what else the models give.

    `graph` has its exposure prepared. The trees-only baseline scores the `judged` accounts alone.
    """
    progress("Scoring with the trees", 0)
    with holding_table_inputs(graph):
        chunks = list(pool.map(partial(_score_tables, graph, folder, judged), graph.chunks()))
    parts = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    progress("Scoring with the contrastive detector", 0.35)
    found = score_contrastive(
        graph, [Contrastive.load(folder, g, settings, device) for g in range(GROUPS)], pool
    )
    progress("Scoring with the temporal detector", 0.7)
    temporal = score_temporal(
        graph, [load_temporal(folder, g, settings, device) for g in range(GROUPS)], pool
    )
    return parts | {
        "linear": np.clip(parts["linear"], -MAX_LOG_ODDS, MAX_LOG_ODDS),
        "temporal": np.clip(temporal, -MAX_LOG_ODDS, MAX_LOG_ODDS).astype(np.float32),
        "contrastive": soft_logit(found["contrastive"]),
        "anomaly": soft_logit(found["each_anomaly"].mean(axis=1)),
        "each_anomaly": found["each_anomaly"],
    }


def soft_logit(shares: NDArray) -> NDArray[np.float32]:
    """Log-odds of scores that can be exactly 0 or 1."""
    return logit(0.002 + 0.996 * shares).astype(np.float32)


def _score_tables(graph: Graph, folder: Path, judged: Rows, chunk: slice) -> dict[str, NDArray]:
    exposure, folds = Exposure(graph.links, graph.kept), graph.kept["folds"][chunk]
    parts: dict[str, NDArray] = {}
    for fold in np.unique(folds).tolist():
        rows = chunk.start + np.flatnonzero(folds == fold)
        table = scoring_table(graph, exposure.view(fold % GROUPS), rows, fold)[1]
        for name, odds in load_fold(folder, fold).score(table, np.isin(rows, judged)).items():
            parts.setdefault(name, np.empty(len(folds), np.float32))[folds == fold] = odds
    return parts
