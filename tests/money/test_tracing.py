import sys
from collections import Counter, defaultdict

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.cli import main
from engine.errors import LedgerhoundError
from engine.investigate import flows, trace
from tests.builders import START, make_workspace, transfer
from tests.run_builder import make_run

EXCHANGE = [{"account": "exchange", "tag": "Big Exchange", "category": "exchange"}]


def traced(found):
    rows = found.rows()
    return {(row.hop, row.sender, row.receiver): round(row.traced_amount, 6) for row in rows.itertuples()}


def endings(found):
    return {(row.account, row.reason): round(row.amount, 6) for row in found.endings().itertuples()}


@pytest.fixture(scope="module")
def laundry(tmp_path_factory):
    transfers = [
        transfer("victim", "thief", 100, 0),
        transfer("mule", "earlier", 7, 1),
        transfer("honest", "mule", 300, 2),
        transfer("thief", "mule", 100, 3),
        transfer("mule", "exchange", 200, 4),
        transfer("mule", "friend", 100, 5),
        transfer("exchange", "customer", 200, 6),
        transfer("friend", "far", 40, 7),
    ]
    return make_workspace(tmp_path_factory.mktemp("laundry"), transfers, tags=EXCHANGE)


def test_funds_split_in_proportion_move_only_forward_in_time_and_stop_at_a_service(laundry):
    found = trace(laundry, "thief")
    assert traced(found) == {
        (1, "thief", "mule"): 100,
        (2, "mule", "exchange"): 50,
        (2, "mule", "friend"): 25,
        (3, "friend", "far"): 10,
    }
    assert endings(found) == {
        ("exchange", "service"): 50,
        ("mule", "still held"): 25,
        ("friend", "still held"): 15,
        ("far", "still held"): 10,
    }
    assert found.cash_outs[["name", "amount", "inferred"]].to_numpy().tolist() == [
        ["Big Exchange", 50, False]
    ]


def test_only_what_moved_on_ends_at_the_hop_limit(laundry):
    ended = endings(trace(laundry, "thief", hops=2))
    assert (ended["friend", "hop limit"], ended["friend", "still held"]) == (10, 15)


def test_backward_finds_the_sources_in_proportion(laundry):
    found = trace(laundry, "far", backward=True)
    assert traced(found)[4, "victim", "thief"] == 10
    assert endings(found) == {
        ("honest", "held before the data begins"): 30,
        ("victim", "held before the data begins"): 10,
    }


def test_a_trace_starts_from_chosen_transfers_or_dates(laundry):
    history = laundry.ledger().history(["mule"])
    received = history.id[history.sender == "honest"]
    assert traced(trace(laundry, "mule", transfers=received))[2, "mule", "exchange"] == 150
    minute = pd.Timedelta(minutes=1)
    dated = trace(laundry, "mule", start=START + 4 * minute, end=START + 5 * minute)
    assert traced(dated) == {(1, "mule", "exchange"): 200}


def test_the_smallest_branches_beyond_the_breadth_are_counted(laundry):
    assert endings(trace(laundry, "mule", breadth=1))["earlier", "not followed"] == 7


def test_block_and_position_break_ties(tmp_path):
    transfers = [
        transfer("mule", "before", 5, block=1, position=1),
        transfer("thief", "mule", 10, block=1, position=2),
        transfer("mule", "after", 5, block=2, position=0),
    ]
    found = trace(make_workspace(tmp_path, transfers), "thief")
    assert traced(found) == {(1, "thief", "mule"): 10, (2, "mule", "after"): 5}


def test_a_dead_end_in_the_data_is_neither_held_nor_a_cash_out(tmp_path):
    transfers = [transfer("thief", "seen", 4), transfer("thief", "unseen", 6)]
    expected = {("seen", "still held"): 4, ("unseen", "history not collected"): 6}
    recorded = make_workspace(tmp_path / "a", transfers, coverage=[{"account": "seen", "complete": True}])
    estimated = make_workspace(tmp_path / "b", transfers)
    make_run(estimated, thin=["unseen"])
    for workspace in (recorded, estimated):
        assert endings(trace(workspace, "thief")) == expected
        assert trace(workspace, "thief").cash_outs.empty


def test_funds_change_asset_in_a_swap_and_nowhere_else(tmp_path):
    transfers = [
        transfer("thief", "mule", 100, 0),
        transfer("honest", "mule", 100, 1),
        transfer("honest", "mule", 9, 1, asset="TLM"),
        transfer("mule", "other", 9, 2, asset="TLM"),
        transfer("mule", "dex", 200, 3, tx_hash="swap"),
        transfer("dex", "mule", 20, 3, asset="USDT", tx_hash="swap"),
        transfer("dex", "trader", 200, 4),
        transfer("mule", "exchange", 20, 5, asset="USDT"),
    ]
    workspace = make_workspace(tmp_path, transfers, tags=EXCHANGE)
    found = trace(workspace, "thief")
    assert found.endings()[["account", "asset", "amount", "share"]].to_numpy().tolist() == [
        ["exchange", "USDT", 10, 1]
    ]
    assert traced(trace(workspace, "exchange", backward=True))[3, "thief", "mule"] == 100


def test_one_nft_is_not_mixed_with_another(tmp_path):
    transfers = [
        transfer("thief", "fence", minute=0, asset="NFT", nft_id="stolen"),
        transfer("honest", "fence", minute=1, asset="NFT", nft_id="bought"),
        transfer("fence", "one", minute=2, asset="NFT", nft_id="bought"),
        transfer("fence", "two", minute=3, asset="NFT", nft_id="stolen"),
    ]
    assert endings(trace(make_workspace(tmp_path, transfers), "thief")) == {("two", "still held"): 1}


