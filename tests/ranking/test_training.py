import numpy as np
import pandas as pd
import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest
from engine.investigate import compare_runs
from engine.ranking import Settings, evaluate, explain, first_flag, score, stored_evaluation, train
from engine.store import Casebook, Workspace
from tests.builders import make_workspace, transfer

pytestmark = pytest.mark.xdist_group("ranking")
PART_SCORES = ["contrastive_score", "temporal_score", "anomaly_score", "trees_score"]


def scores(workspace):
    return workspace.latest_run().scores.to_pandas().set_index("account")


def add(workspace, transfers):
    path = workspace.root.parent / "more.parquet"
    pd.DataFrame(transfers).to_parquet(path)
    ingest(workspace, [path])


def test_every_account_is_ranked_and_every_flag_has_reasons(trained, economy):
    ranking, figures = scores(trained), stored_evaluation(trained.latest_run())
    assert sorted(ranking["rank"]) == list(range(1, 4001))
    assert ranking[["score", *PART_SCORES]].stack().between(0, 1).all()
    assert ranking.flagged.any() and ranking.reasons[ranking.flagged].str.len().min() > 10
    assert figures["ap"] > 20 * economy[1].mean()
    assert set(figures["held_out"]["rows"]) >= {"score", "baseline", "contrastive", "temporal", "anomaly"}
    assert sum(step["fraud"] for step in figures["per_step"]) >= figures["held_out"]["fraud"]


def test_the_order_of_input_rows_changes_no_score(trained, economy, trained_on):
    shuffled = trained_on(*(table.sample(frac=1, random_state=1) for table in economy))
    pd.testing.assert_frame_equal(scores(shuffled), scores(trained), check_exact=True)


def test_flipping_a_label_leaves_that_accounts_scores_unchanged(trained, economy, trained_on):
    transfers, labels = economy
    account = labels.idxmax()
    before, after = scores(trained), scores(trained_on(transfers, labels.mask(labels.index == account, 0)))
    assert after.loc[account, PART_SCORES].tolist() == before.loc[account, PART_SCORES].tolist()
    assert not after[PART_SCORES].equals(before[PART_SCORES])


def test_shuffled_labels_give_the_base_rate_and_no_flags(economy, trained_on):
    transfers, labels = economy
    noise = pd.Series(np.random.default_rng(0).random(len(labels)) < 0.2, labels.index, name="label").astype(
        int
    )
    run = trained_on(transfers, noise).latest_run()
    assert stored_evaluation(run)["ap"] == pytest.approx(noise.mean(), abs=0.03)
    assert run.summary["flagged"] == 0


def test_a_blacklist_alone_finds_the_fraud_that_it_misses(economy, trained_on):
    transfers, labels = economy
    fraud = labels[labels == 1]
    workspace = trained_on(transfers, fraud.iloc[8:])
    unlisted = scores(workspace).drop(fraud.index[8:]).score.rank(pct=True)
    assert workspace.latest_run().summary["mode"] == "blacklist"
    assert not workspace.latest_run().summary["is_probability"]
    assert unlisted[fraud.index[:8]].median() > 0.95


def test_without_labels_other_chains_are_ranked_by_red_flags_and_anomaly(economy, trained_on):
    workspace = trained_on(economy[0])
    ranking, summary = scores(workspace), workspace.latest_run().summary
    assert list(summary["weights"]) == ["red_flags", "anomaly"] and not ranking.flagged.any()
    assert ranking.score.corr(ranking.anomaly_score, "spearman") > 0.8
    assert "by red flags and by how unusual they are. That order is unmeasured" in summary["notes"][1]
    assert explain(workspace, ranking.score.idxmax()).reasons


def test_a_flagged_account_says_when_it_would_first_have_been_flagged(trained):
    ranking = scores(trained)
    found = {account: first_flag(trained, account) for account in ranking.nsmallest(8, "rank").index}
    account, first = next((account, first) for account, first in found.items() if first)
    history = trained.ledger().history([account])
    assert first.time == history.timestamp[first.transfers - 1] and first.transfers + first.later == len(
        history
    )
    assert first_flag(trained, ranking.score.idxmin()) is None


