"""Random graphs in the shapes that the detectors read. They serve speed and agreement, never accuracy."""

import numpy as np
from numpy.typing import NDArray

from engine.detectors import Examples
from engine.graph import Snapshots, Subgraphs

SLICES, FAN_OUT, SLICE_FEATURES, EDGE_FEATURES = 4, 6, 18, 7


def random_subgraphs(accounts: int, features: int = 107, seed: int = 0) -> Subgraphs:
    """An account has 1 to 4 slices and a slice 0 to 6 neighbours, each count as likely as the others."""
    random, nodes = np.random.default_rng(seed), accounts * SLICES
    lengths = random.integers(1, SLICES + 1, accounts)
    owners = np.arange(nodes)[:, None] // SLICES
    others = (owners + random.integers(1, accounts, (nodes, FAN_OUT))) % accounts
    present = np.arange(FAN_OUT) < random.integers(FAN_OUT + 1, size=(nodes, 1))
    present &= np.arange(nodes)[:, None] % SLICES < lengths[owners]
    history = random.standard_normal((accounts, features), np.float32)
    history[history > 2] = np.nan
    edges = random.standard_normal((nodes, FAN_OUT, EDGE_FEATURES), np.float32) * present[..., None]
    return Subgraphs(
        history,
        lengths.astype(np.int8),
        random.standard_normal((nodes, SLICE_FEATURES), np.float32).astype(np.float16),
        np.where(present, others * SLICES + random.integers(lengths[others]), -1).astype(np.int32),
        edges.astype(np.float16),
    )


def random_snapshots(nodes: int, edges: int, steps: int, features: int, seed: int = 0) -> Snapshots:
    """Steps of equal size, with about `edges` edges that lead both ways. Each node is its own account."""
    random, bounds = np.random.default_rng(seed), np.linspace(0, nodes, steps + 1).astype(np.int64)
    step = random.integers(steps, size=edges)
    left, right = random.integers(bounds[step], bounds[step + 1], (2, edges))
    pairs = np.unique(np.r_[left * nodes + right, right * nodes + left][np.tile(left != right, 2)])
    return Snapshots(
        bounds,
        np.arange(nodes, dtype=np.int32),
        random.standard_normal((nodes, features), np.float32).astype(np.float16),
        np.searchsorted(pairs // nodes, np.arange(nodes + 1)),
        (pairs % nodes).astype(np.int32),
    )


def examples_by_first_feature(features: NDArray, labelled: float, fraud: float, seed: int = 0) -> Examples:
    """A random share of the rows, of which those with the lowest first feature are fraud."""
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(features)) < labelled)
    first = features[rows, 0].astype(np.float32)
    return Examples(rows, (first < np.nanquantile(first, fraud)).astype(np.int8), np.ones(len(rows)))
