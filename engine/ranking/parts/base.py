"""What every part of the score does, and what it is given to do it with."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd

from engine.detectors import Detector, Examples, State, load_state, save_state
from engine.graph import Graph, Known, Stages, Unit
from engine.ranking.labels.supervision import Floats, Rows, Supervision, folds_of_group
from engine.ranking.settings import Settings
from engine.store import Ledger

Task = Callable[[], object]

# The detectors' own scores rank all accounts, so they must have met the crowd even where normals are plenty.
DETECTOR_CROWD = 0.2
# Past this, one model's certainty would drown the others.
MAX_LOG_ODDS = 15.0


@dataclass(frozen=True)
class Models:
    """A run's folder of models, a file for each part and fold, and the features that they read."""

    folder: Path
    columns: list[str]
    settings: Settings

    def save(self, name: str, number: int, **detectors: Detector) -> None:
        save_state(self.folder / f"{name}-{number}.safetensors", detectors)

    def load(self, name: str, number: int) -> dict[str, State]:
        return _load(self.folder / f"{name}-{number}.safetensors")


_load = lru_cache(maxsize=64)(load_state)


@dataclass(frozen=True)
class Training(Stages):
    ledger: Ledger
    unit: Unit
    graph: Graph
    known: Known
    models: Models
    device: str
    supervision: Supervision
    fair_sample: bool  # labelled accounts behave like all the others, so the crowd has nothing to add

    def examples_of_group(self, group: int) -> Examples:
        crowd = 0 if self.fair_sample else DETECTOR_CROWD
        return self.supervision.examples(folds_of_group(group), self.known.priors[:, group], crowd)


@dataclass(frozen=True)
class Scoring(Stages):
    graph: Graph
    known: Known
    models: Models
    device: str
    pool: Executor
    parts: list["Part"]
    judged: Rows  # the accounts that an evaluation will look at
    everyone: bool = True  # else the table is made for those alone


class Part(ABC):
    name: str
    title: str
    usual_weight = 0.0  # in the mix that few labels fall back on; 0 keeps the part out of the stacker
    is_network = False  # its tasks keep Python busy, and may use the GPU
    revision = 1  # raise it when saved models would no longer score rightly

    def weight_among(self, parts: list["Part"]) -> float:
        return self.usual_weight

    def suits(self, training: Training) -> bool:
        """Whether it takes part in this training at all."""
        return True

    def fit(self, training: Training) -> Iterable[Task]:
        """Tasks that each fit and save one model, without the accounts that it will score."""
        return []

    @abstractmethod
    def score(self, scoring: Scoring) -> Floats:
        """Every account's log-odds of fraud, from the saved model that left it out."""

    def explain(self, models: Models, fold: int, table: pd.DataFrame) -> pd.DataFrame:
        """What each of some of the table's columns adds to the log-odds of these accounts of one fold."""
        return table[[]]
