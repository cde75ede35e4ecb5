import numpy as np
import pyarrow as pa
import pytest

from engine.investigate import find_group, groups, groups_of, restore_members
from engine.store import Casebook, keys_of
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

LONERS = ["x1", "x2", "x3"]
LINKED = {"f1", "f2", "f3", "c1", "c2", "c3", "m1", "m2", "d1", "d2"}


@pytest.fixture
def workspace(tmp_path):
    transfers = [
        *(transfer("funder", f"f{n}", 10) for n in (1, 2, 3)),
        *(transfer(f"c{n}", "collector", 10) for n in (1, 2, 3)),
        *(transfer(name, "exchange", 10, memo="id4711") for name in ("m1", "m2")),
        *(transfer(name, "address", 10, n * 60) for n, name in enumerate(["d1", "d2", "d1"])),
        *(transfer("address", "exchange", 10, n * 60 + 5) for n in range(3)),
        *(transfer("exchange", name, 10, 0) for name in ("x1", "x2", "x3")),
        *(transfer("victim", name, 10, 1) for name in LONERS),
        *(transfer(name, "exchange", 10, 2, memo="deposit") for name in LONERS),
        *(transfer(name, "token", 10, 3, asset="T", asset_contract="token") for name in LONERS),
        *(transfer("spammer", name, 1e-9, -1) for name in LONERS),
    ]
    tags = [{"account": "exchange", "category": "exchange"}]
    return make_workspace(tmp_path, transfers, dict.fromkeys([*LINKED, *LONERS], 1), tags=tags)


def members(workspace):
    return {group.id: group.members for group in groups(workspace)}


def test_services_contracts_spam_and_shared_victims_link_nobody(workspace):
    assert members(workspace) == {
        "funder funder": ["f1", "f2", "f3"],
        "collector collector": ["c1", "c2", "c3"],
        "deposit memo exchange id4711": ["m1", "m2"],
        "deposit address address": ["d1", "d2"],
    }


def test_each_link_has_its_transfers(workspace):
    (group,) = groups_of(workspace, "d1")
    assert group.links.detail.tolist() == ["20 WAX in 2 transfers", "10 WAX in 1 transfer"]
    assert group.transfers(group.links.tail(1)).sender.tolist() == ["d2"]


def test_a_removed_member_stays_out_after_retraining_until_restored(workspace):
    book = Casebook(workspace)
    groups_of(workspace, "c1")[0].remove(book, ["c1"])
    make_run(workspace)
    assert find_group(workspace, "collector collector").members == ["c2", "c3"]
    restore_members(book, ["c1"])
    assert groups_of(workspace, "c2")[0].members == ["c1", "c2", "c3"]


def test_verdicts_reshape_groups(workspace):
    book = Casebook(workspace)
    book.give_verdict(["funder"], "service")
    book.give_verdict(["collector"], "fraud")
    book.give_verdict(["c3"], "cleared")
    assert groups_of(workspace, "f1") == []
    assert groups_of(workspace, "c1")[0].members == ["c1", "c2", "collector"]


def test_shared_members_merge_groups_up_to_a_size_that_can_be_reviewed(tmp_path):
    transfers = [transfer(f"scam{n}", f"collector{n + step}", 10) for n in range(70) for step in (0, 1)]
    found = groups(make_workspace(tmp_path, transfers, {f"scam{n}": 1 for n in range(70)}))
    assert 30 < max(len(group.members) for group in found) <= 50
    assert len({member for group in found for member in group.members}) == 70


def test_behaviour_clusters_hold_only_accounts_that_are_close(workspace):
    accounts = [*LONERS, "f1", *sorted(LINKED - {"f1"})]
    points = np.eye(len(accounts), dtype=np.float32)
    points[:4] = points[0] + 0.01 * points[:4]
    embedding = pa.FixedSizeListArray.from_arrays(points.ravel(), len(accounts))
    make_run(workspace, embeddings=pa.table({"key": keys_of(accounts), "embedding": embedding}))
    clusters = [group.members for group in groups(workspace) if "behaviour" in group.kinds]
    assert clusters == [["f1", *LONERS]]
    assert len(groups_of(workspace, "f1")) == 2
