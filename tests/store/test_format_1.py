"""`fixtures/format-1.zip` is a simulated workspace of format 1. Every later version must open it whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from engine.ingest import ingest
from engine.investigate import export, review_queue
from engine.ranking import explain, score, stored_evaluation
from engine.store import Casebook, Workspace, check


@pytest.fixture
def workspace(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format-1.zip", tmp_path / "ws")
    return Workspace.open(tmp_path / "ws")


def test_transfers_and_labels_are_whole_and_still_recognised(workspace, tmp_path):
    info = workspace.info()
    assert [info[name] for name in ("transfers", "accounts", "simulated")] == [900, 120, True]
    assert export(workspace, tmp_path / "transfers.csv", "transfers") == 900
    assert ingest(workspace, [tmp_path / "transfers.csv"]).added == 0
    assert workspace.ledger().data_hash == workspace.latest_run().summary["data_hash"]
    assert check(workspace) == []


def test_the_ranking_is_whole(workspace, tmp_path):
    export(workspace, tmp_path / "ranking.csv")
    assert pd.read_csv(tmp_path / "ranking.csv")["rank"].tolist() == list(range(1, 121))
    assert stored_evaluation(workspace.latest_run())["held_out"]["fraud"] == workspace.info()["fraud"]
    assert explain(workspace, review_queue(workspace).accounts(limit=1)[0]).reasons


def test_the_stored_models_still_give_the_stored_scores(workspace):
    before = workspace.latest_run().scores.to_pandas()
    after = score(workspace, device="cpu").scores.to_pandas()
    # The verdict came after the training and changes the exposure features, which these parts do not read.
    parts = ["contrastive_score", "temporal_score", "anomaly_score"]
    pd.testing.assert_frame_equal(after[parts], before[parts], atol=0.02)


def test_verdicts_and_cases_are_whole(workspace):
    casebook = Casebook(workspace)
    assert casebook.verdicts()[["verdict", "reason"]].to_numpy().tolist() == [["cleared", "A known trader"]]
    assert len(casebook.case(1).accounts) == 2
    assert "Both paid the same wallet" in casebook.record(case=1).to_csv()
