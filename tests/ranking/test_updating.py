import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from engine.graph import open_graph
from engine.ingest import ingest, remove
from engine.ranking import explain, score
from tests.ranking.test_training import add, scores

pytestmark = pytest.mark.xdist_group("ranking")


@pytest.fixture
def copycats(own_copy, economy):
    """New accounts that do what the highest ranked ones did."""
    transfers, before = economy[0], scores(own_copy)
    copies = {name: f"new{number}" for number, name in enumerate(before.nsmallest(3, "rank").index)}
    again = transfers[transfers.sender.isin(copies) | transfers.receiver.isin(copies)]
    again = again.replace({"sender": copies, "receiver": copies})
    add(own_copy, again)
    return list(copies.values()), sorted({*again.sender, *again.receiver}), before


def test_only_accounts_with_new_transfers_are_scored_again(own_copy, copycats):
    new, touched, before = copycats

    run = score(own_copy, new_only=True)

    after, kept = scores(own_copy), before.drop(touched, errors="ignore").drop(columns="rank")
    pd.testing.assert_frame_equal(after.loc[kept.index, kept.columns], kept, check_exact=True)
    assert after.sort_values("rank").score.is_monotonic_decreasing and after["rank"].is_unique
    assert after.flagged[new].any() and after.contrastive_score[new].isna().all()
    assert after.reasons[after.flagged].notna().all()
    assert run.summary["notes"][0].startswith("Only accounts with new transfers")
    assert run.summary["data_hash"] == own_copy.ledger().data_hash
    assert explain(own_copy, after.score[new].idxmax()).reasons
    untouched = kept.score.idxmax()
    seen = set(explain(own_copy, untouched).counterparties.account)
    assert seen and seen <= set(own_copy.ledger().history([untouched]).counterparty)


def test_they_get_the_features_and_nearly_the_scores_that_scoring_all_gives(own_copy, copycats, monkeypatch):
    monkeypatch.setattr("engine.graph.build._PIECE_LEGS", 2000)
    touched, ledger = copycats[1], own_copy.ledger()
    runs = score(own_copy, new_only=True), score(own_copy)

    quick, whole = (run.scores_of(touched) for run in runs)
    rows = ledger.rows(whole.key.to_numpy())
    ours, theirs = (open_graph(ledger, run.folder).subjects(rows) for run in runs)
    np.testing.assert_array_equal(ours.features, theirs.features)
    for side, links in ours.links.items():
        np.testing.assert_array_equal(links.table["other"], theirs.links[side].table["other"])
    np.testing.assert_array_equal(quick.trees_score[copycats[0]] > 0.5, whole.trees_score[copycats[0]] > 0.5)
    is_clear = np.abs(logit(quick.score) - logit(runs[0].summary["threshold"])) > 1
    assert is_clear.mean() > 0.8 and quick.flagged[is_clear].equals(whole.flagged[is_clear])


@pytest.mark.parametrize("change", ["labels", "removal"])
def test_all_are_scored_if_more_has_changed(own_copy, copycats, tmp_path, change):
    if change == "labels":
        (tmp_path / "list.txt").write_text(copycats[0][0])
        ingest(own_copy, [], labels=[tmp_path / "list.txt"])
    else:
        score(own_copy, new_only=True)
        remove(own_copy, tmp_path / "more.parquet")

    run = score(own_copy, new_only=True)

    assert "all_scored" not in run.summary and run.scores["contrastive_score"].null_count == 0
