"""What is known of fraud before a workspace has labels: the starter model, or else red flags."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from engine.chains.networks import EVM
from engine.detectors import BoostedTrees, Examples
from engine.graph import from_signed_log
from engine.parties import GLIMPSED
from engine.ranking.labels.supervision import FOLDS, Floats
from engine.ranking.parts.base import Models, Task, Training
from engine.ranking.parts.fold_tables import COVERAGE, fold_table
from engine.ranking.parts.priors import small_trees
from engine.ranking.parts.tables import Baseline, TablePart
from engine.ranking.settings import NO_STARTER, SHIPPED
from engine.ranking.starter.model import SHIPPED_FILE, StarterModel

FEW_LABELS = 300
ADAPTED_ACCOUNTS, MIN_ADAPTED_ACCOUNTS = 10_000, 400
SUSPECTED_SHARE = 0.05
_SAMPLED_NAMES = 200


def starter_of(training: Training) -> StarterModel | None:
    """The starter learned from Ethereum, so it serves where accounts are written as Ethereum's are."""
    chosen, names = training.models.settings.starter, training.ledger.accounts["account"][:_SAMPLED_NAMES]
    is_evm = np.mean([bool(re.fullmatch(EVM.account, name)) for name in names.to_pylist()]) > 0.5
    if chosen == NO_STARTER or not is_evm or sum(training.supervision.counts) >= FEW_LABELS:
        return None
    return StarterModel.read(SHIPPED_FILE if chosen == SHIPPED else Path(chosen))


def saved_starter(models: Models) -> StarterModel:
    return StarterModel.restore(models.load(Starter.name, 0)["model"])


class Starter(TablePart):
    """A run keeps its own copy, so that an upgrade changes no score."""

    name, title, usual_weight = "starter", "Starter model", 0.4

    def suits(self, training: Training) -> bool:
        return training.once(starter_of) is not None

    def fit(self, training: Training) -> Iterable[Task]:
        training.models.save(self.name, 0, model=training.once(starter_of))  # type: ignore[arg-type]
        return []

    def score_table(self, models: Models, fold: int, table: pd.DataFrame) -> Floats:
        model = saved_starter(models)
        return model.trees.score(model.columns(table).to_numpy())

    def explain(self, models: Models, fold: int, table: pd.DataFrame) -> pd.DataFrame:
        model = saved_starter(models)
        read = model.columns(table)
        return pd.DataFrame(model.trees.attributions(read.to_numpy()), read.index, read.columns)


class Adapted(Baseline):
    """Trees that take the starter's most suspect accounts here for fraud, and the rest for normal.

    Habits that were rare where the starter learned may be everyday here. These trees see that they are, and
    they also read the counterparties, which carry over badly from one data set to another.
    """

    name, title, usual_weight, scores_everyone = "adapted", "Starter model, adapted to this data", 0.6, True

    def suits(self, training: Training) -> bool:
        return Starter().suits(training) and len(self._rows(training)) >= MIN_ADAPTED_ACCOUNTS

    def _rows(self, training: Training) -> np.ndarray:
        supervision = training.supervision
        return supervision.sample(
            np.flatnonzero(supervision.active & ~training.graph.glimpsed), ADAPTED_ACCOUNTS
        )

    def fit(self, training: Training) -> Iterable[Task]:
        def task() -> None:
            graph, models, rows = training.graph, training.models, self._rows(training)
            table = fold_table(graph, training.known, models, graph.subjects(rows), 0)
            odds = Starter().score_table(models, 0, table)
            suspected = (odds >= np.quantile(odds, 1 - SUSPECTED_SHARE)).astype(np.int8)
            settings = replace(small_trees(models.settings.trees), learning_rate=0.06, leaves=6, leaf_rows=40)
            examples = Examples(rows, suspected, np.ones(len(rows)))
            trees = BoostedTrees.fit(self.read(models, table), examples, settings, training.supervision.seed)
            for fold in range(FOLDS):
                models.save(self.name, fold, model=trees)

        return [task]

    def score_table(self, models: Models, fold: int, table: pd.DataFrame) -> Floats:
        """It has met no glimpsed account, so those get its lowest."""
        return np.where(table[COVERAGE] <= GLIMPSED, -7.0, super().score_table(models, fold, table))


class RedFlags(TablePart):
    """Signs of a collector or a mule, each worth up to 1 of log-odds. Set by judgement, and not measured."""

    name, title, usual_weight = "red_flags", "Red flags", 1.0

    def suits(self, training: Training) -> bool:
        return training.graph.has_histories and not Starter().suits(training)

    def fit(self, training: Training) -> Iterable[Task]:
        return []

    def score_table(self, models: Models, fold: int, table: pd.DataFrame) -> Floats:
        return self.explain(models, fold, table).sum(axis=1).to_numpy() - 3

    def explain(self, models: Models, fold: int, table: pd.DataFrame) -> pd.DataFrame:
        def real(name: str) -> pd.Series:
            return pd.Series(from_signed_log(table[name].to_numpy()), table.index).fillna(0)

        gathers = (real("in_parties") / 10).clip(upper=1)  # from a few senders, none of this means much
        signs = {
            name: real(name).clip(0, 1) for name in ("in_one_time_share", "forwarded_in_day", "emptied_share")
        }
        signs |= {"fan_in": (real("fan_in") / 10).clip(upper=1), "first_week_share": real("first_week_share")}
        return (
            pd.DataFrame(signs).mul(gathers, axis=0).assign(dust_sent=(real("dust_sent") / 20).clip(upper=1))
        )
