"""What a run's excerpt gives is what the segments give, whatever has arrived or gone since."""

from dataclasses import replace

import numpy as np
import pytest

from engine.store import NUMBER_COLUMNS, Ledger, keys_of, new_run
from engine.store.read import excerpts
from tests.builders import make_workspace, transfer

KEPT = keys_of(["a0", "a1", "a2", "newcomer"])


def random_transfers(seed, accounts):
    random = np.random.default_rng(seed)
    return [
        transfer(*map(str, random.choice(accounts, 2)), n + 1, int(random.integers(50)), memo=f"{seed} {n}")
        for n in range(60)
    ]


@pytest.fixture
def workspace(tmp_path):
    workspace = make_workspace(tmp_path, random_transfers(0, [f"a{n}" for n in range(8)]))
    with new_run(workspace) as run:
        for name, table in workspace.ledger().take_excerpt(KEPT).tables().items():
            run.put_table(name, table)
    return workspace


def test_the_kept_accounts_are_read_without_their_segments(workspace, monkeypatch):
    monkeypatch.setattr(excerpts, "read_segment", lambda *_: pytest.fail("A segment was read."))
    assert set(workspace.ledger().legs(KEPT, NUMBER_COLUMNS)["account"].to_pylist()) == set(KEPT[:3])


def test_an_excerpt_changes_no_read_as_the_ledger_grows_and_is_compacted(workspace):
    for seed in range(1, 9):
        ledger = make_workspace(
            workspace.root, random_transfers(seed, ["a0", "a1", "a5", "newcomer"])
        ).ledger()
        plain = Ledger(ledger.folder, replace(ledger.manifest, runs=[]))
        for keys in (KEPT, ledger.keys):
            for columns in ([*NUMBER_COLUMNS, "memo"], ["id", "fee"]):
                assert ledger.legs(keys, columns).equals(plain.legs(keys, columns))
