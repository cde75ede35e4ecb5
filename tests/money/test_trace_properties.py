"""Both methods against plain replays of the ledger, and conservation through loops, swaps, wraps and fees."""

from collections import Counter, defaultdict
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.chains.networks import CHAINS
from engine.errors import LedgerhoundError
from engine.investigate import (
    METHODS,
    Start,
    TraceQuery,
    compliance_requests,
    flow_svg,
    fold_trace,
    run_trace,
    trace,
)
from tests.builders import make_workspace, transfer

WRAPPER = CHAINS["ethereum"].wrapped_coin
CONTRACTS = {"ETH": None, "WETH": WRAPPER, "DAI": "0x" + "d" * 40}
ACCOUNTS = st.sampled_from("abcd")
AMOUNTS = st.integers(1, 40)


def ledgers(accounts, assets):
    return st.lists(st.tuples(accounts, accounts, AMOUNTS, st.sampled_from(assets)), min_size=10, max_size=18)


def funded(transfers):
    """Each sender first gets what it would lack, so that no money comes from outside the data."""
    balance = Counter()
    for sender, receiver, amount, asset in transfers:
        if sender != receiver:
            if (lacking := amount - balance[sender, asset]) > 0:
                balance[sender, asset] += lacking
                yield "bank", sender, lacking, asset
            balance[sender, asset] -= amount
            balance[receiver, asset] += amount
            yield sender, receiver, amount, asset


def made_of(transfers, method):
    """For each transfer, how much of each earlier one it passes on."""
    pools, parts = defaultdict(dict), []
    for number, (sender, receiver, amount, asset) in enumerate(transfers):
        pool, taken = pools[sender, asset], {}
        for receipt, held in pool.items():
            wanted = amount - sum(taken.values()) if method == "fifo" else amount * held / sum(pool.values())
            taken[receipt] = min(held, wanted)
        pools[sender, asset] = {
            receipt: held - taken[receipt] for receipt, held in pool.items() if held - taken[receipt] > 1e-9
        }
        pools[receiver, asset][number] = amount
        parts.append(taken)
    return parts


def replayed(transfers, start, method, backward):
    parts, amounts, traced = made_of(transfers, method), [row[2] for row in transfers], Counter()
    for number in sorted(range(len(transfers)), reverse=backward):
        if not backward:
            traced[number] = sum(
                part * traced[source] / amounts[source] for source, part in parts[number].items()
            )
        if transfers[number][backward] == start:
            traced[number] = amounts[number]
        if backward:
            traced.update(
                {source: part * traced[number] / amounts[number] for source, part in parts[number].items()}
            )
    return traced


@settings(max_examples=6)
@given(transfers=ledgers(ACCOUNTS, ["WAX", "WAX", "TLM"]))
def test_tracing_matches_a_plain_replay(tmp_path_factory, transfers):
    transfers = list(funded([("a", "b", 7, "WAX"), *transfers]))
    rows = [transfer(*row[:3], n, asset=row[3], memo=str(n)) for n, row in enumerate(transfers)]
    workspace = make_workspace(tmp_path_factory.mktemp("random"), rows)
    for method in METHODS:
        for backward in (False, True):
            found = (
                trace(workspace, "a", backward=backward, method=method).rows().set_index("memo").traced_amount
            )
            expected = {
                str(n): part for n, part in replayed(transfers, "a", method, backward).items() if part > 1e-3
            }
            assert found[found > 1e-3].to_dict() == pytest.approx(expected, abs=1e-3)


