"""The first guess, from an account's own behaviour, that stands in for the labels that are not known."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from engine.detectors import BoostedTrees, Examples, TreeSettings
from engine.graph import Graph, Known
from engine.ranking.labels.supervision import GROUPS, Rows, Supervision, folds_of_group
from engine.ranking.metrics import area_under_roc
from engine.ranking.parts.base import Models
from engine.workers import workers

# Telling labelled accounts from the rest no better than this, the labels are a fair sample of all accounts.
MAX_FAIR_SAMPLE_AUC = 0.6
MIN_CROWD = 50
PRIOR_CROWD = 1.0
LABELS_FOR_EXACT_CUTS = 5000


def small_trees(settings: TreeSettings) -> TreeSettings:
    rounds, rate = min(settings.rounds, 80), max(settings.learning_rate, 0.12)
    return replace(
        settings, rounds=rounds, learning_rate=rate, leaves=8, feature_share=max(settings.feature_share, 0.2)
    )


def trees_for(settings: TreeSettings, examples: Examples, supervision: Supervision) -> TreeSettings:
    if (supervision.labels[examples.rows] >= 0).all():
        small = replace(settings, leaves=min(settings.leaves, 8))
        if len(examples.rows) >= LABELS_FOR_EXACT_CUTS:
            return replace(small, random_cuts=False, feature_share=max(settings.feature_share, 0.12))
        return replace(small, rounds=settings.rounds * 3 // 2)  # Random cuts learn less in a round.
    # Fraud hides in the crowd. Trees that could single those accounts out would learn to clear fraud.
    fraud = int(examples.labels.sum())
    return replace(
        settings, leaves=min(settings.leaves, 6), leaf_rows=40, shrinkage=max(settings.shrinkage, fraud / 50)
    )


def labels_are_a_fair_sample(graph: Graph, supervision: Supervision, settings: TreeSettings) -> bool:
    """Whether labelled accounts behave like all the others, so that the crowd has nothing to add."""
    if len(supervision.pool) < MIN_CROWD:
        return True
    examples = supervision.labelled_or_not(hidden=())
    features, held = graph.features[examples.rows], supervision.folds[examples.rows] % GROUPS == 0
    if len(np.unique(examples.labels[held])) < 2:
        return False
    trees = BoostedTrees.fit(features[~held], examples.where(~held), small_trees(settings), supervision.seed)
    labelled = examples.labels[held] == 1
    doubt = 2 * float(12 * labelled.sum()) ** -0.5
    return area_under_roc(labelled, trees.score(features[held])) + doubt < MAX_FAIR_SAMPLE_AUC


def fit_priors(graph: Graph, supervision: Supervision, models: Models) -> bool:
    """Returns whether the labels are a fair sample. Without labels, no model suspects anybody."""
    if supervision.mode == "unlabelled":
        for group in range(GROUPS):
            models.save("prior", group)
        return False
    fair_sample = labels_are_a_fair_sample(graph, supervision, models.settings.trees)
    features, small = graph.features, small_trees(models.settings.trees)
    crowd = 0 if fair_sample else PRIOR_CROWD

    def fit(examples: Examples) -> BoostedTrees:
        settings = trees_for(small, examples, supervision)
        return BoostedTrees.fit(features[examples.rows], examples, settings, supervision.seed)

    def of_group(group: int) -> None:
        examples = supervision.examples(folds_of_group(group), least_crowd=crowd)
        if (supervision.labels[examples.rows] < 0).any():  # A second round draws the crowd's harder cases.
            guesses = np.zeros(len(features), np.float32)
            guesses[supervision.pool] = expit(fit(examples).score(features[supervision.pool]))
            examples = supervision.examples(folds_of_group(group), guesses, crowd, clean=False)
        models.save("prior", group, model=fit(examples))

    with workers() as threads:
        list(threads.map(of_group, range(GROUPS)))
    return fair_sample


def count_known(graph: Graph, supervision: Supervision, models: Models, pool: Executor) -> Known:
    priors = np.concatenate(list(pool.map(partial(priors_of, graph, models), graph.chunks())))
    return Known.count(graph.kept, supervision.exposed_labels, supervision.folds, priors)


def priors_of(graph: Graph, models: Models, rows: slice | Rows) -> np.ndarray:
    features = graph.features[rows]
    priors = np.zeros((len(features), GROUPS), np.float32)
    for group in range(GROUPS):
        for state in models.load("prior", group).values():
            priors[:, group] = expit(BoostedTrees.restore(state).score(features))
    return priors
