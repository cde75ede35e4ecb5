"""The trees that order the accounts whose own history is missing. They never flag.

They learn from known fraud as that would look had it not been collected: only its transfers with accounts
that were, and their place in those accounts' lives.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.detectors import BoostedTrees, Examples, TreeSettings
from engine.ranking.labels.supervision import CROWD_SIZE, GROUPS, Rows, folds_of_group
from engine.ranking.parts.base import Training
from engine.ranking.parts.fold_tables import Taught, views_of
from engine.ranking.parts.priors import small_trees
from engine.ranking.parts.tables import TablePart

MIN_EXAMPLES = 5
CROWD_WEIGHT = 0.7
SEARCHED, HARD_CASES = 30_000, 3000


class PartlySeen(TablePart):
    name, title = "partly_seen", "Trees for partly seen accounts"

    def suits(self, training: Training) -> bool:
        return bool(training.graph.glimpsed.any())

    def taught(self, training: Training, fold: int) -> Taught | None:
        supervision, hard = training.supervision, training.once(_hard_cases)[fold % GROUPS]
        crowd = supervision.visible(supervision.sample(supervision.pool, CROWD_SIZE), [fold])
        return _taught(training, np.r_[crowd, hard], fold, [fold])

    def trees(self, training: Training, fold: int) -> TreeSettings:
        settings = training.models.settings.trees
        # Only the very top of its order is read, and there a finer fit tells.
        return replace(
            settings,
            rounds=settings.rounds * 3 // 4,
            learning_rate=settings.learning_rate * 2 / 3,
            feature_share=max(settings.feature_share, 0.12),
        )


def _taught(training: Training, crowd: Rows, fold: int, hidden: Sequence[int]) -> Taught | None:
    """The labelled accounts as they are partly seen, or would be, and those of the crowd that are."""
    supervision, collected, views = training.supervision, training.graph.collected, training.once(views_of)
    labelled = supervision.visible(supervision.labelled, hidden)
    others = np.r_[labelled, crowd]
    seen = [view.among(labelled[collected[labelled]]) for view in views.uncollected]
    seen.append(views.whole.among(others[~collected[others]]))
    table = pd.concat(each.table(training.known, fold, hidden) for each in seen)
    labels = supervision.labels[table.index]
    if min((labels == 1).sum(), (labels != 1).sum()) < MIN_EXAMPLES:
        return None
    weights = np.where(labels < 0, CROWD_WEIGHT, 1.0)
    return Taught(table, Examples(table.index.to_numpy(), labels.clip(min=0), weights))


def _hard_cases(training: Training) -> list[Rows]:
    """For each group, the unlabelled accounts that a first try takes for fraud.

    Only the top hundred of many thousands are ever read, and a fair sample holds too few of their like.
    """
    supervision, models, views = training.supervision, training.models, training.once(views_of)

    def of_group(group: int) -> Rows:
        hidden = folds_of_group(group)
        pool = supervision.visible(supervision.pool, hidden)
        pool = supervision.sample(pool[~training.graph.collected[pool]], SEARCHED)
        if len(pool) <= CROWD_SIZE or not views.uncollected:
            return pool
        if (taught := _taught(training, supervision.sample(pool, CROWD_SIZE), group, hidden)) is None:
            return pool[:0]
        read, settings = partial(PartlySeen().read, models), small_trees(models.settings.trees)
        trees = BoostedTrees.fit(read(taught.table), taught.examples, settings, supervision.seed)
        odds = trees.score(read(views.whole.among(pool).table(training.known, group, hidden)))
        return supervision.sample(pool, HARD_CASES, np.sqrt(expit(odds)) + 0.01)

    return [of_group(group) for group in range(GROUPS)]
