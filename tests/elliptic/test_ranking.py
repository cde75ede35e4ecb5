import shutil

import numpy as np
import pandas as pd
import pytest

from engine.errors import LedgerhoundError
from engine.graph import open_graph
from engine.ingest import ingest
from engine.parties import parties_of
from engine.ranking import Settings, evaluate, explain, score, stored_evaluation, train
from engine.ranking.labels.split import Split
from engine.ranking.labels.supervision import Supervision
from engine.store import Workspace
from tests.elliptic.graphs import CHANGE_STEP, CLASSES, EDGES, FEATURES, made_up_graph, write_graph


def with_classes_swapped(frames, from_step):
    classes, later = frames[CLASSES].copy(), frames[FEATURES]["Time step"] >= from_step
    classes.loc[later, "class"] = classes["class"][later].replace({"1": "2", "2": "1"})
    return frames | {CLASSES: classes}


def f1_by_step(steps):
    return pd.Series({step["step"]: step["f1"] for step in steps})


@pytest.mark.parametrize("seed", range(3))
def test_the_arrays_hold_the_edges_of_the_file(tmp_path, seed):
    frames = made_up_graph(per_step=8, steps=4, width=3, seed=seed)
    odd = pd.DataFrame({"txId1": [1000, 1001], "txId2": [1000, 1020]})  # a loop, and one across steps
    frames[EDGES] = pd.concat([frames[EDGES], odd])
    ingest(tmp_path / "ws", write_graph(tmp_path / "files", frames))
    ledger = Workspace.open(tmp_path / "ws").ledger()
    graph = open_graph(ledger, tmp_path / "graph")

    graph.build(ledger, plan=None, pool=None)

    ids = np.array(ledger.accounts["account"].to_pylist(), int)
    edges = {(payer, paid) for payer, paid in frames[EDGES].values if payer != paid}
    links, snapshots = graph.links["receivers"], graph.snapshots
    assert set(zip(ids[links.accounts.owners], ids[links.table["other"]], strict=True)) == edges
    node_ids = ids[snapshots.accounts]
    linked = zip(
        np.repeat(node_ids, np.diff(snapshots.edge_bounds)), node_ids[snapshots.neighbours], strict=True
    )
    within = edges - {(1001, 1020)}
    assert set(linked) == within | {pair[::-1] for pair in within}
    assert (snapshots.step_of(np.arange(len(ids))) == (node_ids - 1000) // 8).all()


def test_the_default_split_is_the_papers(trained, frames):
    figures = stored_evaluation(trained.latest_run())
    tested = frames[CLASSES]["class"][frames[FEATURES]["Time step"] >= 36]

    assert [(step["step"], step["start"]) for step in figures["per_step"]] == [
        (n, None) for n in range(36, 50)
    ]
    assert figures["held_out"]["accounts"] == (tested != "unknown").sum()
    assert figures["held_out"]["fraud"] == (tested == "1").sum()
    assert f1_by_step(figures["per_step"]).loc[: CHANGE_STEP - 1].mean() > 0.8


def test_no_model_reads_the_labels_of_neighbours(trained):
    assert (open_graph(trained.ledger(), trained.latest_run().folder).kept["labels"] < 0).all()


def test_the_test_steps_labels_change_no_score_and_no_flag(trained, frames, tmp_path):
    ingest(tmp_path / "ws", write_graph(tmp_path / "files", with_classes_swapped(frames, 36)))

    run = train(tmp_path / "ws", Settings.quick())

    assert run.scores.select(["score", "flagged"]) == trained.latest_run().scores.select(["score", "flagged"])
    # The trees for step 36 are the last that cannot have seen a swapped label.
    honest, swapped = (
        evaluate(ws)["forward"]["per_step"]["retrained"][0] for ws in (trained, tmp_path / "ws")
    )
    assert honest["f1"] > 0.8
    assert swapped["f1"] < 0.2


def test_without_validation_steps_the_last_training_steps_stand_in(trained):
    ledger = trained.ledger()
    known = Supervision.of(ledger, parties_of(trained).labels, np.ones(len(ledger.keys), bool), 0)

    split = Split.of(ledger.steps, known, "1-34/35-49")

    steps = [set(ledger.steps[part.labelled]) for part in (split.training, split.validation, split.test)]
    assert steps == [set(range(1, 35)), set(range(30, 35)), set(range(35, 50))]


@pytest.mark.parametrize("text", ["", "1-30", "1-35/35-49", "30-1/35-49", "1-2/3-4/5-6/7-8", "paper"])
def test_a_split_that_makes_no_sense_is_refused(text):
    with pytest.raises(LedgerhoundError, match="ranges of steps"):
        Settings().changed({"split": text})


def test_retrained_trees_recover_from_a_change_and_frozen_ones_do_not(trained):
    per_step = evaluate(trained)["forward"]["per_step"]
    frozen, retrained = (f1_by_step(per_step[name]) for name in ("frozen", "retrained"))

    assert retrained[CHANGE_STEP] < 0.3
    assert frozen.loc[CHANGE_STEP + 3 :].mean() < 0.3
    assert retrained.loc[CHANGE_STEP + 3 :].mean() > 0.7
    assert stored_evaluation(trained.latest_run())["forward"]["per_step"] == per_step


def test_reasons_name_the_features_that_matter_and_no_accounts(trained):
    scores = trained.latest_run().scores.to_pandas().sort_values("rank")

    assert explain(trained, scores.account.iloc[0]).reasons[0].text.split()[:2] in [
        ["feature", number] for number in "1234"
    ]
    assert not scores.reasons.str.contains("account|transfer|paid").any()
    assert not scores.thin.any()


def test_saved_models_give_the_same_scores(trained, tmp_path):
    copy = shutil.copytree(trained.root, tmp_path / "ws")

    assert score(copy).scores["score"] == trained.latest_run().scores["score"]


def test_one_step_is_split_into_folds(tmp_path):
    frames = made_up_graph(per_step=300, steps=1, width=12)
    frames[FEATURES]["Time step"] = 30
    ingest(tmp_path / "ws", write_graph(tmp_path / "files", frames))

    run = train(tmp_path / "ws", Settings.quick())

    figures = evaluate(tmp_path / "ws")
    assert run.summary["split"] == "folds"
    assert "split into folds instead" in run.summary["notes"][0]
    assert f1_by_step(figures["per_step"]).to_dict() == {30: pytest.approx(1, abs=0.2)}
    assert figures["forward"]["table"] is None
