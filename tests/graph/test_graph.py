import networkx as nx
import numpy as np
import pandas as pd
import pytest

from engine.graph import (
    EXPOSURE,
    Arrays,
    Clock,
    Exposure,
    Graph,
    Histories,
    Known,
    Plan,
    Unit,
    build,
    from_signed_log,
    growth,
)
from engine.graph.features.triangles import triangles
from engine.graph.links import MAX_LINKS
from engine.graph.windows import SLICE_FAN_OUT, SLICES, SNAPSHOT_FAN_OUT
from engine.store import Workspace, keys_of
from engine.store.write import partitions
from engine.workers import workers
from tests.builders import make_workspace, transfer

DAY = 24 * 60


def graph_of(folder, transfers):
    ledger = make_workspace(folder / "ws", transfers).ledger()
    graph = Graph.inside(folder)
    with workers() as pool:
        graph.build(ledger, Plan(list(graph.catalogue(ledger)), Unit.of(ledger), Clock.of(ledger), []), pool)
    return graph, lambda name: int(ledger.rows(keys_of([name]))[0])


def economy(seed, accounts=40, transfers=400):
    random = np.random.default_rng(seed)
    pairs = random.integers(accounts, size=(transfers, 2))
    minutes = random.choice(60 * DAY, transfers, replace=False)
    return [
        transfer(f"a{s}", f"a{r}", random.integers(5, 90), m)
        for (s, r), m in zip(pairs, minutes, strict=True)
    ]


