"""Tables 2 to 4, the grid of section 4.2, the classifiers of section 3.6 and the mistakes of section 4.3."""

from dataclasses import replace
from functools import cached_property, partialmethod
from itertools import product
from typing import Any

import numpy as np
from sklearn.svm import SVC

from benchmarks.papers.results import Row, Sizes, Trial, claim, published, summary
from benchmarks.papers.wax.baselines import fit_static, static_graph
from benchmarks.papers.wax.trials import Folds, forest_on
from benchmarks.papers.wax.walks import node2vec, undirected, walked_subset
from engine.detectors import AnomalyModels, BoostedTrees, ContrastiveSettings, Examples, Forest, TreeSettings
from engine.graph import PAPER_FEATURES, from_signed_log, signed_log
from engine.ranking.pipeline import Dataset

NINE, PAPER = "Features only: the paper's nine", "Proposed, as in the paper"
ALL, OURS = "Features only: all", "Proposed, ours"
_PUBLISHED_METHODS = (NINE, "Node2Vec", "GAT", "GraphSAGE", PAPER)
# F1, precision and recall of those methods, by the number of fraud accounts; None is the paper's whole set.
PUBLISHED: dict[int | None, tuple] = {
    150: ((0.78, 0.79, 0.76), (0.72, 0.73, 0.74), (0.81, 0.85, 0.76), (0.8, 0.83, 0.78), (0.92, 0.93, 0.91)),
    300: ((0.75, 0.71, 0.78), (0.79, 0.76, 0.81), (0.85, 0.86, 0.84), (0.82, 0.79, 0.86), (0.93, 0.94, 0.93)),
    450: ((0.78, 0.81, 0.74), (0.74, 0.7, 0.8), (0.84, 0.87, 0.81), (0.82, 0.84, 0.8), (0.95, 0.95, 0.95)),
    None: ((0.78, 0.79, 0.76), (0.75, 0.75, 0.74), "out of memory", "out of memory", (0.95, 0.96, 0.95)),
}
PUBLISHED_ANOMALIES = {
    "Isolation Forest": (0.94, 0.9, 0.99),
    "CBLOF": (0.93, 0.91, 0.99),
    "Autoencoder": (0.95, 0.92, 0.99),
    "Their mean": (0.93, 0.91, 0.99),
}
FRAUD_SHARE = 0.0035
GRID = list(product((1, 2, 3), (16, 32, 64), (2, 4, 8)))  # layers, units, heads


