"""Why an account scores as it does, from exact attributions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.errors import LedgerhoundError
from engine.graph import Exposure, GivenGraph, Graph, Unit, from_signed_log
from engine.ranking import transaction_phrases
from engine.ranking.fusion import PARTS
from engine.ranking.phrases import Phrase, Wording, is_log_scaled, phrase_of
from engine.ranking.recipe import Recipe
from engine.ranking.supervision import GROUPS, Rows
from engine.ranking.table import Matrix, scoring_table
from engine.ranking.tabular import load_fold
from engine.ranking.unlabelled import load_scale

_DETECTOR_REASONS = {
    "peers": "others who deal with its counterparties behave like fraud",
    "contrastive": "its pattern of dealings resembles known fraud",
    "temporal": "its activity over time resembles known fraud",
    "anomaly": "it is unlike normal accounts",
}
# A detector cannot point at a fact, so it is given as a reason only after those that can.
_DETECTOR_DISCOUNT = 0.25


class Vocabulary(NamedTuple):
    phrase_of: Callable[[str], Phrase]
    wording: Wording
    detector_reasons: dict[str, str]
    detector_discount: float


def vocabulary(graph: Graph, unit: Unit) -> Vocabulary:
    if isinstance(graph, GivenGraph):
        wording = transaction_phrases.TransactionWording(unit, graph)
        return Vocabulary(
            wording.phrase_of,
            wording,
            transaction_phrases.DETECTOR_REASONS,
            transaction_phrases.DETECTOR_DISCOUNT,
        )
    return Vocabulary(phrase_of, Wording(unit), _DETECTOR_REASONS, _DETECTOR_DISCOUNT)


@dataclass(frozen=True)
class Reason:
    text: str
    weight: float  # its share of all that raised the score
    shown_by: str = "all"  # the kind of transfers behind it
    evidence: list[int] = field(default_factory=list)  # their ids; filled in by `explain`


@dataclass(frozen=True)
class Reasoner:
    graph: Graph
    models: Path
    recipe: Recipe

    def reasons(self, rows: Rows, count: int) -> list[list[Reason]]:
        """Each account's strongest reasons, one for each topic."""
        if self.recipe.fusion is None:
            table = self.graph.features[rows]
            unusual = load_scale(self.models)(table) ** 2
            return self._in_words(self.graph.feature_names, table, unusual, np.zeros((len(rows), 0)), count)
        found: dict[int, list[Reason]] = {}
        folds = self.graph.kept["folds"][rows]
        for fold in np.unique(folds).tolist():
            chosen = rows[folds == fold]
            found |= zip(chosen.tolist(), self._of_fold(chosen, fold, count), strict=True)
        return [found[row] for row in rows.tolist()]

    def _of_fold(self, rows: Rows, fold: int, count: int) -> list[list[Reason]]:
        assert self.recipe.fusion is not None
        graph, models = self.graph, load_fold(self.models, fold)
        weights = dict(zip(PARTS, self.recipe.fusion.weights[fold], strict=True))
        exposure = Exposure(graph.links, graph.kept).view(fold % GROUPS)
        names, table = scoring_table(graph, exposure, rows, fold)
        if len(names) != models.trees.booster.num_feature():
            raise LedgerhoundError("This ranking was made by another version of Ledgerhound. Train again.")
        attributions = weights["trees"] * models.trees.attributions(table)
        attributions += weights["linear"] * models.linear.attributions(table)
        # The models saw eight folds' labels. The analyst is told the whole count.
        for side, links in exposure.links.items():
            links = links.of(rows)
            table[:, names.index(f"{side}.fraud")] = links.accounts.count(
                exposure.labels[links.table["other"]] == 1
            )
        detectors = graph.kept["contributions"][rows][:, [PARTS.index(name) for name in _DETECTOR_REASONS]]
        return self._in_words(names, table, attributions, detectors, count)

    def _in_words(
        self, names: list[str], table: Matrix, attributions: NDArray, detectors: NDArray, count: int
    ) -> list[list[Reason]]:
        phrase_for, wording, detector_reasons, discount = vocabulary(self.graph, self.recipe.unit)
        phrases = [phrase_for(name) for name in names]
        values = table.astype(np.float64)
        logged = [is_log_scaled(name) for name in names]
        values[:, logged] = from_signed_log(values[:, logged])
        topics, _ = pd.factorize(np.array([phrase.topic for phrase in phrases]))
        members = [np.flatnonzero(topics == topic) for topic in range(topics.max() + 1)]
        pushes = np.c_[attributions @ np.eye(len(members))[topics], detectors].clip(min=0)
        pushes /= np.maximum(pushes.sum(axis=1, keepdims=True), 1e-12)
        priority = pushes * np.r_[np.ones(len(members)), np.full(detectors.shape[1], discount)]

        def reason(row: int, topic: int) -> Reason | None:
            weight = float(pushes[row, topic])
            if topic >= len(members):
                return Reason(detector_reasons[list(_DETECTOR_REASONS)[topic - len(members)]], weight, "none")
            for column in members[topic][np.argsort(-attributions[row, members[topic]])]:
                if text := wording.say(phrases[column], values[row, column]):
                    return Reason(text, weight, phrases[column].evidence)
            return None

        def strongest(row: int) -> list[Reason]:
            candidates = (
                reason(row, topic) for topic in np.argsort(-priority[row]) if priority[row, topic] > 0
            )
            return list(islice(filter(None, candidates), count))

        return [strongest(row) for row in range(len(table))]
