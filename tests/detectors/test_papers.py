import numpy as np
import pytest
import torch
from torch_geometric.nn import GCNConv

from benchmarks.detectors.generated import random_snapshots, random_subgraphs
from benchmarks.papers.__main__ import PAPERS, run
from benchmarks.papers.biegcn import baselines
from benchmarks.papers.biegcn.trials import only_edges_among
from benchmarks.papers.results import Parts, Sizes, Trial, claim
from benchmarks.papers.wax.trials import Folds
from benchmarks.plain.temporal import edge_list
from engine.detectors import TemporalSettings, on_device
from engine.errors import LedgerhoundError
from engine.ranking import stored_experiments
from tests.builders import make_workspace, transfer
from tests.detectors.comparing import assert_close

TINY = Sizes(seeds=2, iterations=2, units=4, folds=3, epochs=1)
SNAPSHOTS = random_snapshots(nodes=60, edges=80, steps=3, features=4)
GRAPH = on_device(SNAPSHOTS._replace(features=SNAPSHOTS.features.astype(np.float32)))


def economy(path, accounts):
    """Every third account is fraud, and is paid a thousand times more."""
    random = np.random.default_rng(0)
    pairs = random.integers(accounts, size=(8 * accounts, 2))
    transfers = [
        transfer(f"a{sender}", f"a{receiver}", 1 if receiver % 3 else 1000, minute=minute)
        for minute, (sender, receiver) in enumerate(pairs)
    ]
    return make_workspace(path, transfers, {f"a{number}": int(number % 3 == 0) for number in range(accounts)})


@pytest.mark.long
@pytest.mark.parametrize("paper", PAPERS)
def test_every_table_is_stored_and_a_second_run_resumes(paper, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("benchmarks.papers.wax.tables.GRID", [(1, 16, 2)])
    workspace = economy(tmp_path / "ws", 60)

    run(paper, workspace.root, [], TINY)
    first = capsys.readouterr()
    run(paper, workspace.root, [], TINY)

    stored = stored_experiments(workspace)
    assert set(stored) == {f"{paper}-{name}" for name in PAPERS[paper].names}
    assert capsys.readouterr() == (first.out, "")
    rows = stored[f"{paper}-{PAPERS[paper].names[0]}"]["rows"]
    assert max(row["AP"]["mean"] for row in rows if "AP" in row) > 0.9


def test_too_few_labels_and_unknown_tables_are_plain_errors(tmp_path):
    workspace = economy(tmp_path / "ws", 9)

    with pytest.raises(LedgerhoundError, match="there are 3 fraud and 6 normal"):
        run("biegcn", workspace.root, [], TINY)
    with pytest.raises(LedgerhoundError, match="No table is called table9"):
        run("wax", workspace.root, ["table9"], TINY)


def test_each_labelled_account_is_tested_once_by_a_model_that_never_saw_it():
    labels = np.int8([1, 0, 0, -1] * 25)

    folds = Folds(random_subgraphs(100, features=2), labels, 5).parts

    tested = np.concatenate([parts.test.rows for parts in folds])
    np.testing.assert_array_equal(np.sort(tested), np.flatnonzero(labels >= 0))
    for parts in folds:
        assert sorted(np.concatenate([part.rows for part in parts])) == sorted(tested)
        assert parts.test.labels.sum() == 5


def test_the_threshold_comes_from_validation_alone():
    parts = Parts.of(np.int8([0, 0, 1, 1, 0, 1, 1]), np.arange(0), np.arange(4), np.arange(4, 7))

    trial = Trial.of(parts, np.array([0.1, 0.4, 0.6, 0.9]), np.array([0.1, 0.2, 0.55]))

    assert trial.threshold == 0.5
    assert trial.measures == pytest.approx({"F1": 2 / 3, "Precision": 1, "Recall": 0.5, "AP": 1})


@pytest.mark.parametrize(
    ("gains", "verdict"), [([0.02, 0.03, 0.02], "held"), ([0.2, -0.1, 0.1], "not held"), ([0, 0], "not held")]
)
def test_a_claim_holds_only_beyond_its_spread(gains, verdict):
    better, worse = (
        [Trial(0, 0, None, {"F1": 0.5 + share * gain, "AP": 0.5}) for gain in gains] for share in (1, 0)
    )

    assert claim("It helps", better, worse)["Verdict"] == verdict


def test_a_baseline_on_two_hops_equals_gcnconv_on_the_whole_graph():
    model, nodes, x = baselines.GCN(GRAPH, TemporalSettings()), torch.tensor([2, 30, 31, 59]), GRAPH.features
    for layer in model.layers:
        whole = GCNConv(layer.in_channels, layer.out_channels)
        whole.load_state_dict(layer.state_dict())
        x = whole(x, edge_list(GRAPH)).relu()

    assert_close(model.embed(nodes, 2), x[nodes])


def test_the_recurrent_baselines_read_an_accounts_past_in_order():
    model = baselines.GRU(GRAPH._replace(accounts=GRAPH.accounts % 20), TemporalSettings())
    expected = [model.layers[0](GRAPH.features[history])[1][0] for history in ([3], [5, 25], [4, 24, 44])]

    assert_close(model.embed(torch.tensor([3, 25, 44]), 2), torch.stack(expected))


def test_labelled_only_keeps_the_edges_between_labelled_nodes():
    edges = edge_list(GRAPH)

    kept = edge_list(on_device(only_edges_among(SNAPSHOTS, np.arange(60) % 2 == 0)))

    assert torch.equal(kept, edges[:, (edges % 2 == 0).all(dim=0)])
