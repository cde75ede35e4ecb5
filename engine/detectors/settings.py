"""The detectors' settings. Defaults are the papers' values, except for those that `paper()` changes."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class ContrastiveSettings:
    layers: int = 2
    units: int = 32  # shared among the heads
    heads: int = 4
    batch_size: int = 128
    learning_rate: float = 0.01
    epochs: int = 6
    batches_per_epoch: int = 16
    margin: float = 0.5
    forest_trees: int = 40
    behaviour_features: bool = True  # whole-history features beside the paper's nine
    residual: bool = True  # a node's own input bypasses the attention
    dropout: float = 0.3
    weight_decay: float = 1e-3

    @classmethod
    def paper(cls) -> Self:
        return cls(
            behaviour_features=False,
            residual=False,
            dropout=0.0,
            weight_decay=0.0,
            epochs=30,
            forest_trees=100,
        )


@dataclass(frozen=True)
class TemporalSettings:
    units: int = 32  # in each direction
    window: int = 5
    learning_rate: float = 0.008
    decay: bool = True  # the learning rate falls evenly towards 0
    iterations: int = 120  # one random window each
    nodes_per_snapshot: int = 96  # labelled nodes drawn from each snapshot of a window
    bidirectional: bool = True
    epsilon: float = 0.2  # share of normal nodes turned into anomalies; 0 switches the generator off
    sigma: float = 0.005  # the noise's standard deviation
    mu: float = 0.015
    adjacency_weight: float = 0.4  # the paper's lambda
    space_weight: float = 0.6  # its 1 - lambda
    normal_weight: float = 0.35
    fraud_weight: float = 0.65
    residual: bool = True  # a node's own input bypasses the convolution

    @classmethod
    def paper(cls) -> Self:
        return cls(residual=False, iterations=500, learning_rate=0.001, decay=False)


@dataclass(frozen=True)
class TreeSettings:
    rounds: int = 200
    learning_rate: float = 0.12
    leaves: int = 16
    feature_share: float = 0.08
    leaf_rows: int = 10  # at least this many examples in a leaf, if there are enough labels
    random_cuts: bool = True  # smooths the score, which matters most with few labels
    shrinkage: float = 1.0  # L2 penalty on the leaves' values
