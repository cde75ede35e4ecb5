"""Services, victims and leads."""

import pytest

from engine import investigate
from engine.investigate import compliance_requests, leads, services, trace, victims
from engine.store import Casebook, is_system, keys_of
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

DAY = 1440
ZERO = "0x" + "0" * 40


def crowd(account, senders, receivers, amount=10):
    received = [transfer(f"{account}-from-{n}", account, amount, n * DAY // 2) for n in range(senders)]
    each = amount * senders / receivers
    return received + [transfer(account, f"{account}-to-{n}", each, 80 * DAY + n) for n in range(receivers)]


def sweeps(account, to, wait=10, **more):
    return [
        row
        for day in range(3)
        for row in (
            transfer("thief", account, 5, day * 9 * DAY),
            transfer(account, to, 5, day * 9 * DAY + wait, **more),
        )
    ]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    transfers = [
        *(row for name in ("hub", "listed", "flagged") for row in crowd(name, 60, 60)),
        *crowd("collector", 120, 1),
        *sweeps("deposit", "hub"),
        *sweeps("slow", "hub", wait=3 * DAY),
        *sweeps("customer", "hub", memo="1234"),
        *sweeps("relay", "person"),
        *(transfer(f"caller{n}", "contract", 0) for n in range(3)),
        *(transfer("duster", f"dusted{n}", 1e-9, n * DAY) for n in range(120)),
        transfer("thief", "token", 1, asset="T", asset_contract="token"),
        *(transfer("thief", name) for name in (ZERO, "eosio.stake", "tagged", "named scam", "marked")),
    ]
    tags = [
        {"account": "tagged", "tag": "Big Exchange", "category": "exchange"},
        {"account": "named scam", "tag": "Fake Giveaway", "category": "scam"},
    ]
    workspace = make_workspace(tmp_path_factory.mktemp("town"), transfers, {"listed": 1}, tags=tags)
    make_run(workspace, {"flagged": 0.9})
    Casebook(workspace).give_verdict(["marked"], "service")
    return workspace


def test_services_are_declared_or_marked_as_inferred_and_near_misses_are_neither(town):
    found = services(town, [*town.ledger().accounts["account"].to_pylist(), "not in the data"])
    assert dict(zip(found.index, zip(found.kind, found.inferred, strict=True), strict=True)) == {
        "hub": ("hub", True),
        "deposit": ("deposit address", True),
        "contract": ("contract", True),
        "token": ("contract", True),
        "tagged": ("exchange", False),
        "marked": ("service", False),
        ZERO: ("mint or burn", False),
        "eosio.stake": ("system", False),
    }


def test_system_accounts_are_known_by_their_whole_name():
    names = [ZERO, "0x" + "0" * 36 + "dead", "eosio.ram", "eosio.wam", "0x" + "0" * 30 + "1234567890"]
    assert is_system(keys_of(names)).tolist() == [True, True, True, False, False]


def test_a_deposit_address_is_a_cash_out_at_its_service_and_a_burn_is_none(town):
    found = trace(town, "thief")
    assert ZERO not in found.cash_outs.account.tolist()
    request = compliance_requests(found)[0]
    assert (request.service, set(request.table().deposit_address)) == ("hub", {"deposit", "hub"})


def test_in_sampled_data_a_wallet_seen_only_paying_is_a_hub_even_if_the_run_thinks_it_whole(tmp_path):
    transfers = [transfer("wallet", f"customer{n}", 10, n * 2 * DAY) for n in range(30)]
    sampled = make_workspace(tmp_path / "a", transfers, coverage=[{"account": "customer0", "complete": True}])
    make_run(sampled)
    assert services(sampled, ["wallet"]).kind.tolist() == ["hub"]
    assert services(make_workspace(tmp_path / "b", transfers), ["wallet"]).empty


def test_victims_are_kept_apart_from_other_senders(tmp_path):
    token = {"asset": "T", "asset_contract": "t"}
    transfers = [
        transfer("victim", "scam", 10, 0),
        transfer("victim", "scam", 5, 1),
        transfer("scam", "victim", 3, 2),
        transfer("refunded", "scam", 8, 3),
        transfer("scam", "refunded", 8, 4),
        transfer("exchange", "scam", 50, 5),
        transfer("partner", "scam", 9, 6),
        transfer("small", "scam", 0.2, 7),
        transfer("scam", "out", 20, 8),
        transfer("holder", "scam", 7, 9, **token),
        transfer("gas", "scam", 0.2, 10),
        transfer("scam", "buyer", 7, 11, tx_hash="sale", **token),
        transfer("buyer", "scam", 6, 11, tx_hash="sale"),
        transfer("duster", "scam", 1e-3, 12),
    ]
    tags = [{"account": "exchange", "category": "exchange"}]
    workspace = make_workspace(tmp_path, transfers, {"scam": 1, "partner": 1}, tags=tags)
    found = victims(workspace, "scam").set_index("account")
    assert found.role.to_dict() == {
        **dict.fromkeys(["victim", "holder", "small"], "victim"),
        **{"refunded": "repaid", "exchange": "exchange withdrawal", "partner": "suspect"},
        **{"gas": "gas top-up", "buyer": "trade"},
    }
    assert found.loss.dropna().to_dict() == pytest.approx({"victim": 12, "holder": 7, "small": 0.2})
    history = workspace.ledger().history(["victim"])
    assert found.evidence["victim"] == history.id[history.outgoing].tolist()
    losses = investigate.losses_by_victim(found[found.role == "victim"].reset_index(), limit=1)
    assert losses.lost.to_dict() == {"victim": "12 WAX"}


def test_leads_are_thin_accounts_ranked_by_what_fraud_paid_them(tmp_path):
    transfers = [
        *(
            transfer("listed", name, amount)
            for name, amount in [("big", 60), ("whole", 99), ("exchange", 99)]
        ),
        transfer("flagged", "big", 40),
        transfer("flagged", "small", 70),
        transfer("flagged", "dusted", 1e-9),
        transfer("honest", "other", 80),
    ]
    tags = [{"account": "exchange", "category": "exchange"}]
    workspace = make_workspace(tmp_path, transfers, {"listed": 1}, tags=tags)
    make_run(workspace, {"flagged": 0.9}, thin=["big", "small", "dusted", "other", "exchange"])
    columns = ["account", "amount", "sources", "source"]
    assert leads(workspace)[columns].to_numpy().tolist() == [
        ["big", 100, 2, "listed"],
        ["small", 70, 1, "flagged"],
    ]
    Casebook(workspace).give_verdict(["flagged"], "cleared")
    Casebook(workspace).give_verdict(["honest"], "fraud")
    assert leads(workspace).account.tolist() == ["other", "big"]


@pytest.mark.parametrize(
    "transfers",
    [
        [transfer("a", "a")],
        [transfer("a", "b", 0)],
        [transfer("a", "b", asset="NFT", nft_id="1"), transfer("b", "a", asset="NFT", nft_id="1")],
    ],
    ids=["self-transfers", "zero amounts", "NFTs"],
)
def test_odd_data_gets_an_answer(tmp_path, transfers):
    workspace = make_workspace(tmp_path, transfers, {"a": 1})
    for backward in (False, True):
        found = trace(workspace, "a", backward=backward)
        assert found.cash_outs.empty
        assert len(found.table()) >= len(found.started)
    assert investigate.exposure(workspace, "a").sources.empty
    assert victims(workspace, "a").loss.sum() == 0
    assert investigate.red_flags(workspace, "a").found == []
    assert leads(workspace).empty
    assert investigate.groups(workspace) == []
