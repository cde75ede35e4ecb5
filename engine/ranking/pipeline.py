"""The stages from a ledger to flags, shared by training, scoring and the evaluation forward in time."""

import gc
from collections.abc import Iterator
from concurrent.futures import Executor, Future, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from engine import detectors
from engine.errors import LedgerhoundError
from engine.graph import Clock, Graph, Growth, Plan, Unit, open_graph
from engine.memory import release_freed_memory
from engine.parties import Parties
from engine.progress import Progress, within
from engine.ranking.decision.rules import ASKED, Decision, damping, decide, looks_like_victim
from engine.ranking.decision.stacker import Odds, Stacker
from engine.ranking.decision.threshold import threshold_for
from engine.ranking.labels.split import BY_FOLDS, Split, SplitByTime
from engine.ranking.labels.supervision import Rows, Supervision
from engine.ranking.metrics import Flags, Floats
from engine.ranking.model_card import MODELS_FOLDER, ModelCard
from engine.ranking.parts import parts_for
from engine.ranking.parts.base import Models, Part, Scoring, Training
from engine.ranking.parts.contrastive import Anomaly
from engine.ranking.parts.priors import count_known, fit_priors
from engine.ranking.settings import Settings
from engine.workers import workers

# Above this, the networks' arrays and the trees' are too large to be in memory together.
_ACCOUNTS_FOR_TAKING_TURNS = 2_000_000


@dataclass(frozen=True)
class Machine:
    device: str
    scoring_device: str  # a cluster's workers need have no GPU
    pool: Executor  # for the passes over all accounts; fitting always runs on this machine


@contextmanager
def machine(device: str, scheduler: str | None) -> Iterator[Machine]:
    chosen = detectors.pick_device(device)
    with detectors.single_threaded(), threadpool_limits(1, "blas"), workers(scheduler) as pool:
        yield Machine(chosen, "cpu" if scheduler else chosen, pool)


class Dataset:
    """A ledger prepared for new models with these settings, or as it was for the models of a card."""

    def __init__(
        self,
        parties: Parties,
        labels: pd.Series,
        like: Settings | ModelCard,
        folder: Path,
        on: Machine,
        progress: Progress,
        growth: Growth | None = None,
    ) -> None:
        ledger = parties.ledger
        if len(ledger.keys) == 0:
            raise LedgerhoundError(
                "The workspace holds no transfers yet. Add some with `ledgerhound ingest`."
            )
        card, settings = (like, like.settings) if isinstance(like, ModelCard) else (None, like)
        self.ledger, self.settings, self.folder, self.on = ledger, settings, folder, on
        self.graph: Graph = open_graph(ledger, folder)
        catalogue = self.graph.catalogue(ledger)
        self.inputs = {name: catalogue[name] for name in (card.inputs if card else catalogue)}
        self.unit = card.unit if card else Unit.of(ledger)
        self.clock: Clock = self.graph.clock(ledger, card.step_seconds if card else None)
        services = parties.unlabelled.declared.index.to_numpy()
        plan = Plan(list(self.inputs), self.unit, self.clock, services)
        if growth:
            growth.build(self.graph.kept, plan)
        else:
            self.graph.build(ledger, plan, on.pool, progress)
        self.supervision = Supervision.of(
            ledger, labels, self.graph.active, settings.seed, ~self.graph.glimpsed
        )
        self.split = Split.of(self.graph.steps, self.supervision, like.split)


@dataclass(frozen=True)
class Ranking:
    """What the models say of each account, before anybody asks who it is."""

    data: Dataset
    card: ModelCard
    scoring: Scoring
    odds: Odds

    @cached_property
    def _counts(self) -> Flags:
        """Accounts that only ever got dust or spam score 0, as do those that were not asked about."""
        active, scoring = self.data.supervision.active, self.scoring
        return active if scoring.everyone else active & np.isin(np.arange(len(active)), scoring.judged)

    @cached_property
    def score(self) -> Floats:
        familiarity, rules = self.odds.get("familiarity", np.array(np.inf)), self.card.settings.decision
        damped = damping(familiarity, self.data.graph.collected, rules) * self._counts
        return self.card.stacker.score(self.odds, self.data.supervision.folds) * damped

    @cached_property
    def lead_score(self) -> Floats:
        """From the model made for accounts whose own history is missing. It lies below every flag."""
        ceiling = min(self.card.threshold, self.card.settings.decision.lead_ceiling)
        return expit(self.odds.get("partly_seen", -np.inf)) * self._counts * ceiling

    @cached_property
    def thin(self) -> Flags:
        return looks_like_victim(self.data.graph, self.card.settings.decision)

    @property
    def each_anomaly(self) -> Floats:
        (part,) = (part for part in self.scoring.parts if isinstance(part, Anomaly))
        return part.each_score(self.scoring)

    def threshold_for(self, scores: Floats, hidden: list[int], is_part: bool = False) -> float:
        """A part is neither calibrated nor damped, so it goes by its best F1 on the labels."""
        labels, rules = self.data.split.validation, self.card.settings.decision
        rules = replace(rules, highest_threshold=0) if is_part else rules
        fair = self.card.fair_sample or is_part
        return threshold_for(scores * ~self.thin, labels, self.data.graph.collected, fair, hidden, rules)

    def top(self, count: int) -> int:
        """Of the top `count` of a whole ranking, about how many are among the accounts that were scored."""
        scoring = self.scoring
        return count if scoring.everyone else ceil(count * len(scoring.judged) / len(self.score))

    def decide(self, parties: Parties) -> Decision:
        data, card = self.data, self.card
        return decide(
            self.score,
            self.lead_score,
            card.threshold,
            data.graph,
            parties.on(data.ledger),
            card.settings.decision,
            self.top(ASKED),
        )


