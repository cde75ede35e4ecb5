"""Drawing the random windows of snapshots that Balanced-BiEGCN is trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine.detectors.base import Examples
from engine.detectors.settings import TemporalSettings
from engine.graph import Snapshots


class Window(NamedTuple):
    last_step: int
    nodes: Tensor  # labelled, ascending
    is_fraud: Tensor
    is_turned: Tensor  # normal nodes for the generator


def labelled_nodes(snapshots: Snapshots, examples: Examples) -> Examples:
    """The examples' nodes, ascending. They share their account's weight: a long life gives no more say."""
    nodes, order = snapshots.nodes_of(examples.rows), np.argsort(examples.rows)
    owners = order[np.searchsorted(examples.rows, snapshots.accounts[nodes], sorter=order)]
    return Examples(nodes, examples.labels[owners], examples.weights[owners] / np.bincount(owners)[owners])


def draw_windows(
    snapshots: Snapshots, labelled: Examples, settings: TemporalSettings, seed: int, device: str = "cpu"
) -> Iterator[Window]:
    """One window for each iteration, with nodes drawn by weight."""
    random, steps = np.random.default_rng(seed), snapshots.step_of(labelled.rows)
    step_starts = np.searchsorted(steps, np.arange(snapshots.steps + 1))
    weight_before = np.r_[0, np.cumsum(labelled.weights)]

    def draw(start: int, end: int, size: int) -> np.ndarray:
        points = random.uniform(weight_before[start], weight_before[end], size)
        return np.minimum(np.searchsorted(weight_before, points, "right") - 1, end - 1)

    for _ in range(settings.iterations if len(steps) else 0):
        # A window is drawn through one of its nodes, so it holds labels and busy periods come up more often.
        anchor = steps[draw(0, len(steps), 1)[0]]
        last_step = int(min(anchor + random.integers(settings.window), snapshots.steps - 1))
        start, end = step_starts[max(last_step - settings.window + 1, 0)], step_starts[last_step + 1]
        chosen = np.unique(draw(start, end, settings.window * settings.nodes_per_snapshot))
        nodes, is_fraud = labelled.rows[chosen], labelled.labels[chosen] == 1
        is_turned = ~is_fraud & (random.random(len(nodes)) < settings.epsilon)
        yield Window(
            last_step, *(torch.as_tensor(each, device=device) for each in (nodes, is_fraud, is_turned))
        )
