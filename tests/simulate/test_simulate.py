import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import LedgerhoundError
from engine.simulate import simulate


@pytest.fixture(scope="module")
def economy(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("economy"), accounts=3000, transfers=40_000)


@pytest.fixture(scope="module")
def transfers(economy):
    return pd.read_parquet(economy.transfers)


@settings(max_examples=12)
@given(accounts=st.integers(50, 2000), each=st.floats(4, 30), seed=st.integers(0, 1000))
def test_counts_are_exact(tmp_path_factory, accounts, each, seed):
    count = int(accounts * each)
    written = pd.read_parquet(simulate(tmp_path_factory.mktemp("any"), accounts, count, seed).transfers)

    assert len(written) == count
    assert pd.concat([written.sender, written.receiver]).nunique() == accounts
    assert written.timestamp.is_monotonic_increasing
    assert (written.amount > 0).all()


def test_services_open_more_wallets_as_the_economy_grows(tmp_path, monkeypatch, transfers):
    monkeypatch.setattr("engine.simulate.population.ACCOUNTS_PER_WALLET", 1000)
    economy = simulate(tmp_path, accounts=3000, transfers=40_000)
    written = pd.read_parquet(economy.transfers)
    busiest = written.sender.value_counts().head(4)

    assert pd.concat([written.sender, written.receiver]).nunique() == 3000
    assert busiest.max() < transfers.sender.value_counts().max() / 2
    assert set(busiest.index) <= set(pd.read_csv(economy.tags).account)


def test_the_seed_decides_the_files(tmp_path):
    first, again, other = (simulate(tmp_path / str(n), 300, 3000, seed) for n, seed in enumerate([1, 1, 2]))

    assert first.transfers.read_bytes() == again.transfers.read_bytes() != other.transfers.read_bytes()
    assert first.labels.read_bytes() == again.labels.read_bytes()


def test_transfers_say_that_they_are_simulated(economy):
    assert pq.read_schema(economy.transfers).metadata[b"ledgerhound.simulated"] == b"true"


def test_names_are_valid_on_wax(transfers):
    assert transfers.receiver.str.fullmatch(r"[a-z1-5.]{0,11}[a-z1-5]").all()


def test_fraud_is_rare_varied_and_partly_unlabelled(economy):
    labels = pd.read_csv(economy.labels, index_col="account").label

    assert len(economy.fraud) < 30
    assert set(economy.fraud.values()) == {"phishing", "peel chain", "wash trading", "mirrored offers"}
    assert set(labels[labels == 1].index) < set(economy.fraud)
    assert (labels == 0).any()
    assert not set(labels[labels == 0].index) & set(economy.fraud)


def test_tokens_are_received_before_they_are_spent(economy, transfers):
    tokens = transfers[transfers.nft_id.isna() & (transfers.asset != "BONUS")]
    legs = pd.concat(
        [tokens.assign(account=tokens.receiver), tokens.assign(account=tokens.sender, amount=-tokens.amount)]
    ).sort_index(kind="stable")
    legs = legs[~legs.account.isin(pd.read_csv(economy.tags).account)]

    assert (legs.groupby(["account", "asset"]).amount.cumsum() < -1e-6).mean() < 0.01


def test_an_nft_is_sent_by_its_holder(transfers):
    moves = transfers.dropna(subset="nft_id")
    previous_holder = moves.groupby("nft_id").receiver.shift()

    assert previous_holder.notna().sum() > 100
    assert (previous_holder.isna() | (previous_holder == moves.sender)).all()


def test_no_simple_count_separates_fraud(economy, transfers):
    received = transfers.groupby("receiver").agg(
        transfers=("sender", "size"), payers=("sender", "nunique"), usd=("value_usd", "sum")
    )
    is_fraud = received.index.isin(economy.fraud)

    for column in received:
        top = np.argsort(-received[column].to_numpy())[: is_fraud.sum()]
        assert is_fraud[top].mean() < 0.6


def test_too_few_transfers_are_refused(tmp_path):
    with pytest.raises(LedgerhoundError, match="need at least"):
        simulate(tmp_path, accounts=1000, transfers=500)


def test_real_files_are_never_replaced(tmp_path):
    (tmp_path / "labels.csv").write_text("account,label\nalice,1\n")

    with pytest.raises(LedgerhoundError, match=r"labels\.csv is not simulated"):
        simulate(tmp_path, accounts=300, transfers=3000)
