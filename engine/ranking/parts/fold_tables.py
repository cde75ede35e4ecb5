"""What a fold's models learn from: accounts whole, young, and as if they had not been collected."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.detectors import Examples
from engine.graph import EXPOSURE, Exposure, Graph, Histories, Known, Subjects
from engine.ranking.labels.supervision import GROUPS, Rows, Supervision
from engine.ranking.parts.base import Models, Training
from engine.store import mix

COVERAGE = "coverage"
"""A column beside the features. It tells how the data was gathered, so no model of fraud may read it."""
YOUNG_TRANSFERS = (range(2, 5), range(5, 10))
YOUNG_WEIGHT = 0.3
MAX_VIEWED = 6000  # of the labelled accounts, and of the crowd


class Measured(NamedTuple):
    """Some accounts with the columns that use no labels, which are the same for every fold."""

    subjects: Subjects
    columns: pd.Index  # all of the table's
    is_exposure: NDArray[np.bool_]
    values: NDArray[np.float32]  # [the other columns, accounts]

    @classmethod
    def of(cls, graph: Graph, models: Models, subjects: Subjects) -> "Measured":
        columns = pd.Index([*models.columns, COVERAGE])
        values = np.vstack(
            [graph.table(subjects, models.columns).to_numpy().T, graph.coverage[subjects.rows]]
        )
        return cls(subjects, columns, columns.isin(EXPOSURE.features), values)

    def among(self, rows: Rows) -> "Measured":
        places = np.flatnonzero(np.isin(self.subjects.rows, rows))
        return self._replace(subjects=self.subjects.of(places), values=self.values.take(places, axis=1))

    def table(self, known: Known, fold: int, hidden: Sequence[int] = ()) -> pd.DataFrame:
        """What a fold's models read, by row. A row sees no label of that fold, its own or `hidden`."""
        exposure = Exposure(known, self.subjects, fold % GROUPS, [fold, *hidden])
        values = np.empty((len(self.columns), len(self.subjects.rows)), np.float32)
        values[~self.is_exposure] = self.values
        values[self.is_exposure] = list(EXPOSURE.measure(exposure, self.columns[self.is_exposure]).values())
        return pd.DataFrame(values.T, self.subjects.rows, self.columns, copy=False)


def fold_table(graph: Graph, known: Known, models: Models, subjects: Subjects, fold: int) -> pd.DataFrame:
    return Measured.of(graph, models, subjects).table(known, fold)


class Taught(NamedTuple):
    """Examples, and a row of the table for each. An account may come several times."""

    table: pd.DataFrame
    examples: Examples

    def first(self, count: int) -> "Taught":
        return Taught(self.table[:count], Examples._make(each[:count] for each in self.examples))


class Views(NamedTuple):
    supervision: Supervision  # of the accounts that are viewed young and uncollected
    whole: Measured  # all that a model may learn from
    young: list[Measured]
    uncollected: list[Measured]

    def taught(
        self, known: Known, whole: Examples, young: Examples, fold: int, hidden: Sequence[int]
    ) -> Taught:
        """All of the `whole` examples, and then the `young` ones as they once were, where that is known."""
        young = young._replace(weights=young.weights * YOUNG_WEIGHT)
        tables, found = [], []
        for view, examples in [(self.whole, whole), *((view, young) for view in self.young)]:
            tables.append(view.among(examples.rows).table(known, fold, hidden))
            found.append(examples.where(pd.Index(examples.rows).get_indexer(tables[-1].index)))
        return Taught(pd.concat(tables), Examples._make(map(np.concatenate, zip(*found, strict=True))))


def views_of(training: Training) -> Views:
    graph, supervision = training.graph, training.supervision
    viewed, measured = supervision.with_histories(MAX_VIEWED), partial(Measured.of, graph, training.models)
    whole = measured(graph.subjects(np.union1d(supervision.judged, supervision.labelled_or_not(()).rows)))
    if not graph.has_histories:
        return Views(viewed, whole, [], [])
    histories = Histories(graph, training.ledger, training.unit, np.flatnonzero(viewed.active))
    draws = mix(viewed.keys[histories.rows], viewed.seed)
    young = [measured(histories.young(counts.start + draws % len(counts))) for counts in YOUNG_TRANSFERS]
    return Views(viewed, whole, young, [measured(histories.uncollected())] if graph.glimpsed.any() else [])


class FoldTables(NamedTuple):
    """What the models that leave one fold out learn from."""

    whole: Taught
    with_young: Taught  # a scam is best caught before it is over

    @classmethod
    def of(cls, training: Training, fold: int) -> "FoldTables":
        views, prior = training.once(views_of), training.known.priors[:, fold % GROUPS]
        examples, young = (each.examples([fold], prior) for each in (training.supervision, views.supervision))
        both = views.taught(training.known, examples, young, fold, ())
        return cls(both.first(len(examples.rows)), both)


def fold_tables(training: Training) -> Callable[[int], FoldTables]:
    return cache(partial(FoldTables.of, training))