def test_behaviour_has_the_values_that_reasons_quote(tmp_path):
    graph, row = graph_of(
        tmp_path,
        [
            transfer("v1", "scam", 60, 0),
            transfer("v2", "scam", 40, 100),
            transfer("scam", "exit", 39, 105),
            transfer("scam", "exit", 61, 3 * DAY),
            transfer("scam", "app", 0, 3 * DAY + 1),
        ],
    )
    expected = {
        "in_count": 2, "out_count": 3, "in_value": 100, "out_value": 100, "in_parties": 2, "out_parties": 2,
        "forwarded_in_minutes": 0.39, "forwarded_in_day": 0.39, "shortest_hold": 300, "peak_balance": 100,
        "final_balance": 0, "calls": 1, "active_days": 2, "lifespan": (3 * DAY + 1) * 60,
        "emptied_share": 0.5,
    }  # fmt: skip
    assert {name: graph.feature(name)[row("scam")] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_slices_are_cut_at_the_longest_silences_and_hold_the_papers_features(tmp_path):
    minutes = [0, 5, 10 * DAY, 10 * DAY + 90, 20 * DAY, 40 * DAY, 40 * DAY + 1]
    graph, row = graph_of(
        tmp_path, [transfer("a", f"b{m}", 10, m) for m in minutes] + [transfer("c", "a", 7, 3)]
    )
    nodes = from_signed_log(graph.subgraphs.nodes.reshape(len(graph), SLICES, -1)[row("a")].astype(float))
    assert nodes[:, 7].round().tolist() == [3, 2, 1, 2]
    assert nodes[0, :9] == pytest.approx([7, 20, 1, 2, 1, 2, 240, 3, 27], rel=0.01)


def test_an_edge_leads_to_the_counterpartys_slice_that_holds_the_transfer(tmp_path):
    graph, row = graph_of(tmp_path, [transfer(name, "b", 10, day * DAY) for day, name in enumerate("xya")])
    assert graph.subgraphs.neighbours[row("a") * SLICES].max() == row("b") * SLICES + 2


def test_a_hub_costs_no_more_than_the_fan_out(tmp_path):
    graph, row = graph_of(tmp_path, [transfer(f"u{n}", "hub", n + 100, 0) for n in range(300)])
    hub, snapshots = row("hub"), graph.snapshots
    largest = {row(f"u{n}") for n in range(300 - SLICE_FAN_OUT, 300)}
    assert set(graph.subgraphs.neighbours[hub * SLICES] // SLICES) == largest
    assert graph.links["senders"].accounts.sizes[hub] == MAX_LINKS
    assert np.diff(snapshots.edge_bounds).max() == SNAPSHOT_FAN_OUT
    assert graph.feature("in_parties")[hub] == pytest.approx(300)


def test_received_dust_spam_and_calls_change_no_feature(tmp_path):
    names = [f"a{n}" for n in range(40)]
    junk = [transfer("spammer", name, 500, 999, asset="FREE", asset_contract="free") for name in names]
    junk += [transfer("caller", name, 0, 77) for name in names] + [transfer("a0", "a1", 1e-7, 88)]
    plain, plain_row = graph_of(tmp_path / "plain", economy(0))
    spammed, spammed_row = graph_of(tmp_path / "spammed", economy(0) + junk)
    sized = [column for column, name in enumerate(plain.feature_names) if "size" not in name]
    for name in names[1:]:
        expected = plain.features[plain_row(name), sized]
        assert spammed.features[spammed_row(name), sized] == pytest.approx(expected, nan_ok=True)


def test_moving_every_date_changes_nothing(tmp_path):
    later = [row | {"timestamp": row["timestamp"] + np.timedelta64(1000, "D")} for row in economy(1)]
    then, now = graph_of(tmp_path / "then", economy(1))[0], graph_of(tmp_path / "now", later)[0]
    for ours, theirs in zip(
        (*then.subgraphs, *then.snapshots), (*now.subgraphs, *now.snapshots), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_partitions_and_pieces_leave_no_trace(tmp_path, monkeypatch):
    whole = graph_of(tmp_path / "whole", economy(2))[0]
    monkeypatch.setattr(partitions, "PARTITION_LEGS", 120)
    monkeypatch.setattr(build, "_PIECE_LEGS", 50)
    split = graph_of(tmp_path / "split", economy(2))[0]
    for ours, theirs in zip(
        (*whole.subgraphs, *whole.snapshots), (*split.subgraphs, *split.snapshots), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_triangles_match_networkx(tmp_path):
    edges = [(a, b) if (a + b) % 2 else (b, a) for a, b in nx.gnm_random_graph(25, 70, seed=3).edges]
    graph, row = graph_of(tmp_path, [transfer(f"a{a}", f"a{b}", 5, a) for a, b in edges])
    directed = nx.DiGraph(edges)
    found = triangles(graph.subjects(np.array([row(f"a{node}") for node in directed])).links, graph.links)
    assert found.closed.tolist() == [nx.triangles(directed.to_undirected(), n) for n in directed]
    cycles = list(nx.simple_cycles(directed, length_bound=3))
    assert found.cycles.tolist() == [sum(node in cycle for cycle in cycles) for node in directed]


@pytest.mark.parametrize("seed", range(3))
def test_exposure_never_sees_a_hidden_folds_labels(tmp_path, seed):
    graph, random = graph_of(tmp_path, economy(seed))[0], np.random.default_rng(seed)
    folds, priors = np.arange(len(graph)) % 4, random.random((len(graph), 1), np.float32)
    labels = random.integers(-1, 2, len(graph)).astype(np.int8)

    def features(labels):
        subjects = graph.subjects(np.flatnonzero(folds == 1))
        exposure = Exposure(Known.count(graph.kept, labels, folds, priors), subjects, 0, [1, 2])
        return np.array(list(EXPOSURE.measure(exposure, EXPOSURE.features).values()))

    seen, others = features(labels), random.permutation(labels)
    np.testing.assert_array_equal(features(np.where(np.isin(folds, [1, 2]), others, labels)), seen)
    assert not np.array_equal(features(np.where(folds == 0, others, labels)), seen, equal_nan=True)


def test_accounts_of_several_folds_are_exposed_together_as_they_are_apart(tmp_path):
    graph, random = graph_of(tmp_path, economy(4))[0], np.random.default_rng(4)
    folds, priors = np.arange(len(graph)) % 4, random.random((len(graph), 2), np.float32)
    known = Known.count(graph.kept, random.integers(-1, 2, len(graph)).astype(np.int8), folds, priors)

    def exposed(rows, hidden):
        exposure = Exposure(known, graph.subjects(rows), 1, hidden)
        return np.array(list(EXPOSURE.measure(exposure, EXPOSURE.features).values())).T

    together = exposed(np.arange(len(graph)), [2])
    for fold in range(4):
        np.testing.assert_array_equal(
            together[folds == fold], exposed(np.flatnonzero(folds == fold), [2, fold])
        )


def test_rings_weigh_each_cycle_by_its_other_members_suspicion(tmp_path):
    ring = [transfer(f"r{n}", f"r{(n + 1) % size}", 5, n) for size in (3, 5) for n in range(size)]
    graph, row = graph_of(tmp_path, ring)
    priors, rows = np.zeros((5, 1), np.float32), np.array([row(f"r{n}") for n in range(5)])
    priors[rows, 0] = 0.9, 0.5, 0.4, 0.3, 0.2
    known = Known.count(graph.kept, np.full(5, -1, np.int8), np.zeros(5, int), priors)
    names = [f"ring.of_{size}" for size in ("two", "three", "four", "five")]
    found = EXPOSURE.measure(Exposure(known, graph.subjects(rows[:1]), 0, []), names)
    assert np.ravel(list(found.values())) == pytest.approx([0, 0.5 * 0.4, 0, 0.5 * 0.4 * 0.3 * 0.2])


def test_a_damaged_link_raises_and_touches_no_other_memory(tmp_path):
    graph = graph_of(tmp_path, economy(5, transfers=200))[0]
    count = len(graph)
    known = Known.count(graph.kept, np.ones(count, np.int8), np.arange(count) % 2, np.ones((count, 1)))
    subjects, links = graph.subjects(np.arange(count)), graph.kept["receivers"].copy()
    links["other"] = 2**30
    graph.kept["receivers"] = links
    for name in ("ring.triangles", "ring.of_three"):
        with pytest.raises(IndexError):
            EXPOSURE.measure(Exposure(known, subjects, 0, []), [name])


def test_a_damaged_link_is_not_carried_into_an_update(tmp_path):
    graph = graph_of(tmp_path, economy(5, transfers=200))[0]
    then, links = Workspace.open(tmp_path / "ws").ledger(), graph.kept["receivers"].copy()
    links["other"] = -1  # which SciPy would follow unchecked
    graph.kept["receivers"] = links
    now = make_workspace(tmp_path / "ws", [transfer("new", "newer", 5, 0)]).ledger()
    plan = Plan(list(graph.catalogue(now)), Unit.of(now), Clock.of(now), [])

    with pytest.raises(IndexError):
        growth.Growth(now, then.revision, graph.kept, then.keys).build(Arrays(tmp_path / "later"), plan)


def test_a_hub_is_measured_again_only_once_it_has_grown(tmp_path, monkeypatch):
    monkeypatch.setattr(growth, "_LEAST_GROWTH", {100: 0.1, 10: 0.01})
    sizes = {"large": 200, "grown": 200, "middling": 50}
    before = [transfer("payer", name, 5, n) for name, size in sizes.items() for n in range(size)]
    added = {"large": 10, "grown": 30, "middling": 1, "new": 1}
    graph = graph_of(tmp_path, before)[0]
    then = Workspace.open(tmp_path / "ws").ledger()
    more = [transfer("payer", name, 5, DAY + n) for name, size in added.items() for n in range(size)]
    now = make_workspace(tmp_path / "ws", more).ledger()

    changed = growth.Growth(now, then.revision, graph.kept, then.keys).changed

    assert set(now.names(now.keys[changed]).to_pylist()) == {"grown", "middling", "new"}


def test_digits_are_those_that_a_person_would_type(tmp_path):
    amounts = {100: 1, 0.25: 2, 1234.5: 5, 100000.1: 7, 1 / 3: 9, 999.9999999999: 1, 1.05e12: 3}
    graph, row = graph_of(tmp_path, [transfer(f"a{n}", "b", amount, n) for n, amount in enumerate(amounts)])
    found = graph.feature("out_first_digits")[[row(f"a{n}") for n in range(len(amounts))]]
    assert found == pytest.approx(list(amounts.values()))


def test_arrays_stay_held_until_the_outermost_pass_ends(tmp_path):
    arrays = Arrays(tmp_path)
    arrays["a"] = np.asfortranarray(np.arange(6).reshape(2, 3))
    with arrays.holding("a"):
        with arrays.holding("a"):
            held = arrays["a"]
        assert arrays["a"] is held
    assert arrays["a"] is not held and arrays["a"].tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("year", [1970, 2099])
@pytest.mark.parametrize("accounts", [30, 1500])
def test_a_stray_date_leaves_the_time_steps_as_they_were(tmp_path, year, accounts):
    transfers = [
        transfer(f"a{n}", f"a{(n + 1) % accounts}", 5, n * 360 * DAY // accounts) for n in range(accounts)
    ]
    stray = transfer("a3", "a9") | {"timestamp": pd.Timestamp(year, 1, 2, tz="UTC")}
    plain = Clock.of(make_workspace(tmp_path / "plain", transfers).ledger())
    clock = Clock.of(make_workspace(tmp_path / "stray", [*transfers, stray]).ledger())
    assert clock.width == plain.width == 14 * DAY * 60 and abs(clock.steps - plain.steps) <= 1
    assert (plain.strays, clock.strays) == (0, 2)


def table_of(graph, subjects):
    return graph.table(subjects, list(graph.catalogue(None)))


@pytest.mark.parametrize("seed", range(3))
def test_a_young_account_looks_as_it_would_without_its_later_transfers(tmp_path, seed):
    transfers = sorted(economy(seed), key=lambda row: row["timestamp"])
    own = [
        row
        for row in transfers
        if "a0" in (row["sender"], row["receiver"]) and row["sender"] != row["receiver"]
    ]
    transfers = [row for row in transfers if row in own or "a0" not in (row["sender"], row["receiver"])]
    whole, row = graph_of(tmp_path / "whole", transfers)
    cut = graph_of(tmp_path / "cut", [each for each in transfers if each not in own[5:]])[0]
    ledger, rows = Workspace.open(tmp_path / "whole" / "ws").ledger(), np.array([row("a0")])

    young = Histories(whole, ledger, Unit.of(ledger), rows).young(np.array([5]))

    # Sizes are relative to the typical amount, which the later transfers move a little.
    found, expected = (
        table_of(*each).filter(regex="^(?!.*size)") for each in ((whole, young), (cut, cut.subjects(rows)))
    )
    pd.testing.assert_frame_equal(found, expected, atol=2e-3)


def test_an_uncollected_account_keeps_only_its_transfers_with_collected_ones(tmp_path):
    around = [transfer(f"v{seed}{n}", f"seed{seed}", 5, n) for seed in range(2) for n in range(6)]
    graph, row = graph_of(
        tmp_path, [*around, transfer("seed0", "seed1", 30, 9), transfer("seed1", "exit", 60, 20)]
    )
    ledger = Workspace.open(tmp_path / "ws").ledger()

    seen = table_of(graph, Histories(graph, ledger, Unit.of(ledger), np.array([row("seed1")])).uncollected())

    real = from_signed_log(seen[["in_count", "in_value", "out_count"]].to_numpy()[0])
    assert real == pytest.approx([1, 30, 0], abs=1e-3)
    assert seen[["senders.high.value_of_theirs", "senders.high.place_in_their_life"]].to_numpy()[
        0
    ] == pytest.approx(1)
