"""Gradient-boosted trees on a table of features."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.detectors.base import Examples, State
from engine.detectors.forest import Forest
from engine.detectors.settings import TreeSettings

# Bits of LightGBM's `decision_type`. A split that has met no missing value takes one for 0.
_MISSING_GOES_LEFT, _HAS_MET_MISSING = 2, 8


@dataclass(frozen=True)
class BoostedTrees:
    text: bytes  # LightGBM's own format

    @classmethod
    def fit(
        cls, features: NDArray[np.float32], examples: Examples, settings: TreeSettings, seed: int
    ) -> Self:
        rarer_class = int(np.bincount(examples.labels, minlength=2).min())
        parameters = {
            "objective": "binary",
            "learning_rate": settings.learning_rate,
            "num_leaves": settings.leaves,
            "feature_fraction": settings.feature_share,
            "min_data_in_leaf": min(settings.leaf_rows, rarer_class // 10 + 2),
            "lambda_l2": settings.shrinkage,
            "extra_trees": settings.random_cuts,
            "max_bin": 31,
            "min_data_in_bin": 1,
            "bin_construct_sample_cnt": 3000,
            "enable_bundle": False,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        data = _lightgbm().Dataset(np.ascontiguousarray(features), examples.labels, weight=examples.weights)
        booster = _lightgbm().train(parameters, data, settings.rounds, keep_training_booster=True)
        return cls(booster.model_to_string().encode())

    def score(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """Log-odds of fraud."""
        return _forest(self.text).score(features)

    def attributions(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """[rows, features]: exact Shapley values, which add up to the score less its average."""
        booster = _lightgbm().Booster(model_str=self.text.decode())
        return np.asarray(booster.predict(features, pred_contrib=True))[:, :-1]

    def state(self) -> State:
        return {"text": np.frombuffer(self.text, np.uint8)}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state["text"].tobytes())


def _lightgbm() -> Any:
    import lightgbm
    from lightgbm.libpath import _LIB

    # On macOS, torch brings a second OpenMP, and a worker thread that LightGBM starts then crashes the
    # process (pytorch issue 191933). Loading a model takes no `num_threads`, so only C can rule them out.
    _LIB.LGBM_SetMaxThreads(1)
    return lightgbm


@lru_cache(maxsize=64)
def _forest(text: bytes) -> Forest:
    """LightGBM's own `predict` follows one row at a time, and takes many times as long."""

    def field(name: str) -> NDArray[np.float64]:
        return np.array(b" ".join(re.findall(b"\n%b=(.*)" % name.encode(), text)).split(), np.float64)

    splits = field("num_leaves").astype(int) - 1
    sizes, kinds = 2 * splits + 1, field("decision_type").astype(int)
    bounds = np.r_[0, sizes.cumsum()]
    is_split = np.arange(bounds[-1]) < np.repeat(bounds[:-1] + splits, sizes)
    # A tree's leaves follow its splits. In the text, leaf n is child -1 - n.
    children = np.c_[field("left_child"), field("right_child")]
    children = np.where(children < 0, np.repeat(splits, splits)[:, None] - 1 - children, children)
    missing = np.where(kinds & _HAS_MET_MISSING, np.where(kinds & _MISSING_GOES_LEFT, -np.inf, np.inf), 0)

    def of_nodes(where: NDArray[np.bool_], values: NDArray) -> NDArray:
        spread = np.full((len(where), *values.shape[1:]), -1.0)
        spread[where] = values
        return spread

    of_splits = field("split_feature"), field("threshold"), missing, children
    nodes = (of_nodes(is_split, each) for each in of_splits)
    return Forest.of(sizes, *nodes, of_nodes(~is_split, field("leaf_value")))
