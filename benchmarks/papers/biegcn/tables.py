"""Tables 1 and 2, and Figures 4 to 9."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.manifold import TSNE

from benchmarks.papers.biegcn import baselines
from benchmarks.papers.biegcn.trials import Bench, Model
from benchmarks.papers.results import Row, Sizes, claim, published, summary
from engine.detectors import BiEvolveGCN, TemporalSettings, fit_temporal, on_device, synthesise
from engine.detectors.temporal.sampling import labelled_nodes
from engine.ranking.pipeline import Dataset

# The paper's F1, precision and recall on Elliptic.
BASELINES: dict[str, tuple[Any, tuple[float, float, float] | None]] = {
    "GCN": (baselines.GCN, (0.628, 0.812, 0.512)),
    "Skip-GCN": (baselines.SkipGCN, (0.705, 0.812, 0.623)),
    "GraphSAGE": (baselines.GraphSAGE, (0.634, 0.537, 0.465)),
    "GraphSMOTE": (baselines.GraphSMOTE, (0.582, 0.562, 0.604)),
    "MLP": (baselines.Perceptron, (0.653, 0.694, 0.617)),
    "Random forest": (RandomForestClassifier, (0.694, 0.803, 0.611)),
    "Static GCN, as wide as ours": (baselines.WideGCN, None),
    "GRU": (baselines.GRU, (0.682, 0.661, 0.728)),
    "LSTM": (baselines.LSTM, (0.691, 0.643, 0.734)),
    "EvolveGCN-H": (baselines.EvolveGCNH, (0.714, 0.824, 0.631)),
}
QUOTED = {"HHLN-GNN": (0.726, 0.842, 0.638), "CTDM": (0.738, 0.851, 0.652)}
PAPER_BASE, PAPER_WHOLE = (0.72, 0.85, 0.624), (0.765, 0.879, 0.675)
SWEEPS = {
    "epsilon": (0.05, 0.1, 0.2, 0.4),
    "sigma": (0.001, 0.005, 0.05, 0.5),
    "mu": (0.0, 0.015, 0.1, 0.5),
    "lambda": (0.1, 0.4, 0.7, 0.9),
}
MAP_POINTS = 150  # of each class


class TemporalTables:
    names = ("models", "ablation", "sweeps", "maps")

    def __init__(self, data: Dataset, sizes: Sizes) -> None:
        self.bench = Bench(data, sizes)
        settings = replace(
            TemporalSettings.paper(),
            residual=True,
            units=sizes.units,
            iterations=sizes.iterations,
            nodes_per_snapshot=sizes.nodes_per_snapshot,
        )
        self.ours = Model(BiEvolveGCN, settings)

    def models(self) -> Row:
        bench, ours, as_in_paper = self.bench, self.ours, self.ours.changed(residual=False)
        entries = {name: (ours._replace(kind=kind), figures) for name, (kind, figures) in BASELINES.items()}
        entries["EvolveGCN-O"] = as_in_paper.changed(bidirectional=False, epsilon=0), PAPER_BASE
        entries["Balanced-BiEGCN, as in the paper"] = as_in_paper, PAPER_WHOLE
        entries["Balanced-BiEGCN, ours"] = ours, None
        tuned = {name: bench.tuned(model) for name, (model, _) in entries.items()}
        trials = {name: bench.trials(model) for name, model in tuned.items()}
        rows = [
            {"Model": name} | summary(trials[name]) | published(figures)
            for name, (_, figures) in entries.items()
        ]
        rows += [
            {"Model": f"{name} (quoted, not rerun)"} | published(figures) for name, figures in QUOTED.items()
        ]
        paper, best = trials["Balanced-BiEGCN, as in the paper"], trials["Balanced-BiEGCN, ours"]
        claims = [
            claim("The paper's model beats EvolveGCN-O", paper, trials["EvolveGCN-O"]),
            claim("Our residual paths help", best, paper),
            claim("Ours beats the static GCN of its width", best, trials["Static GCN, as wide as ours"]),
            claim("Ours beats the random forest", best, trials["Random forest"]),
        ]
        curves = {name: self._curve(model) for name, model in tuned.items()}
        return self._table("Table 1: models", rows, claims) | {"curves": curves}

    def ablation(self) -> Row:
        whole = self.ours
        variants = {
            "Base: one direction, no generator": (whole.changed(bidirectional=False, epsilon=0), PAPER_BASE),
            "Plus the second direction": (whole.changed(epsilon=0), (0.737, 0.861, 0.644)),
            "Whole, without the adjacency loss": (whole.changed(adjacency_weight=0), (0.753, 0.868, 0.665)),
            "Whole, without the space loss": (whole.changed(space_weight=0), (0.744, 0.872, 0.649)),
            "Whole": (whole, PAPER_WHOLE),
        }
        trials = {name: self.bench.trials(model) for name, (model, _) in variants.items()}
        base, both, no_adjacency, no_space, everything = trials.values()
        rows = [
            {"Variant": name} | summary(trials[name]) | published(figures)
            for name, (_, figures) in variants.items()
        ]
        claims = [
            claim("The second direction helps", both, base),
            claim("The generator helps", everything, both),
            claim("The adjacency loss helps", everything, no_adjacency),
            claim("The space loss helps", everything, no_space),
        ]
        return self._table("Table 2: ablation", rows, claims)

    def sweeps(self) -> Row:
        whole, rows = self.ours, []
        for name, values in SWEEPS.items():
            for value in values:
                changes = (
                    {"adjacency_weight": value, "space_weight": 1 - value}
                    if name == "lambda"
                    else {name: value}
                )
                model = whole.changed(**changes)
                marked = {"Paper's best": "yes" if model == whole else None}
                rows.append({"Setting": name, "Value": value} | summary(self.bench.trials(model)) | marked)
        return self._table("Figures 5-8: the generator's settings", rows, [])

    def maps(self) -> Row:
        snapshots, training = self.bench.snapshots, self.bench.parts(0).training
        labelled, whole = labelled_nodes(snapshots, training), self.ours
        steps = snapshots.step_of(labelled.rows)
        counts = [np.bincount(steps[labelled.labels == label], minlength=snapshots.steps) for label in (0, 1)]
        step = int(np.minimum(*counts).argmax())
        normal, fraud = (
            torch.from_numpy(labelled.rows[(steps == step) & (labelled.labels == label)][:MAP_POINTS])
            for label in (0, 1)
        )
        points, graph = {}, on_device(snapshots)
        for title, model in {
            "Without the generator": whole.changed(epsilon=0),
            "With the generator": whole,
        }.items():
            network = fit_temporal(snapshots, training, model.settings, seed=0)
            groups = {"normal": network(graph, normal, step), "fraud": network(graph, fraud, step)}
            if network.generator:
                groups["synthetic"] = synthesise(network, graph, normal[::2], step)
            points[title] = _placed(groups)
        note = f"t-SNE of training nodes in step {step + 1}, which has the most of its rarer class."
        return self._table("Figure 9: with and without the generator", [], []) | {
            "note": note,
            "points": points,
        }

    def _curve(self, model: Model) -> list[Row]:
        seeds = [self.bench.result(model, seed).step_f1 for seed in range(self.bench.sizes.seeds)]
        steps = sorted(set().union(*seeds))
        return [
            {"step": step, "f1": np.mean([each[step] for each in seeds if step in each])} for step in steps
        ]

    def _table(self, title: str, rows: list[Row], claims: list[Row]) -> Row:
        return {
            "title": f"Balanced-BiEGCN, {title}",
            "note": self.bench.describe(),
            "rows": rows,
            "claims": claims,
        }


def _placed(groups: dict[str, torch.Tensor]) -> list[Row]:
    embeddings = torch.cat(list(groups.values())).detach().numpy()
    places = TSNE(perplexity=min(30, len(embeddings) / 3), max_iter=500, random_state=0).fit_transform(
        embeddings
    )
    names = [name for name, members in groups.items() for _ in members]
    return [{"x": x, "y": y, "group": name} for (x, y), name in zip(places.tolist(), names, strict=True)]
