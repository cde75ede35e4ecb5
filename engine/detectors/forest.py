"""Fitted trees as plain arrays, which can be saved without pickle and applied to many rows at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from engine.detectors.base import Examples, State

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Forest:
    """Scores a row with the sum of the leaves that it reaches. A node comes before its children."""

    bounds: NDArray[np.int32]  # [trees + 1] into the nodes
    features: NDArray[np.int32]  # negative at a leaf
    thresholds: NDArray[np.float32]  # a larger value goes to the second child
    missing: NDArray[np.float32]  # what a missing value counts as
    children: NDArray[np.int32]  # [nodes, 2], counted from the tree's root
    values: NDArray[np.float64]

    @classmethod
    def of(cls, sizes: Sequence[int] | NDArray, *of_nodes: NDArray) -> Self:
        """From each tree's number of nodes, and the fields after `bounds` in any precision."""
        features, exact, missing, children, values = of_nodes
        # Rounded down, a threshold parts single-precision values just as it did.
        near = exact.clip(max=np.finfo(np.float32).max).astype(np.float32)
        return cls(
            np.cumsum([0, *sizes], dtype=np.int32),
            features.astype(np.int32),
            np.where(near > exact, np.nextafter(near, -np.inf), near),
            missing.astype(np.float32),
            children.astype(np.int32),
            values,
        )

    @classmethod
    def mean_of(cls, trees: Sequence[Any], values: Sequence[NDArray[np.float64]]) -> Self:
        """From scikit-learn's `tree_` objects and a value for each of their nodes."""
        fields = (
            (t.feature, t.threshold, 0 * each, np.c_[t.children_left, t.children_right], each / len(trees))
            for t, each in zip(trees, values, strict=True)
        )
        return cls.of([tree.node_count for tree in trees], *map(np.concatenate, zip(*fields, strict=True)))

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
        return cls.mean_of(fitted, [tree.value[:, 0, 1] for tree in fitted])

    def score(self, inputs: NDArray[np.float32]) -> NDArray[np.float64]:
        """Quickest if each column is contiguous."""
        self._check(inputs.shape[1])
        columns, totals = np.require(inputs.T, np.float32, ["C", "W"]), np.zeros(len(inputs))
        arrays = (np.require(array, requirements=["C", "W"]) for array in vars(self).values())
        _add_leaves(totals, np.empty(_ROWS_AT_ONCE, np.int32), columns, *arrays)
        return totals

    def state(self) -> State:
        return dict(vars(self))

    def _check(self, width: int) -> None:
        """The arrays may come from a stranger's workspace, and the kernel checks no index."""
        sizes, (_, *of_nodes) = np.diff(self.bounds), vars(self).values()
        is_whole = self.bounds[0] == 0 and sizes.min() > 0 and {*map(len, of_nodes)} == {self.bounds[-1]}
        if is_whole and self.features.max() < width and self.children.shape[1:] == (2,):
            inside = (self.children >= 0) & (self.children < np.repeat(sizes, sizes)[:, None])
            if inside[self.features >= 0].all():
                return
        raise IndexError("A tree points outside its nodes or its features.")


@numba.njit(cache=True, nogil=True)
def _add_leaves(
    totals: NDArray,
    places: NDArray,
    columns: NDArray,
    bounds: NDArray,
    features: NDArray,
    thresholds: NDArray,
    missing: NDArray,
    children: NDArray,
    values: NDArray,
) -> None:
    # Each node looks at every row, which vectorises. In small trees that beats following each row's path.
    for start in range(0, len(totals), len(places)):
        count = min(len(places), len(totals) - start)
        for tree in range(len(bounds) - 1):
            root = bounds[tree]
            for row in range(count):
                places[row] = 0
            for node in range(root, bounds[tree + 1]):
                if features[node] < 0:
                    continue
                column, here = columns[features[node], start:], np.int32(node - root)
                threshold, stand_in = thresholds[node], missing[node]
                first, second = children[node, 0], children[node, 1]
                for row in range(count):
                    value, place = column[row], places[row]
                    child = second if (value if value == value else stand_in) > threshold else first
                    places[row] = child if place == here else place
            leaves, sums = values[root:], totals[start:]
            for row in range(count):
                sums[row] += leaves[np.uint32(places[row])]
