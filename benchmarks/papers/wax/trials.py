"""Stratified folds, and every method of the WAX paper fitted anew within each."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

from benchmarks.papers.results import Floats, Parts, Rows, Trial, need_labels
from engine.detectors import ContrastiveSettings, Examples, fit_encoder, on_device
from engine.graph import Subgraphs

Scorer = Callable[[Rows], Floats]
Method = Callable[[Examples, int], Scorer]
"""Fitted on examples, with a seed."""

MAX_TRAINING_PER_CLASS = 3000
FOREST_SAMPLE = 2000  # accounts for each tree


class Folds:
    """Each fold is the test once, while the next sets the threshold and the rest train."""

    def __init__(self, subgraphs: Subgraphs, labels: NDArray[np.int8], count: int) -> None:
        need_labels(labels, 2 * count)
        self.subgraphs, self.labels, self.count = subgraphs, labels, count
        self._embeddings: dict[ContrastiveSettings, list[list[Floats]]] = {}

    @cached_property
    def parts(self) -> list[Parts]:
        rows, random = np.flatnonzero(self.labels >= 0), np.random.default_rng(0)
        splitter = StratifiedKFold(self.count, shuffle=True, random_state=0)
        folds, parts = [rows[test] for _, test in splitter.split(rows, self.labels[rows])], []
        for test, validation in zip(folds, folds[1:] + folds[:1], strict=True):
            rest = random.permutation(np.setdiff1d(rows, np.r_[test, validation]))
            classes = [rest[self.labels[rest] == label][:MAX_TRAINING_PER_CLASS] for label in (0, 1)]
            parts.append(Parts.of(self.labels, np.sort(np.concatenate(classes)), validation, test))
        return parts

    def trials(self, method: Method) -> list[Trial]:
        scorers = (method(parts.training, seed) for seed, parts in enumerate(self.parts))
        return [
            Trial.of(parts, score(parts.validation.rows), score(parts.test.rows))
            for parts, score in zip(self.parts, scorers, strict=True)
        ]

    def embeddings(self, settings: ContrastiveSettings) -> list[list[Floats]]:
        """For each fold, those of its three parts, from an encoder that saw only its training labels."""
        if settings not in self._embeddings:
            self._embeddings[settings] = [
                self._embed(settings, parts, seed) for seed, parts in enumerate(self.parts)
            ]
        return self._embeddings[settings]

    def on_embeddings(
        self,
        settings: ContrastiveSettings,
        fit: Callable[[Floats, Examples, int], Callable[[Floats], Floats]],
    ) -> list[Trial]:
        trials = []
        for seed, (training, validation, test) in enumerate(self.embeddings(settings)):
            score = fit(training, self.parts[seed].training, seed)
            trials.append(Trial.of(self.parts[seed], score(validation), score(test)))
        return trials

    def _embed(self, settings: ContrastiveSettings, parts: Parts, seed: int) -> list[Floats]:
        encoder, graph = (
            fit_encoder(self.subgraphs, parts.training, settings, seed),
            on_device(self.subgraphs),
        )
        batches = (torch.from_numpy(part.rows).split(encoder.batch_accounts) for part in parts)
        with torch.no_grad():
            return [np.concatenate([encoder(graph, batch).embeddings for batch in each]) for each in batches]


def forest_on(features: Floats) -> Method:
    def fit(examples: Examples, seed: int) -> Scorer:
        forest = RandomForestClassifier(max_samples=min(FOREST_SAMPLE, len(examples.rows)), random_state=seed)
        forest.fit(np.nan_to_num(features[examples.rows], nan=-99), examples.labels)
        return lambda rows: forest.predict_proba(np.nan_to_num(features[rows], nan=-99))[:, 1]

    return fit