@settings(max_examples=15)
@given(
    transfers=ledgers(st.sampled_from([*"aabbccd", WRAPPER]), ["ETH", "ETH", "WETH", "DAI"]),
    at_once=st.integers(1, 6),
    hops=st.sampled_from([None, None, 1, 3]),
    breadth=st.sampled_from([100, 100, 1, 2]),
    start=st.sampled_from([{}, {}, {"backward": True}, {"received": True}]),
    starts=st.sampled_from(["a", "ab"]),
)
def test_traced_value_is_conserved(tmp_path_factory, transfers, at_once, hops, breadth, start, starts):
    # Shared times and hashes make ties, rings and swaps.
    transfers = [("a", "b", 9, "ETH"), ("b", WRAPPER, 5, "ETH"), ("b", "a", 3, "WETH"), *transfers]
    rows = [
        transfer(*row[:3], n // at_once, asset=row[3], asset_contract=CONTRACTS[row[3]], tx_hash=str(n // 3))
        | {"fee": n % 2 / 4}
        for n, row in enumerate(transfers)
    ]
    tags = [{"account": "d", "category": "exchange"}]
    workspace = make_workspace(tmp_path_factory.mktemp("random"), rows, tags=tags)
    for method in METHODS:
        found = trace(workspace, list(starts), hops=hops, breadth=breadth, method=method, **start)
        if found.empty:
            continue
        steps = found.rows()
        swapped = steps.traced_amount.where(steps.role == "swapped", 0)
        brought = (steps.traced_amount - steps.starting_amount).where(steps.role == "proceeds", 0)
        expected = (steps.starting_amount + brought - swapped).groupby(steps.asset).sum()
        ended = found.totals.groupby("asset").amount.sum().reindex(expected.index, fill_value=0)
        assert ended.to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)
        assert found.started.amount.sum() == pytest.approx(steps.starting_amount.sum())
        assert (steps.traced_amount <= steps.amount + 1e-9).all()
        assert found.totals.share.sum() == pytest.approx(1)

        summed = run_trace(workspace, replace(found.query, summed=True))
        assert_same_answer(summed, found)

        folded = fold_trace(found)
        assert nx.is_directed_acyclic_graph(folded.graph)
        assert len(ElementTree.fromstring(flow_svg(folded)).findall("g")) == len(folded.graph)
        assert found.summary()
        for request in [] if found.backward else compliance_requests(found):
            assert request.table().path.str.endswith("d").all()


def assert_same_answer(one, other):
    for table, by in (("ends", ["account", "asset", "reason", "hop"]), ("started", ["asset"])):
        pd.testing.assert_frame_equal(
            *(getattr(each, table).set_index(by).sort_index() for each in (one, other))
        )


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("breadth", [3, 100])
def test_summing_a_hubs_transfers_changes_no_answer(tmp_path, backward, breadth):
    random, rows = np.random.default_rng(0), []
    for n in range(400):
        user, other = (f"user{number}" for number in random.integers(12, size=2))
        one, two = map(str, random.choice(list(CONTRACTS), 2, replace=False))
        paid, got = ("hub", user, one), (user, "hub", two)
        deals = [[paid], [got], [paid, got], [paid, got, ("hub", other, one)], [(user, other, one)]]
        rows += [
            transfer(
                a,
                b,
                random.uniform(5, 9),
                n // 2,
                asset=asset,
                asset_contract=CONTRACTS[asset],
                tx_hash=str(n),
            )
            for a, b, asset in deals[n % 5]
        ]
    tags = [{"account": account, "category": "exchange"} for account in ("hub", "user0")]
    workspace = make_workspace(tmp_path, rows, tags=tags)
    query = TraceQuery((Start(("hub",), received=backward),), backward, 2, breadth)
    whole, summed = (run_trace(workspace, replace(query, summed=each)) for each in (False, True))

    assert len(summed.steps) < len(whole.steps)
    assert_same_answer(summed, whole)
    assert summed.summary() == whole.summary()
    assert flow_svg(fold_trace(summed)) == flow_svg(fold_trace(whole))
    pd.testing.assert_frame_equal(summed.cash_outs, whole.cash_outs, check_dtype=False)
    with pytest.raises(LedgerhoundError, match="no single transfers"):
        summed.rows()
