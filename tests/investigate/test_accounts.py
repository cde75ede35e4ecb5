from datetime import date

import pytest

from engine.investigate import (
    TransferFilter,
    activity,
    asset_flows,
    counterparties,
    coverage,
    explorer_links,
    select_transfers,
    transfers_by_id,
)
from tests.builders import make_workspace, transfer

DAY = 24 * 60
TOKEN = {"asset": "TOK", "asset_contract": "tok"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    rows = [
        transfer("big", "me", 100, minute=0),
        transfer("big", "me", 50, minute=1),
        transfer("small", "me", 10, minute=DAY, memo="hello"),
        transfer("me", "out", 60, minute=2 * DAY),
        transfer("me", "me", 5, minute=3 * DAY),
        transfer("me", "contract", 0, minute=4 * DAY),
        transfer("small", "me", 1e59, minute=5 * DAY, **TOKEN),
        transfer("me", "out", 1, minute=-DAY, asset="EARLY", asset_contract="early"),
        transfer("big", "me", 1, minute=6 * DAY, asset="EARLY", asset_contract="early"),
    ]
    collected = [
        {"account": "me", "complete": True, "note": None},
        {"account": "out", "complete": False, "note": "Capped."},
    ]
    return make_workspace(tmp_path_factory.mktemp("ws"), rows, coverage=collected)


def test_every_transfer_is_shown_once_or_counted(workspace):
    selection = select_transfers(workspace, "me", TransferFilter(start=date(2024, 1, 2), assets=("WAX",)))

    assert selection.page(order="oldest").amount.tolist() == [10, 60, 5]
    assert selection.page(1, 1, "largest").memo.tolist() == ["hello"]
    assert selection.page(0, 2).amount.tolist() == [5, 60]
    assert [len(chunk) for chunk in selection.chunks(2)] == [2, 1]
    assert selection.hidden == {"call": 1, "filtered": 5}


def test_transfers_are_found_again_from_either_side(workspace):
    first, second = (
        select_transfers(workspace, "me", TransferFilter(counterparty="big")).page(order="oldest").id[:2]
    )
    assert transfers_by_id(workspace, {second: "me", first: "big", 1: "me"}).amount.tolist() == [100, 50]
    assert transfers_by_id(workspace, {}).empty


def test_net_flow_is_a_balance_only_where_it_reconciles(workspace):
    flows = asset_flows(workspace, "me").set_index("asset")

    assert flows.net.to_dict() == {"WAX": 100, "TOK": 1e59, "EARLY": 0}
    assert flows.is_balance.to_dict() == {"WAX": False, "TOK": True, "EARLY": False}
    assert flows.received_usd.isna().all()
    assert not asset_flows(workspace, "out").is_balance.any()
    assert coverage(workspace, "out").text.endswith("Capped.")
    assert asset_flows(workspace, "contract").empty


def test_counterparties_are_counted_beyond_the_limit(workspace):
    senders = counterparties(workspace, "me", TransferFilter(direction="in", assets=("WAX",)), limit=1)
    assert senders.largest[["account", "moved", "transfers"]].to_numpy().tolist() == [["big", "150 WAX", 2]]
    assert senders.total == 3


def test_activity_counts_payments(workspace):
    period, counts = activity(workspace, "me")
    assert (period, counts.received.sum(), counts.sent.sum()) == ("day", 6, 3)
    assert activity(workspace, "contract")[1].empty


def test_explorer_links_need_a_real_account(tmp_path):
    workspace = make_workspace(tmp_path, [transfer("alice.wam", "../x")])
    assert explorer_links(workspace, "alice.wam") == {"wax": "https://waxblock.io/account/alice.wam"}
    assert explorer_links(workspace, "../x") == {}
    with workspace.change() as change:
        change.update(simulated=True)
    assert explorer_links(workspace, "alice.wam") == {}


def test_coverage_takes_an_address_in_any_case(tmp_path):
    address = "0x" + "ab" * 20
    record = {"account": address, "complete": False, "note": "Capped."}
    workspace = make_workspace(tmp_path, [transfer(address, "shop")], coverage=[record])
    assert coverage(workspace, "0x" + "AB" * 20).text.endswith("Capped.")