@pytest.mark.long
def test_replayed_steps_hold_the_same_accounts_and_know_no_more_than_hindsight(own_copy):
    figures = evaluate(own_copy, forward=False, by_step=True)
    then, now = (pd.DataFrame(steps) for steps in (figures["at_the_time"]["score"], figures["per_step"]))
    assert set(figures["at_the_time"]) >= {"score", "contrastive", "temporal"}
    pd.testing.assert_frame_equal(
        then[["step", "fraud", "accounts"]], now[["step", "fraud", "accounts"]], rtol=0.02
    )
    assert then.recall.mean() < now.recall.mean()
    pd.testing.assert_series_equal(then.iloc[-1], now.iloc[-1])


def test_saved_models_give_the_same_scores(own_copy):
    before = scores(own_copy)
    run = score(own_copy)
    pd.testing.assert_frame_equal(scores(own_copy), before, check_exact=True)
    assert run.summary["drift"] == []


def test_an_airdrop_from_known_fraud_flags_no_one(own_copy, economy):
    transfers, labels = economy
    before = scores(own_copy)
    normal = labels.index[labels == 0].intersection(before.index[~before.flagged])[:600]
    drop = {"timestamp": transfers.timestamp.median(), "sender": labels.idxmax(), "receiver": normal}
    add(own_copy, drop | {"amount": 1000.0, "asset": "FREE", "asset_contract": "freetokens"})
    add(own_copy, drop | {"amount": 1e-6, "asset": "WAX", "asset_contract": "eosio.token"})
    score(own_copy)
    assert not scores(own_copy).flagged[normal].any()


def test_score_reports_new_accounts_that_act_like_fraud(own_copy, economy):
    transfers, before = economy[0], scores(own_copy)
    copies = {name: f"new{number}" for number, name in enumerate(before.nsmallest(5, "rank").index)}
    again = transfers[transfers.sender.isin(copies) | transfers.receiver.isin(copies)]
    add(own_copy, again.replace({"sender": copies, "receiver": copies}))
    changes = compare_runs(own_copy.latest_run(), score(own_copy)).changes
    new = changes[changes.score_before.isna()]
    assert len(new) and set(new.account) <= set(copies.values()) and set(new.change) == {"newly flagged"}


def test_score_warns_when_recent_accounts_are_unlike_those_at_training(own_copy, economy):
    end, count = economy[0].timestamp.max(), np.arange(6000)
    times = end + pd.to_timedelta(count, unit="s")
    robots = {"sender": [f"r{n % 1500}" for n in count], "receiver": [f"r{(n + 1) % 1500}" for n in count]}
    add(
        own_copy,
        robots | {"timestamp": times, "amount": 777.0, "asset": "WAX", "asset_contract": "eosio.token"},
    )
    assert any("drifted" in warning for warning in score(own_copy).summary["drift"])


@pytest.mark.long
def test_later_transfers_change_no_forward_result(trained, economy, trained_on):
    transfers, labels = economy
    cutoff, until = transfers.timestamp.quantile([0.5, 0.9])
    earlier = trained_on(transfers[transfers.timestamp < until], labels)
    results = [evaluate(each, cutoff=cutoff, until=until)["forward"] for each in (trained, earlier)]
    assert results[0]["table"]["fraud"] > 0
    assert results[0] == results[1]


def test_an_explanation_points_at_the_accounts_own_transfers(trained):
    ranking = scores(trained)
    account = ranking.score.idxmax()
    explanation, history = explain(trained, account), trained.ledger().history([account])
    evidence = {transfer for reason in explanation.reasons for transfer in reason.evidence}
    assert "; ".join(reason.text for reason in explanation.reasons[:3]) == ranking.reasons[account]
    assert evidence and evidence <= set(history.id)
    assert sum(explanation.shares.values()) == pytest.approx(1)
    assert set(explanation.counterparties.account) <= set(history.counterparty)
    assert (ranking.label[explanation.similar.account] == 1).all() and len(explanation.similar)
    assert explain(trained, ranking.score.idxmin()) is not None
    assert explain(trained, "nobody") is None


