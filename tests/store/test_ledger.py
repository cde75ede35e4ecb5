from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import LedgerhoundError
from engine.store import Workspace, key_of, partitions
from engine.store.keys import column_keys
from tests.builders import START, make_workspace, transfer, transfer_table

rows = st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd"), st.sampled_from([1, 2]), st.integers(0, 1))


def test_keys_are_fixed_and_agree_in_bulk():
    names = ["abc", "1e5", "é", ""]
    assert key_of("abc") == 4125280303191149419
    assert column_keys(pa.array(names)).tolist() == [key_of(name) for name in names]


@given(
    st.lists(st.lists(st.lists(rows, min_size=1, max_size=8), min_size=1, max_size=3), min_size=1, max_size=3)
)
def test_ledger_keeps_as_many_copies_as_any_one_file_shows(tmp_path_factory, ingests):
    workspace = Workspace.create(tmp_path_factory.mktemp("ws"))
    expected = Counter()
    for files in ingests:
        with workspace.change() as change:
            change.add_transfers(
                transfer_table([transfer(*row, source=number) for row in file])
                for number, file in enumerate(files)
            )
        for file in files:
            expected |= Counter(file)

    history = workspace.ledger().history("abcd")
    sent, received = history[history.outgoing], history[~history.outgoing]
    minutes = (sent.timestamp - START).dt.seconds // 60
    assert Counter(zip(sent.sender, sent.receiver, sent.amount, minutes, strict=True)) == expected
    assert sorted(sent.id) == sorted(received.id) == sorted(set(sent.id))
    assert workspace.info()["transfers"] == expected.total()


def test_source_ids_tell_identical_transfers_apart_across_files(tmp_path):
    for source_id in ("7", "8", "7"):
        workspace = make_workspace(tmp_path, [transfer("a", "b", tx_hash="t", source_id=source_id)])
    assert len(workspace.ledger().transaction("t")) == 2


def test_splitting_and_compacting_partitions_lose_nothing(tmp_path, monkeypatch):
    transfers = [transfer(f"a{i % 17}", f"a{i % 5}", i + 1, i, tx_hash=f"t{i}") for i in range(200)]
    whole = make_workspace(tmp_path / "whole", transfers).ledger()
    monkeypatch.setattr(partitions, "PARTITION_LEGS", 120)
    for start in range(0, 200, 10):
        grown = make_workspace(tmp_path / "grown", transfers[::-1][start : start + 10]).ledger()

    names = whole.accounts["account"].to_pylist()
    assert len(grown.partitions) == 4
    assert grown.history(names).equals(whole.history(names))
    assert grown.accounts.equals(whole.accounts)
    assert grown.assets.equals(whole.assets)
    assert grown.data_hash == whole.data_hash
    assert grown.transaction("t199").amount.tolist() == [200]


def test_failed_change_leaves_the_workspace_as_it_was(tmp_path):
    workspace = make_workspace(tmp_path, [transfer("a", "b")])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(LedgerhoundError), workspace.change() as change:
        change.add_transfers([transfer_table([transfer("c", "d")])])
        raise LedgerhoundError("bad file")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_rows_are_classed_as_payment_call_dust_or_spam(tmp_path):
    payments = [transfer(f"u{i}", f"u{i + 1}", 50, i) for i in range(20)]
    airdrop = [transfer("spammer", f"u{i}", 1000, 30, asset="FREE", asset_contract="free") for i in range(20)]
    others = [transfer("u3", "app", 0, 40), transfer("duster", "u3", 0.0001, 50)]
    history = make_workspace(tmp_path, payments + airdrop + others).ledger().history(["u3"])
    assert history.kind.tolist() == ["payment", "payment", "spam", "call", "dust"]
