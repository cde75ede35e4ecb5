"""The table of features that the trees and the linear model read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from engine.graph import Exposure, ExposureView, Graph
from engine.ranking.supervision import Rows

Matrix = NDArray[np.float32]


@contextmanager
def holding_table_inputs(graph: Graph) -> Iterator[Exposure]:
    """For making many rows of the table, which gather from all over the arrays: each is mapped just once."""
    with (
        Exposure(graph.links, graph.kept).holding(),
        graph.kept.holding("features", *graph.GATHERED_BY_CONTEXT),
    ):
        yield Exposure(graph.links, graph.kept)


def label_free_columns(graph: Graph, rows: Rows) -> tuple[list[str], Matrix]:
    """The account's own behaviour, then its counterparties'."""
    context = graph.context(rows)
    return [*graph.feature_names, *context], np.hstack([graph.features[rows], _matrix(context)])


def exposure_columns(exposure: ExposureView, rows: Rows, hidden: Sequence[int]) -> tuple[list[str], Matrix]:
    features = exposure.features(rows, hidden)
    return list(features), _matrix(features)


def scoring_table(graph: Graph, exposure: ExposureView, rows: Rows, fold: int) -> tuple[list[str], Matrix]:
    """All columns for accounts of one fold, with that fold's labels hidden."""
    names, label_free = label_free_columns(graph, rows)
    more_names, exposed = exposure_columns(exposure, rows, [fold])
    return names + more_names, np.hstack([label_free, exposed])


def training_exposure(exposure: ExposureView, rows: Rows, held_out: int) -> Matrix:
    """Each row with the held-out fold's labels hidden, and its own fold's too, like a row to score."""
    folds = exposure.folds[rows]
    order = np.argsort(folds, kind="stable")
    parts = [
        exposure_columns(exposure, rows[folds == fold], [held_out, fold])[1] for fold in np.unique(folds)
    ]
    return np.concatenate(parts)[np.argsort(order)]


def _matrix(features: dict[str, NDArray]) -> Matrix:
    return np.array(list(features.values()), np.float32).T