def test_a_huge_token_amount_leaves_other_pools_exact(tmp_path):
    transfers = [
        transfer("thief", "mule", 1e59, 0, asset="JUNK"),
        transfer("thief", "mule", 3, 0),
        transfer("mule", "end", 1, 1),
    ]
    assert traced(trace(make_workspace(tmp_path, transfers), "thief"))[2, "mule", "end"] == 1


def plain_forward(transfers, start):
    """Replay the ledger once, and return the traced part of each transfer."""
    balance, dirty, parts = Counter(), Counter(), {}
    for number, (sender, receiver, amount, asset) in enumerate(transfers):
        if sender == receiver:
            continue
        pool = sender, asset
        carried = dirty[pool] * min(1, amount / balance[pool]) if balance[pool] else 0
        dirty[pool] -= carried
        balance[pool] = max(0, balance[pool] - amount)
        parts[number] = amount if sender == start else carried
        balance[receiver, asset] += amount
        dirty[receiver, asset] += parts[number]
    return parts


def plain_backward(transfers, start):
    """Replay the ledger with each pool as a list of receipts, then hand each claim back to its receipts."""
    pools, made_of, parts = defaultdict(dict), {}, Counter()
    for number, (sender, receiver, amount, asset) in enumerate(transfers):
        if sender != receiver:
            pool = pools[sender, asset]
            share = min(1, amount / sum(pool.values())) if sum(pool.values()) else 0
            made_of[number] = {source: held * share / amount for source, held in pool.items()}
            pools[sender, asset] = {source: held * (1 - share) for source, held in pool.items()}
            pools[receiver, asset][number] = amount
    for number in reversed(made_of):
        if transfers[number][1] == start:
            parts[number] = transfers[number][2]
        for source, share in made_of[number].items():
            parts[source] += parts[number] * share
    return parts


ACCOUNTS = st.sampled_from("abcd")
LEDGERS = st.lists(
    st.tuples(ACCOUNTS, ACCOUNTS, st.integers(1, 40), st.sampled_from(["WAX", "WAX", "TLM"])),
    min_size=10,
    max_size=18,
)


@settings(max_examples=8)
@given(transfers=LEDGERS)
def test_tracing_matches_a_plain_replay(tmp_path_factory, transfers):
    rows = [transfer(*row[:3], n, asset=row[3], memo=str(n)) for n, row in enumerate(transfers)]
    workspace = make_workspace(tmp_path_factory.mktemp("random"), rows)
    start = transfers[0][0]
    for backward, plain in ((False, plain_forward), (True, plain_backward)):
        found = trace(workspace, start, backward=backward, hops=len(rows)).rows()
        expected = {str(n): part for n, part in plain(transfers, start).items() if part > 1e-9}
        sums = found.groupby("memo").traced_amount.sum()
        assert sums[sums > 1e-9].to_dict() == pytest.approx(expected)


@settings(max_examples=8)
@given(transfers=LEDGERS, hops=st.integers(1, 4), breadth=st.integers(1, 3), backward=st.booleans())
def test_traced_value_is_conserved(tmp_path_factory, transfers, hops, breadth, backward):
    # Shared times and hashes make ties and swaps.
    rows = [transfer(*row[:3], n // 3, asset=row[3], tx_hash=str(n // 3)) for n, row in enumerate(transfers)]
    tags = [{"account": "d", "category": "exchange"}]
    workspace = make_workspace(tmp_path_factory.mktemp("random"), rows, tags=tags)
    found = trace(workspace, transfers[0][0], backward=backward, hops=hops, breadth=breadth)
    if found.empty:
        return
    steps = found.rows()
    balance = Counter()
    for table, column, sign in (
        (found.started, "amount", 1),
        (steps[steps.role == "proceeds"], "traced_amount", 1),
        (steps[steps.role == "swapped"], "traced_amount", -1),
        (found.totals, "amount", -1),
    ):
        balance.update((sign * table.groupby("asset")[column].sum()).to_dict())
    assert list(balance.values()) == pytest.approx([0] * len(balance), abs=1e-6)
    assert (steps.traced_amount <= steps.amount + 1e-9).all()
    assert found.totals.share.sum() == pytest.approx(1)
    chart = flows(found)
    assert chart.links.share[~chart.links.far.isin(chart.links.near)].sum() == pytest.approx(1)


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["ledgerhound", "trace", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def test_the_command_writes_the_trace_its_endings_and_requests(laundry, tmp_path, monkeypatch, capsys):
    out, ended, requests = tmp_path / "out.csv", tmp_path / "endings.csv", tmp_path / "requests"
    assert not run(
        monkeypatch, laundry.root, "thief", out, "--hops", 2, "--endings", ended, "--requests", requests
    )
    table = pd.read_csv(out)
    assert list(table.columns[:5]) == ["hop", "timestamp", "sender", "receiver", "amount"]
    assert table[["hop", "amount", "traced_amount"]].to_numpy().tolist() == [
        [1, 100, 100],
        [2, 200, 50],
        [2, 100, 25],
    ]
    assert pd.read_csv(ended).amount.sum() == 100
    assert len(list(requests.iterdir())) == 1
    assert "service: 50 WAX at 1 account" in capsys.readouterr().err


def test_the_command_with_nothing_to_trace(laundry, tmp_path, monkeypatch):
    out = tmp_path / "out.csv"
    assert not run(monkeypatch, laundry.root, "far", out)
    assert pd.read_csv(out).empty
    assert "No transfer in this workspace involves nobody" in run(monkeypatch, laundry.root, "nobody", out)


def test_a_trace_needs_a_hop(laundry):
    with pytest.raises(LedgerhoundError, match="at least one hop"):
        trace(laundry, "thief", hops=0)
