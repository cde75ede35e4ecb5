"""The WAX paper's anomaly models (section 4.5): fitted by PyOD, then kept and applied as arrays."""

import random
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.detectors.base import State, prefixed, under
from engine.detectors.forest import Forest

ANOMALY_MODELS = ("isolation_forest", "cblof", "autoencoder")
MAX_FITTING_ROWS = 4096
CLUSTERS = 8
Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class AnomalyModels:
    isolation: Forest  # leaves hold path lengths over the average path length
    clusters: State
    autoencoder: State
    ranges: NDArray[np.float64]  # [2, models]: the raw scores that become 0 and 1

    @classmethod
    def fit(cls, normal: Matrix, seen: Matrix, seed: int) -> Self:
        """Learn what `normal` rows are like. Each model's range over the `seen` rows becomes 0 to 1."""
        normal = normal[:MAX_FITTING_ROWS]
        with warnings.catch_warnings(action="ignore"):
            fitted = fit_pyod(normal, seed)
        models = cls(
            _isolation(fitted[0]), _clusters(fitted[1], normal), _autoencoder(fitted[2]), np.zeros((2, 3))
        )
        raw = models.raw_scores(seen)
        return replace(models, ranges=np.array([raw.min(axis=0), raw.max(axis=0)]))

    def raw_scores(self, rows: Matrix) -> NDArray[np.float64]:
        """[rows, models], as PyOD's `decision_function` gives them, but for the isolation forest's offset."""
        centres, is_large = self.clusters["centres"], self.clusters["is_large"]
        squares = (rows**2).sum(axis=1, keepdims=True) - 2 * rows @ centres.T + (centres**2).sum(axis=1)
        # In a large cluster or not, a row's score is its distance to the nearest large one.
        cblof = np.sqrt(np.maximum(squares[:, is_large].min(axis=1), 0))

        outputs = inputs = (rows - self.autoencoder["mean"]) / self.autoencoder["deviation"]
        layers = sum(name.startswith("weight") for name in self.autoencoder)
        for layer in range(layers):
            outputs = outputs @ self.autoencoder[f"weight{layer}"].T + self.autoencoder[f"bias{layer}"]
            outputs = np.maximum(outputs, 0) if layer < layers - 1 else outputs
        return np.c_[2 ** -self.isolation.score(rows), cblof, np.linalg.norm(inputs - outputs, axis=1)]

    def each_score(self, rows: Matrix) -> NDArray[np.float64]:
        """[rows, models], from 0 to 1."""
        low, high = self.ranges
        return np.clip((self.raw_scores(rows) - low) / np.maximum(high - low, 1e-9), 0, 1)

    def score(self, rows: Matrix) -> NDArray[np.float64]:
        return self.each_score(rows).mean(axis=1)

    def state(self) -> State:
        parts = prefixed("isolation", self.isolation.state()) | prefixed("clusters", self.clusters)
        return parts | prefixed("autoencoder", self.autoencoder) | {"ranges": self.ranges}

    @classmethod
    def restore(cls, state: State) -> Self:
        forest = Forest(**under("isolation", state))
        return cls(forest, under("clusters", state), under("autoencoder", state), state["ranges"])


def fit_pyod(normal: Matrix, seed: int) -> tuple:
    """PyOD's three fitted models. CBLOF is None where the rows form no large and small clusters."""
    import torch
    from pyod.models import auto_encoder
    from pyod.models import cblof as cblof_module
    from pyod.models.iforest import IForest
    from sklearn.metrics.pairwise import paired_distances

    from engine.detectors.neural import seeded

    # PyOD's own takes seconds to compile, in every process.
    for module in (cblof_module, auto_encoder):
        module.pairwise_distances_no_broadcast = paired_distances
    normal = np.resize(normal, (max(len(normal), 2 * CLUSTERS), normal.shape[1]))
    try:
        cblof = cblof_module.CBLOF(CLUSTERS, alpha=0.75, beta=3, random_state=seed).fit(normal)
    except ValueError:
        cblof = None
    with seeded(seed):
        # AutoEncoder reseeds every global generator.
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        autoencoder = auto_encoder.AutoEncoder(
            epoch_num=6,
            batch_size=min(128, len(normal)),
            lr=0.003,
            hidden_neuron_list=[32, 8],
            batch_norm=False,
            dropout_rate=0,
            device=torch.device("cpu"),
            random_state=seed,
            verbose=0,
        ).fit(normal)
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
    return IForest(random_state=seed).fit(normal), cblof, autoencoder


def _average_path(samples: NDArray) -> NDArray[np.float64]:
    harmonic = 2 * (np.log(np.maximum(samples - 1, 1)) + np.euler_gamma) - 2 * (samples - 1) / samples
    return np.where(samples <= 2, samples - 1.0, harmonic)


def _isolation(model: Any) -> Forest:
    forest = model.detector_
    trees = [estimator.tree_ for estimator in forest.estimators_]
    usual = _average_path(np.array(forest.max_samples_))
    return Forest.mean_of(
        trees, [(t.compute_node_depths() - 1 + _average_path(t.n_node_samples)) / usual for t in trees]
    )


def _clusters(model: Any, normal: Matrix) -> State:
    if model is None:
        return {"centres": normal.mean(axis=0, keepdims=True), "is_large": np.array([True])}
    centres, large = model.cluster_centers_, model.large_cluster_labels_
    return {"centres": centres, "is_large": np.isin(np.arange(len(centres)), large)}


def _autoencoder(model: Any) -> State:
    import torch

    layers = [each for each in model.model.modules() if isinstance(each, torch.nn.Linear)]
    state = {"mean": model.X_mean, "deviation": model.X_std + 1e-8}
    for number, layer in enumerate(layers):
        state |= {f"{name}{number}": values.numpy() for name, values in layer.state_dict().items()}
    return state