def fit(data: Dataset, progress: Progress) -> Ranking:
    """Fit and save all models, and score with what was saved."""
    graph, supervision, on = data.graph, data.split.training, data.on
    models = Models(data.folder / MODELS_FOLDER, list(data.inputs), data.settings)
    models.folder.mkdir(parents=True)
    progress("Taking a first guess", 0)
    fair = fit_priors(graph, supervision, models)
    known = count_known(graph, supervision, models, on.pool)
    training = Training(data.ledger, data.unit, graph, known, models, on.device, supervision, fair)
    parts = [part for part in parts_for(supervision.mode).values() if part.suits(training)]
    release_freed_memory()
    _fit_parts(parts, training, within(progress, 0.07, 0.7))
    del training
    gc.collect()  # Fitting leaves reference cycles that would keep its arrays mapped through the scoring.
    judged = np.union1d(data.split.validation.judged, data.split.test.judged)
    scoring = Scoring(graph, known, models, on.scoring_device, on.pool, parts, judged)
    ranking = tune(data, scoring, _score_parts(scoring, within(progress, 0.7, 1)), data.settings, fair)
    ranking.card.save(models.folder)
    return ranking


def tune(data: Dataset, scoring: Scoring, odds: Odds, settings: Settings, fair_sample: bool) -> Ranking:
    """Weigh the parts and choose the threshold, both on held-out scores."""
    usual = {part.name: weight for part in scoring.parts if (weight := part.weight_among(scoring.parts))}
    card = ModelCard(
        inputs={name: feature.revision for name, feature in data.inputs.items()},
        parts={part.name: part.revision for part in scoring.parts},
        settings=settings,
        unit=data.unit,
        step_seconds=data.clock.width,
        mode=data.split.training.mode,
        fair_sample=fair_sample,
        split=settings.split if isinstance(data.split, SplitByTime) else BY_FOLDS,
        stacker=Stacker.fit(odds, usual, data.split.validation, scoring.known, settings.decision),
    )
    ranking = Ranking(data, card, scoring, odds)
    return replace(ranking, card=replace(card, threshold=ranking.threshold_for(ranking.score, [])))


def apply(data: Dataset, card: ModelCard, folder: Path, judged: Rows | None, progress: Progress) -> Ranking:
    """Score with the models saved in `folder`: everyone, or only the accounts to be `judged`."""
    models, on, rows = card.models(folder), data.on, np.empty(0, np.int64) if judged is None else judged
    known = count_known(data.graph, data.split.training, models, on.pool)
    scoring = Scoring(
        data.graph, known, models, on.scoring_device, on.pool, card.used_parts, rows, judged is None
    )
    return Ranking(data, card, scoring, _score_parts(scoring, progress))


def _fit_parts(parts: list[Part], training: Training, progress: Progress) -> None:
    """Networks keep Python busy, so two would only hinder each other, and a GPU that records a step must be
    left alone. They take turns on one thread, and the trees have the others.
    """
    progress("Training the detectors", 0)
    import_module("sklearn.linear_model")  # Its imports form a cycle, which two threads must not enter.

    def fit_networks() -> None:
        for part in parts:
            for task in part.fit(training) if part.is_network else []:
                task()

    with workers() as threads:
        started: list[Future] = [threads.submit(fit_networks)]
        if len(training.graph) > _ACCOUNTS_FOR_TAKING_TURNS:
            started[0].result()
        with training.known.holding():
            tasks = [task for part in parts if not part.is_network for task in part.fit(training)]
        started += [threads.submit(task) for task in tasks]
        for done, finished in enumerate(as_completed(started), 1):
            finished.result()
            progress("Training the detectors", done / len(started))


def _score_parts(scoring: Scoring, progress: Progress) -> Odds:
    odds = {}
    for done, part in enumerate(scoring.parts):
        progress("Scoring every account", done / len(scoring.parts))
        odds[part.name] = part.score(scoring)
    release_freed_memory()
    return odds
