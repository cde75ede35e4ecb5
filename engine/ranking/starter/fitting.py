"""Train a starter model on labelled data sets, and write it with its card.

    python -m engine.ranking.starter.fitting OUT.safetensors DATA [DATA ...]

Each DATA folder holds transfers.parquet and labels.csv. `train --starter-file OUT` uses the result.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from engine.detectors import BoostedTrees, Examples, TreeSettings, save_state
from engine.graph import BEHAVIOUR, Histories
from engine.ingest import ingest
from engine.parties import parties_of
from engine.progress import silent
from engine.ranking.labels.supervision import CROWD_SIZE
from engine.ranking.parts.fold_tables import YOUNG_TRANSFERS
from engine.ranking.pipeline import Dataset, machine
from engine.ranking.settings import Settings
from engine.ranking.starter.model import StarterModel
from engine.store import mix

YOUNG_WEIGHT, CROWD_WEIGHT = 0.2, 0.1
# It is fitted once, so it can afford to learn slowly.
TREES = TreeSettings(rounds=400, learning_rate=0.06, feature_share=0.12)
# These are in the workspace's own unit, which may be USD or another chain's coin.
_IN_UNITS = ("value", "smallest", "largest", "mean", "median", "turnover", "balance", "left_by_sweep")


def examples_of(folder: Path, names: list[str]) -> pd.DataFrame:
    """The features, with `label` and `weight`: labelled accounts whole and young, and some of the crowd."""
    with TemporaryDirectory() as scratch, machine("cpu", None) as on:
        ingest(Path(scratch, "ws"), [folder / "transfers.parquet"], labels=[folder / "labels.csv"])
        parties = parties_of(Path(scratch, "ws"))
        data = Dataset(parties, parties.labels, Settings(), Path(scratch), on, silent)
        graph, known = data.graph, data.supervision
        histories = Histories(graph, data.ledger, data.unit, known.labelled)
        draws = mix(known.keys[histories.rows], 0)
        views = [
            (histories.young(counts.start + draws % len(counts)), YOUNG_WEIGHT) for counts in YOUNG_TRANSFERS
        ]
        views += [
            (graph.subjects(known.labelled), 1),
            (graph.subjects(known.sample(known.pool, CROWD_SIZE)), CROWD_WEIGHT),
        ]
        tables = (
            graph.table(view, names).assign(label=known.labels[view.rows], weight=weight)
            for view, weight in views
        )
        return _without_age_bias(pd.concat(tables, ignore_index=True))


def _without_age_bias(examples: pd.DataFrame) -> pd.DataFrame:
    """Among accounts of like age and size, both labels get equal weight.

    Which accounts of a set are short-lived depends on how it was gathered, and does not carry over.
    """
    labelled = examples[examples.label >= 0]
    alike = [
        pd.qcut(labelled[name], bins, duplicates="drop") for name, bins in (("lifespan", 5), ("transfers", 4))
    ]
    both, own = (
        labelled.weight.groupby(keys, observed=True).transform("sum")
        for keys in (alike, [*alike, labelled.label])
    )
    weights = examples.weight * (both / 2 / (own + 5)).reindex(examples.index, fill_value=1)
    return examples.assign(weight=weights, label=examples.label.clip(lower=0))


def fit_starter(folders: list[Path]) -> StarterModel:
    names = sorted(name for name in BEHAVIOUR.features if not name.endswith(_IN_UNITS))
    table = pd.concat(examples_of(folder, names) for folder in folders)
    examples = Examples(np.arange(len(table)), table.label.to_numpy(), table.weight.to_numpy())
    card = {
        "trained_on": " and ".join(folder.name for folder in folders),
        "inputs": {name: BEHAVIOUR.features[name].revision for name in names},
        "settings": asdict(TREES),
    }
    return StarterModel(BoostedTrees.fit(table[names].to_numpy(), examples, TREES, 0), card)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    args = parser.parse_args()
    model = fit_starter(args.data)
    save_state(args.out, {"starter": model})
    args.out.with_suffix(".json").write_text(json.dumps(model.card, indent=1) + "\n")


if __name__ == "__main__":
    main()
