"""Putting features on one scale for the models that need it."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.detectors.base import State

LIMIT = 4.0


@dataclass(frozen=True)
class Scale:
    """Standard scores, cut off at `LIMIT`. A missing value becomes the mean."""

    centre: NDArray[np.float32]
    factor: NDArray[np.float32]  # 0 for a feature that never varied, which so can sway no later score

    @classmethod
    def fit(cls, features: NDArray[np.floating]) -> Self:
        present = np.isfinite(features)
        counts = np.maximum(present.sum(axis=0), 1)
        centre = np.where(present, features, 0).sum(axis=0, dtype=np.float64) / counts
        deviation = np.sqrt(np.square(np.where(present, features - centre, 0)).sum(axis=0) / counts)
        factor = np.where(deviation > 1e-6, 1 / (deviation + 1e-2), 0)
        return cls(centre.astype(np.float32), factor.astype(np.float32))

    def __call__(self, features: NDArray[np.floating]) -> NDArray[np.float32]:
        scaled = np.clip((features - self.centre) * self.factor, -LIMIT, LIMIT, dtype=np.float32)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def state(self) -> State:
        return asdict(self)