class ContrastiveTables:
    names = ("methods", "classifiers", "mistakes", "anomalies", "subset150", "subset300", "subset450", "grid")

    def __init__(self, data: Dataset, sizes: Sizes) -> None:
        self.graph, self.sizes, known = data.graph, sizes, data.supervision
        self.folds = Folds(
            self.graph.subgraphs, np.where(known.active, known.labels, np.int8(-1)), sizes.folds
        )
        self.settings = ContrastiveSettings(epochs=sizes.epochs)

    def methods(self) -> Row:
        return self._compare("Table 3: all labels", self.folds, PUBLISHED[None])

    def classifiers(self) -> Row:
        def boosted(embeddings: Any, examples: Examples, seed: int) -> Any:
            return BoostedTrees.fit(embeddings, examples, TreeSettings(), seed).score

        def svm(embeddings: Any, examples: Examples, seed: int) -> Any:
            return SVC().fit(embeddings, examples.labels).decision_function

        fits = {"Random forest": self._forest, "Boosted trees": boosted, "SVM": svm}
        trials = {name: self.folds.on_embeddings(self.settings, fit) for name, fit in fits.items()}
        rows = [{"Classifier": name} | summary(each) for name, each in trials.items()]
        claims = [
            claim(f"The forest beats {rival}", trials["Random forest"], trials[name])
            for name, rival in (("Boosted trees", "boosted trees"), ("SVM", "the SVM"))
        ]
        return self._table("classifiers on the embeddings", self.folds, rows, claims)

    def mistakes(self) -> Row:
        flagged = np.concatenate(
            [trial.flagged for trial in self.folds.on_embeddings(self.settings, self._forest)]
        )
        tested = np.concatenate([parts.test.rows for parts in self.folds.parts])
        is_fraud, links = (
            self.folds.labels[tested] == 1,
            [each.of(tested) for each in self.graph.links.values()],
        )
        senders, receivers = (each.accounts.sizes for each in links)
        transfers = np.add(*(each.accounts.sum(each.table["transfers"]) for each in links))
        medians = {"Median transfers": transfers, "Median senders": senders, "Median receivers": receivers}
        shares = {
            "At most 2 transfers": transfers <= 2,
            "Star: 10+ senders, at most 3 receivers": (senders >= 10) & (receivers <= 3),
        }
        outcomes = {
            "Fraud found": is_fraud & flagged,
            "Fraud missed": is_fraud & ~flagged,
            "False alarms": ~is_fraud & flagged,
            "Normal, not flagged": ~is_fraud & ~flagged,
        }
        rows = [
            {"Outcome": name, "Accounts": int(among.sum())}
            | {title: f"{np.median(values[among]):.0f}" for title, values in medians.items()}
            | {title: f"{np.mean(values[among]):.0%}" for title, values in shares.items()}
            for name, among in outcomes.items()
            if among.any()
        ]
        note = "Every labelled account, as the forest judged it in its own test fold."
        return self._table("what the mistakes have in common", self.folds, rows, []) | {"note": note}

    def anomalies(self) -> Row:
        folds = []
        for seed, (training, *judged) in enumerate(self.folds.embeddings(self.settings)):
            parts = self.folds.parts[seed]
            models: Any = AnomalyModels.fit(training[parts.training.labels == 0], training, seed)
            validation, test = ([*models.each_score(each).T, models.score(each)] for each in judged)
            folds.append([Trial.of(parts, *scores) for scores in zip(validation, test, strict=True)])
        rows = [
            {"Model": name} | summary(trials) | published(figures)
            for (name, figures), *trials in zip(PUBLISHED_ANOMALIES.items(), *folds, strict=True)
        ]
        return self._table("Table 4: anomaly models", self.folds, rows, [])

    def grid(self) -> Row:
        rows = []
        for layers, units, heads in GRID:
            settings = replace(self.settings, layers=layers, units=units, heads=heads)
            trials = self.folds.on_embeddings(settings, self._forest)
            validation = {"Validation AP": f"{np.mean([trial.validation_ap for trial in trials]):.3f}"}
            measures = {name: figure for name, figure in summary(trials).items() if name in ("F1", "AP")}
            rows.append({"Layers": layers, "Units": units, "Heads": heads} | validation | measures)
        return self._table("the grid (the paper chose 2 layers, 32 units and 4 heads)", self.folds, rows, [])

    def _subset(self, frauds: int) -> Row:
        title, is_fraud = f"Table 2: {frauds} fraud accounts", self.folds.labels == 1
        if is_fraud.sum() < frauds:
            return self._table(title, self.folds, [], []) | {
                "note": f"Not run: only {is_fraud.sum()} are known."
            }
        rows, labels = (
            walked_subset(self._links, is_fraud, frauds, FRAUD_SHARE),
            np.full_like(self.folds.labels, -1),
        )
        labels[rows] = is_fraud[rows]
        return self._compare(title, Folds(self.folds.subgraphs, labels, self.sizes.folds), PUBLISHED[frauds])

    subset150, subset300, subset450 = (
        partialmethod(_subset, 150),
        partialmethod(_subset, 300),
        partialmethod(_subset, 450),
    )

    def _compare(self, title: str, folds: Folds, figures: tuple) -> Row:
        subgraphs, settings, static = folds.subgraphs, self.settings, static_graph(folds.subgraphs)
        nine = from_signed_log(subgraphs.nodes[:, :PAPER_FEATURES].astype(np.float64))
        summed = signed_log(nine.reshape(len(self.graph), subgraphs.slices, -1).sum(axis=1))
        trials = {
            NINE: folds.trials(forest_on(summed)),
            ALL: folds.trials(forest_on(subgraphs.accounts)),
            "Node2Vec": folds.trials(forest_on(self._node2vec)),
            "GAT": folds.trials(lambda examples, seed: fit_static(static, examples, settings, seed, True)),
            "GraphSAGE": folds.trials(
                lambda examples, seed: fit_static(static, examples, settings, seed, False)
            ),
            PAPER: folds.on_embeddings(
                replace(ContrastiveSettings.paper(), epochs=settings.epochs), self._forest
            ),
            OURS: folds.on_embeddings(settings, self._forest),
        }
        quoted = dict(zip(_PUBLISHED_METHODS, figures, strict=True))
        rows = [
            {"Method": name} | summary(each) | published(quoted.get(name)) for name, each in trials.items()
        ]
        claims = [
            claim("Embeddings beat features alone, given the paper's nine", trials[PAPER], trials[NINE]),
            claim("Embeddings beat features alone, given all", trials[OURS], trials[ALL]),
        ]
        return self._table(title, folds, rows, claims)

    @cached_property
    def _links(self) -> Any:
        return undirected(self.graph)

    @cached_property
    def _node2vec(self) -> Any:
        return node2vec(self._links)

    def _forest(self, embeddings: Any, examples: Examples, seed: int) -> Any:
        return Forest.fit(embeddings, examples, self.settings.forest_trees, seed).score

    def _table(self, title: str, folds: Folds, rows: list[Row], claims: list[Row]) -> Row:
        fraud, accounts = int((folds.labels == 1).sum()), int((folds.labels >= 0).sum())
        note = (
            f"Mean ± standard deviation over {folds.count} stratified folds of {self.sizes.epochs} epochs: "
            f"{fraud:,} fraud among {accounts:,} ({fraud / accounts:.2%})."
        )
        return {"title": f"WAX, {title}", "note": note, "rows": rows, "claims": claims}
