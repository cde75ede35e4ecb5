"""Fitted scikit-learn trees as plain arrays, which can be saved without pickle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from engine.detectors.base import Examples, State

_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Forest:
    """Scores a row with the mean value of the leaves that it reaches."""

    roots: NDArray[np.int32]
    features: NDArray[np.int32]  # negative at a leaf
    thresholds: NDArray[np.float64]
    children: NDArray[np.int32]  # [nodes, 2]
    values: NDArray[np.float64]

    @classmethod
    def of(cls, trees: Sequence[Any], values: Sequence[NDArray[np.float64]]) -> Self:
        """From scikit-learn's `tree_` objects and a value for each of their nodes."""
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [
            np.c_[tree.children_left, tree.children_right] + root
            for tree, root in zip(trees, roots, strict=True)
        ]
        return cls(
            roots.astype(np.int32),
            np.concatenate([tree.feature for tree in trees]).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate(children).astype(np.int32),
            np.concatenate(values),
        )

    @classmethod
    def fit(cls, embeddings: NDArray[np.float32], examples: Examples, trees: int, seed: int) -> Self:
        """The WAX paper's random forest (section 3.6), giving the share of fraud."""
        from sklearn.ensemble import RandomForestClassifier

        # The encoder has already parted these examples. Small leaves would say 0 or 1 and rank nothing.
        forest = RandomForestClassifier(
            trees,
            max_features=2,
            min_samples_leaf=max(len(embeddings) // 200, 2),
            max_samples=max(round(examples.weights.sum() / 2), 2),
            random_state=seed,
        )
        fitted = [
            tree.tree_ for tree in forest.fit(embeddings, examples.labels, examples.weights).estimators_
        ]
        return cls.of(fitted, [tree.value[:, 0, 1] for tree in fitted])

    def score(self, inputs: NDArray[np.float32]) -> NDArray[np.float64]:
        arrays = (np.require(array, requirements=["C", "W"]) for array in vars(self).values())
        return _mean_leaf(np.ascontiguousarray(inputs, np.float32), *arrays)

    def state(self) -> State:
        return asdict(self)


# The arrays may come from a stranger's workspace: indices are checked, and children must follow their parent.
@numba.njit(cache=True, nogil=True, boundscheck=True)
def _mean_leaf(
    inputs: NDArray,
    roots: NDArray,
    features: NDArray,
    thresholds: NDArray,
    children: NDArray,
    values: NDArray,
) -> NDArray[np.float64]:
    totals = np.zeros(len(inputs))
    rows, nodes = np.empty((2, _ROWS_AT_ONCE), np.int64)
    # Many rows descend a tree together, a level at a time, so no step waits for the last or for a branch.
    for start in range(0, len(inputs), _ROWS_AT_ONCE):
        for root in roots:
            descending = min(_ROWS_AT_ONCE, len(inputs) - start)
            for place in range(descending):
                rows[place], nodes[place] = start + place, root
            while descending:
                kept = 0
                for place in range(descending):
                    row, node = np.uint64(rows[place]), np.uint64(nodes[place])
                    feature = features[node]
                    totals[row] += values[node] * (feature < 0)
                    side = np.uint64(inputs[row, np.uint64(max(feature, 0))] > thresholds[node])
                    rows[kept], nodes[kept] = row, max(children[node, side], nodes[place] + 1)
                    kept += feature >= 0
                descending = kept
    return totals / len(roots)
