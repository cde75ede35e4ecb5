"""What it takes, beside the models' weights, to score new transfers as a training run scored its own."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from engine.graph import Unit
from engine.ranking.fusion import Fusion
from engine.ranking.settings import Settings
from engine.ranking.split import BY_FOLDS
from engine.store import reading

MODELS_FOLDER = "models"


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    unit: Unit
    step_seconds: int
    mode: str
    fair_sample: bool
    fusion: Fusion | None  # None without labels
    threshold: float
    split: str = BY_FOLDS  # the one that was used: `settings.split` holds only where the steps allow it

    def save(self, models: Path) -> None:
        document = asdict(self) | {"fusion": self.fusion and self.fusion.to_document()}
        (models / "recipe.json").write_text(json.dumps(document, indent=1))

    @classmethod
    def load(cls, models: Path) -> Self:
        with reading(models / "recipe.json"):
            document = json.loads((models / "recipe.json").read_bytes())
        nested = {
            "settings": Settings().changed(document["settings"]),
            "unit": Unit(**document["unit"]),
            "fusion": document["fusion"] and Fusion.from_document(document["fusion"]),
        }
        return cls(**(document | nested))
