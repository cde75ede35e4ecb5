"""What raised accounts' scores, topic by topic, from the models' exact attributions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.graph import Feature, Graph, Known, from_signed_log
from engine.ranking.explanation.wording import Wording
from engine.ranking.labels.supervision import Rows
from engine.ranking.model_card import ModelCard
from engine.ranking.parts.base import Models
from engine.ranking.parts.fold_tables import fold_table
from engine.ranking.parts.partly_seen import PartlySeen
from engine.store import Ledger
from engine.workers import workers

# Rows are in the order of hashed keys, so the first ones are a fair sample.
_COMPARED_ROWS = 5000


class Push(NamedTuple):
    topic: str
    weight: float  # its share of all that features added to the score
    feature: str = ""  # the topic's strongest
    said: str | None = None  # by its strongest feature that has a wording of its own


class Attributions:
    def __init__(self, ledger: Ledger, graph: Graph, models: Models, card: ModelCard) -> None:
        self.graph, self.models, self.card, self.known = graph, models, card, Known(graph.kept)
        catalogue, parts = graph.catalogue(ledger), {part.name: part for part in card.used_parts}
        self.features: list[Feature] = [catalogue[name] for name in models.columns]
        self.parts = [parts[name] for name in card.stacker.parts]
        sample, names = graph.features[:_COMPARED_ROWS], graph.feature_names
        self.wording = Wording(
            card.unit, lambda name: from_signed_log(sample[:, names.index(name)].astype(float))
        )

    def of(self, rows: Rows, most_said: int) -> list[list[Push]]:
        """Each account's topics, strongest first, of which the first `most_said` that can be are worded."""
        found: dict[int, list[Push]] = {}
        folds = self.known.folds[rows]
        by_fold = {fold: rows[folds == fold] for fold in np.unique(folds).tolist()}
        with workers() as threads:
            explained = threads.map(self._of_fold, by_fold.values(), by_fold)
            for chosen, each in zip(by_fold.values(), explained, strict=True):
                found |= zip(chosen.tolist(), self._by_topic(*each, most_said), strict=True)
        return [found[row] for row in rows.tolist()]

    def _of_fold(self, rows: Rows, fold: int) -> tuple[NDArray, NDArray]:
        subjects = self.graph.subjects(rows)
        table = fold_table(self.graph, self.known, self.models, subjects, fold)
        attributions = np.zeros((len(rows), len(self.features)))
        for part, weight in zip(self.parts, self.card.stacker.weights[fold], strict=True):
            found = part.explain(self.models, fold, table)
            attributions[:, table.columns.get_indexer(found.columns)] += weight * found.to_numpy()
        if (is_lead := self.graph.kept["is_lead"][rows]).any():
            attributions[is_lead] = PartlySeen().explain(self.models, fold, table[is_lead])
        # The models saw eight folds' labels. The analyst is told the whole count.
        for side, links in subjects.links.items():
            table[f"{side}.fraud"] = links.accounts.count(self.known.labels[links.table["other"]] == 1)
        return table[self.models.columns].to_numpy(np.float64, copy=True), attributions

    def _by_topic(self, values: NDArray, attributions: NDArray, most_said: int) -> list[list[Push]]:
        logged = [feature.logged for feature in self.features]
        values[:, logged] = from_signed_log(values[:, logged])
        numbers, topics = pd.factorize(np.array([feature.topic for feature in self.features]))
        members = [np.flatnonzero(numbers == number) for number in range(len(topics))]
        worded = [[column for column in columns if self.features[column].says] for columns in members]
        strongest = np.array([columns[attributions[:, columns].argmax(axis=1)] for columns in members]).T
        weights = (attributions @ np.eye(len(topics))[numbers]).clip(min=0)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)

        def say(row: int, topic: int) -> str | None:
            columns = sorted(worded[topic], key=lambda column: -attributions[row, column])
            texts = (self.wording.say(self.features[column], values[row, column]) for column in columns)
            return next(filter(None, texts), None)

        names, counts = [feature.name for feature in self.features], np.count_nonzero(weights, axis=1)
        orders = np.argsort(-weights, axis=1, kind="stable")

        def pushes(row: int) -> list[Push]:
            found, left, order = [], most_said, orders[row, : counts[row]]
            each = zip(
                order.tolist(), weights[row, order].tolist(), strongest[row, order].tolist(), strict=True
            )
            for topic, weight, column in each:
                said = say(row, topic) if left and worded[topic] else None
                found.append(Push(self.features[column].topic, weight, names[column], said))
                left -= said is not None
            return found

        return [pushes(row) for row in range(len(values))]