def test_verdicts_become_labels(own_copy):
    account = scores(own_copy).query("label.isna()").index[0]
    Casebook(own_copy).give_verdict([account], "fraud")
    score(own_copy)
    assert scores(own_copy).label[account] == 1


def test_a_service_is_never_flagged_and_the_run_says_why(own_copy):
    before = scores(own_copy)
    account = before.query("flagged and label.isna()").score.idxmax()
    Casebook(own_copy).give_verdict([account], "service")

    score(own_copy)

    after = scores(own_copy)
    assert not after.flagged[account] and after.withheld[account] == "it is a service"
    assert after["rank"][account] > after["rank"][after.flagged].max()
    assert after.withheld[after.flagged].isna().all()


def test_transfers_that_outgrow_the_time_steps_lead_to_retraining(tmp_path):
    workspace = make_workspace(tmp_path, [transfer(*pair, minute=m % 20) for m, pair in enumerate(RING)])
    train(workspace, Settings.quick())
    make_workspace(tmp_path, [transfer(*pair, minute=m * 960) for m, pair in enumerate(RING)])

    run = score(workspace)

    assert "span far more time" in run.summary["retrained"] and 20 <= len(run.document("steps")) <= 32


RING = [(f"a{n % 30}", f"a{(n * 7 + 1) % 30}") for n in range(90)]
ALL_LABELS = {f"a{n}": int(n % 2 == 0) for n in range(30)}
ODD_DATA = {
    "one account": ([transfer("a", "a")], {"a": 1}),
    "one timestamp": ([transfer(*pair) for pair in RING], ALL_LABELS),
    "only fraud": ([transfer(*pair, minute=m) for m, pair in enumerate(RING)], dict.fromkeys(ALL_LABELS, 1)),
    "only normal": ([transfer(*pair, minute=m) for m, pair in enumerate(RING)], dict.fromkeys(ALL_LABELS, 0)),
    "three labels": ([transfer(*pair, minute=m) for m, pair in enumerate(RING)], {"a1": 1, "a2": 1, "a3": 0}),
    "only self-transfers": ([transfer(a, a, minute=m) for m, (a, _) in enumerate(RING)], ALL_LABELS),
    "only zero amounts": ([transfer(*pair, 0, m) for m, pair in enumerate(RING)], ALL_LABELS),
    "only NFTs": ([transfer(*pair, 1, m, nft_id=str(m)) for m, pair in enumerate(RING)], ALL_LABELS),
    "only spam": ([transfer(*pair, 0, nft_id="1", asset_contract="c") for pair in RING], ALL_LABELS),
    "huge amounts": ([transfer(*pair, 10.0 ** (m % 78), m) for m, pair in enumerate(RING)], ALL_LABELS),
}


@pytest.mark.long
@pytest.mark.parametrize("case", ODD_DATA)
def test_tiny_and_odd_data_gets_a_ranking(tmp_path, case):
    workspace = make_workspace(tmp_path, *ODD_DATA[case])
    train(workspace, Settings.quick())
    ranking = scores(workspace)
    assert ranking.score.notna().all() and len(ranking) == workspace.info()["accounts"]
    assert explain(workspace, ranking.index[0]) is not None
    assert evaluate(workspace)["forward"]["note"]


def test_an_empty_or_untrained_workspace_gets_a_plain_message(tmp_path):
    workspace = Workspace.create(tmp_path)
    with pytest.raises(LedgerhoundError, match="no transfers"):
        train(workspace)
    for call in (score, evaluate):
        with pytest.raises(LedgerhoundError, match="no trained models"):
            call(workspace)
