"""What all detectors have in common."""

import threading
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

State = dict[str, NDArray]

GLOBAL_GENERATORS = threading.Lock()
"""Folds are fitted side by side. Hold this while a library draws from the process-wide random generators."""


class Examples(NamedTuple):
    """The accounts that a model may learn from."""

    rows: NDArray[np.int64]
    labels: NDArray[np.int8]  # 1 fraud, 0 normal or taken as normal
    weights: NDArray[np.float64]

    def where(self, kept: NDArray[np.bool_ | np.integer]) -> "Examples":
        return Examples(self.rows[kept], self.labels[kept], self.weights[kept])


class Detector(Protocol):
    def state(self) -> State:
        """All that the class's `restore` needs. Only arrays, so that loading runs no code."""


def save_state(path: Path, detectors: dict[str, Detector]) -> None:
    from safetensors.numpy import save

    states = {
        f"{name}/{key}": np.require(array, requirements="C")
        for name, detector in detectors.items()
        for key, array in detector.state().items()
    }
    path.write_bytes(save(states))


def load_state(path: Path) -> dict[str, State]:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    from engine.store import reading

    with reading(path, whole=True):
        try:
            arrays = load_file(path)
        except SafetensorError as error:
            raise ValueError(error) from error
    states: dict[str, State] = {}
    for full_name, array in arrays.items():
        name, key = full_name.split("/", 1)
        states.setdefault(name, {})[key] = array
    return states


def prefixed(prefix: str, state: State) -> State:
    return {f"{prefix}.{key}": array for key, array in state.items()}


def under(prefix: str, state: State) -> State:
    return {
        key.removeprefix(f"{prefix}."): array for key, array in state.items() if key.startswith(f"{prefix}.")
    }
