"""Ranking with no labels on an EVM chain, and ranking accounts that are only partly seen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.errors import LedgerhoundError
from engine.graph import BEHAVIOUR, Known
from engine.parties import parties_of
from engine.progress import silent
from engine.ranking import Settings, explain, score, train
from engine.ranking.decision.rules import decide
from engine.ranking.pipeline import Dataset, machine
from engine.ranking.starter.model import SHIPPED_FILE, StarterModel
from tests.builders import make_workspace, transfer

pytestmark = pytest.mark.xdist_group("starter")


def address(number):
    return f"0x{number + 10**9:040x}"


def scores(run):
    return run.scores.to_pandas().set_index("account")


def test_the_shipped_starter_reads_todays_features_and_no_others(monkeypatch):
    assert StarterModel.read(SHIPPED_FILE).card["trained_on"] == "eth-2017 and eth-2018"
    monkeypatch.setitem(BEHAVIOUR.features, "lifespan", replace(BEHAVIOUR.features["lifespan"], revision=99))
    with pytest.raises(LedgerhoundError, match="reads lifespan, which has changed"):
        StarterModel.read(SHIPPED_FILE)


def test_the_starter_orders_an_evm_workspace_without_labels_and_flags_nobody(economy, trained_on):
    names = {name: address(number) for number, name in enumerate({*economy[0].sender, *economy[0].receiver})}
    transfers = economy[0].assign(
        sender=economy[0].sender.map(names), receiver=economy[0].receiver.map(names)
    )
    workspace = trained_on(transfers.drop(columns="chain", errors="ignore"))
    run = workspace.latest_run()

    assert list(run.summary["weights"]) == ["starter", "adapted"] and run.summary["flagged"] == 0
    assert "Ethereum in eth-2017 and eth-2018, not from this data" in run.summary["notes"][0]
    assert explain(workspace, scores(run).score.idxmax()).reasons
    assert score(workspace).scores["score"] == run.scores["score"]
    without = train(workspace, replace(Settings.quick(), starter="none"))
    assert "starter" not in without.summary["weights"]


def test_an_uncollected_link_in_a_chain_of_scams_leads_the_queue_and_is_not_flagged(tmp_path):
    """Scams pass everything to another scam. Shops pay many suppliers a little."""
    random, transfers, labels = np.random.default_rng(0), [], {}
    for number in range(120):
        name, start = f"own{number}", number * 1000
        labels[name] = number % 2
        transfers += [transfer(f"v{number}.{n}", name, random.integers(20, 40), start + n) for n in range(6)]
        if number % 2:
            transfers.append(
                transfer(name, f"own{number + 2}" if number % 8 != 7 else f"lead{number}", 170, start + 9)
            )
        else:
            transfers += [transfer(name, f"s{number}.{n}", 9, start + 100 * n + 50) for n in range(4)]
    workspace = make_workspace(tmp_path, transfers, labels)

    ranking = scores(train(workspace, Settings.quick()))

    queue = ranking[ranking.label.isna()].sort_values("rank")
    assert pd.Series(queue.index[:15]).str.startswith("lead").mean() > 0.9 and not queue.flagged.any()
    assert (
        "; ".join(each.text for each in explain(workspace, queue.index[0]).reasons[:3])
        == queue.reasons.iloc[0]
    )


def test_a_victim_and_a_cash_out_are_not_flagged_whatever_they_score(tmp_path):
    transfers = [transfer(f"v{n}", "scam", 30, n) for n in range(20)] + [transfer("scam", "out", 900, 50)]
    transfers += [transfer("friend", "big", 1, 1), transfer("big", "scam", 700, 2)]
    transfers += [transfer(name, "wallet", 9, 3) for name in ("mule1", "mule2")]
    transfers += [transfer(name, "young", 9, 4) for name in ("v20", "v21")]
    parties = parties_of(
        make_workspace(tmp_path / "ws", transfers, dict.fromkeys(["scam", "mule1", "mule2"], 1))
    )
    with machine("cpu", None) as on:
        data = Dataset(parties, parties.labels, Settings(), tmp_path, on, silent)
    ones = np.ones(len(data.graph))
    Known.count(data.graph.kept, data.supervision.labels, data.supervision.folds, ones[:, None])

    decision = decide(ones, 0 * ones, 0.5, data.graph, parties, Settings().decision)

    why = dict(
        zip(parties.ledger.accounts["account"].to_pylist(), decision.withheld.to_pylist(), strict=True)
    )
    assert "as a victim is" in why["big"] and "as a victim is" in why["v3"] and "an exchange" in why["wallet"]
    assert "too few" in why["out"] and why["scam"] is why["young"] is None
