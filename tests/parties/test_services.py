"""Who is a service, and whose history is in the data."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from engine.chains import directory
from engine.chains.system_accounts import SYSTEM_ACCOUNTS
from engine.chains.words import FRAUD, SERVICE_KINDS, SUSPECT, name_meaning
from engine.investigate import keys_with_red_flag, services
from engine.parties import (
    COLLECTED,
    COMPLETE,
    GLIMPSED,
    UNSURE,
    batches,
    complete,
    coverage,
    hubs,
    identities,
    origins,
    parties_of,
)
from engine.parties.remembering import Remembered
from engine.store import Casebook, Ledger, keys_of, new_run
from tests.builders import START, make_workspace, transfer
from tests.run_builder import make_run

DAY = 1440
ZERO = "0x" + "0" * 40
BINANCE = "0x3f5ce5fbfe3e9af3971dd833d26ba9b5c936f0be"
BINANCE_14 = "0x28c6c06298d514db089934071355e5743bf21d60"
KRAKEN = "0x2910543af39aba0cd09dbb2d50200b3e800a63d2"


def crowd(account, senders, receivers, amount=10):
    received = [transfer(f"{account}-from-{n}", account, amount, n * DAY // 4) for n in range(senders)]
    each = amount * senders / receivers
    return received + [transfer(account, f"{account}-to-{n}", each, 80 * DAY + n) for n in range(receivers)]


def sweeps(account, *to, wait=10, share=1, payer="thief", **more):
    return [
        row
        for number, receiver in enumerate(to)
        for row in (
            transfer(payer, account, 5, number * 9 * DAY),
            transfer(account, receiver, 5 * share, number * 9 * DAY + wait, **more),
        )
    ]


TOWN = [
    *(row for name in ("hub", "listed", "flagged") for row in crowd(name, 250, 250)),
    *crowd("collector", 400, 1),
    *crowd("giveaway", 300, 100),
    # The same crowd as a hub's, but nearly all its money is one theft, split and joined again on the way.
    *crowd("launderer", 250, 250),
    *(transfer("robbed", f"layer{n}", 1000, 70 * DAY + n) for n in range(30)),
    *(transfer(f"layer{n}", "launderer", 1000, (71 + n) * DAY) for n in range(30)),
    *sweeps("deposit", *["hub"] * 3),
    *sweeps("slow", *["hub"] * 3, wait=3 * DAY),
    *sweeps("once", "hub"),
    *sweeps("at binance", BINANCE, wait=3 * DAY),
    *sweeps("new wallet", BINANCE, BINANCE_14),
    *sweeps("two exchanges", BINANCE, KRAKEN),
    *sweeps("also spends", BINANCE, "person"),
    *sweeps("saver", BINANCE, share=0.5),
    *sweeps("customer", BINANCE, memo="1234"),
    *(row for n in range(9) for row in sweeps("scam's deposit", BINANCE, payer=f"mark{n}")),
    *sweeps("relay", *["person"] * 3),
    *(transfer("thief", name) for name in (ZERO, "eosio.stake", "tagged", "named scam", "odd tag", "marked")),
]
TAGS = [
    {"account": "tagged", "tag": "Big Exchange", "category": "exchange"},
    {"account": "named scam", "tag": "Fake_Phishing1234", "category": None},
    {"account": "odd tag", "tag": "Seen in March", "category": "follow up"},
]
EXPECTED = {
    **dict.fromkeys(["hub", "flagged"], ("hub", True)),
    **dict.fromkeys(["deposit", "at binance", "new wallet"], ("deposit address", True)),
    **dict.fromkeys(["tagged", BINANCE, BINANCE_14, KRAKEN], ("exchange", False)),
    ZERO: ("mint or burn", False),
    "eosio.stake": ("system", False),
}


def kinds(workspace):
    found = services(workspace, [*workspace.ledger().accounts["account"].to_pylist(), "not in the data"])
    return dict(zip(found.index, zip(found.kind, found.inferred, strict=True), strict=True))


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    workspace = make_workspace(tmp_path_factory.mktemp("town"), TOWN, {"listed": 1}, tags=TAGS)
    make_run(workspace, {"flagged": 0.9})
    Casebook(workspace).give_verdict(["marked"], "service")
    return workspace


def test_services_are_declared_or_marked_as_inferred_and_near_misses_are_neither(town):
    assert kinds(town) == EXPECTED | {"marked": ("service", False)}


def test_a_deposit_address_has_the_operator_of_the_wallets_that_sweep_it(town):
    found = services(town, ["new wallet", "deposit", BINANCE_14])
    assert found.operator.dropna().to_dict() == {"new wallet": "Binance", BINANCE_14: "Binance"}
    assert found.why["new wallet"] == "Passed its whole balance to Binance 2 times, and paid nobody else."
    assert found.custodial.all()


def test_what_a_run_keeps_is_read_instead_of_histories_until_the_data_changes(tmp_path, monkeypatch):
    workspace = make_workspace(tmp_path, TOWN, {"listed": 1}, tags=TAGS)
    parties = parties_of(workspace)
    expected = parties.services(), parties.scene().ties
    with new_run(workspace) as run:
        parties.keep_in(run, keys_of([]))

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "legs", lambda *_, **__: pytest.fail("A history was read."))
        kept = parties_of(workspace)
        assert kept is not parties
        pd.testing.assert_frame_equal(kept.services(), expected[0])
        pd.testing.assert_frame_equal(kept.scene().ties, expected[1])

    make_workspace(tmp_path, [transfer("at binance", "person", 5, 50 * DAY)])
    assert services(workspace, ["at binance", "new wallet"]).index.tolist() == ["new wallet"]


def test_labels_can_be_kept_out_of_the_answer(town):
    parties, listed = parties_of(town), keys_of(["listed"])
    assert (parties.is_service(listed)[0], parties.unlabelled.is_service(listed)[0]) == (False, True)


def test_before_a_cutoff_later_transfers_show_nothing(town):
    early = parties_of(town).before(START.replace(month=2))
    assert early.is_service(keys_of(["hub", "at binance"])).tolist() == [False, True]


def test_asking_about_a_few_accounts_gives_what_asking_about_all_does(town, tmp_path, monkeypatch):
    monkeypatch.setattr(identities, "INFERRED_AT_ONCE_TRANSFERS", 0)
    again = make_workspace(tmp_path, TOWN, {"listed": 1}, tags=TAGS)
    for name in ("deposit", "launderer", "at binance", "hub", "relay", "saver", "listed"):
        assert services(again, [name]).equals(services(town, [name]))


@pytest.mark.parametrize("seed", range(3))
def test_what_anyone_can_send_changes_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(hubs, "LATEST_TRANSFERS", 700)
    rng, forged = np.random.default_rng(seed), {"asset": "FAKE", "asset_contract": "forger"}
    targets = ["hub", "giveaway", "collector", "deposit", "at binance", "relay", "saver", "launderer"]
    noise = []
    for target in map(str, rng.permutation(targets)[:4]):
        for n in range(400):
            stranger, minute = f"stranger{n}", int(rng.integers(200 * DAY))
            noise += [
                transfer(stranger, target, rng.choice([0, 1e-9]), minute),
                transfer(stranger, target, 50, minute, **forged),
                transfer(target, stranger, 50, minute, **forged),
            ]
    assert kinds(make_workspace(tmp_path, TOWN + noise, {"listed": 1}, tags=TAGS)) == EXPECTED


def test_an_exchange_seen_only_through_its_customers_is_a_hub_and_a_thiefs_pool_is_not(tmp_path):
    customers = [f"customer{n}" for n in range(12)]
    transfers = [
        *(transfer("wallet", name, 10.12345 + n, n * 20 * DAY) for n, name in enumerate(customers)),
        *(transfer("thief", name, 30.123, 300 * DAY) for name in customers),
        *(transfer(name, "pool", 30.123, (301 + 20 * n) * DAY) for n, name in enumerate(customers)),
        *(transfer(name, "friend", 1, n * DAY + 600 * DAY) for n, name in enumerate(customers[:3])),
    ]
    records = [{"account": name, "complete": True} for name in customers]
    assert kinds(make_workspace(tmp_path, transfers, coverage=records)) == {"wallet": ("hub", True)}


def test_a_download_cut_short_shows_an_exchange_but_not_a_collector(tmp_path):
    transfers = [
        *(transfer("wallet", f"customer{n}", 10, n) for n in range(300)),
        *(transfer(f"victim{n}", "collector", 10, n) for n in range(900)),
    ]
    records = [{"account": name, "complete": False} for name in ("wallet", "collector")]
    assert kinds(make_workspace(tmp_path, transfers, coverage=records)) == {"wallet": ("hub", True)}


def test_only_a_record_makes_a_history_complete(tmp_path):
    transfers = [
        *(transfer(f"payer{n}", name) for name in ("fetched", "cut", "seems whole") for n in [name, "s"]),
        *(transfer(name, "shop") for name in ("fetched", "cut", "seems whole")),
    ]
    records = [{"account": "fetched", "complete": True}, {"account": "cut", "complete": False}]
    ledger = make_workspace(tmp_path, transfers, coverage=records).ledger()
    keys = keys_of(["fetched", "cut", "seems whole", "shop", "absent"])
    assert coverage(ledger, keys).tolist() == [COMPLETE, UNSURE, COLLECTED, GLIMPSED, GLIMPSED]
    assert complete(ledger, keys).tolist() == [True, False, False, False, False]
    assert (coverage(ledger)[ledger.rows(keys[:4])] == coverage(ledger, keys[:4])).all()


def test_a_download_of_only_the_coins_transfers_says_nothing_of_tokens(tmp_path):
    transfers = [transfer("a", "b", asset="ETH"), transfer("a", "b", asset="T", asset_contract="t")]
    records = [{"account": "b", "complete": True, "lacks": "tokens"}]
    ledger = make_workspace(tmp_path, transfers, coverage=records).ledger()
    assets = ledger.assets.sort_values("symbol").index.to_numpy()
    assert complete(ledger, keys_of(["b", "b"]), assets).tolist() == [True, False]
    assert complete(ledger, keys_of(["b"])).tolist() == [False]


def test_system_accounts_are_known_by_their_whole_name():
    names = [ZERO, "0x" + "0" * 36 + "dead", "eosio.ram", "eosio.wam", "0x" + "0" * 30 + "1234567890"]
    assert [name in SYSTEM_ACCOUNTS for name in names] == [True, True, True, False, False]


def test_the_directory_accuses_nobody_and_gives_every_name_a_source():
    names = directory.read(directory.NAMES_FILE)
    assert not names["name"].map(name_meaning).isin([FRAUD, SUSPECT]).any()
    assert not names["name"].str.contains("(?i)phish|hack|exploit").any()
    assert set(names.kind.dropna()) == set(SERVICE_KINDS)
    assert names.account.is_unique
    assert names[["chain", "name", "source", "date"]].notna().all(axis=None)


def test_damage_to_what_a_run_keeps_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setattr(identities, "MOST_EXCERPTED_SHARE", 1)
    workspace = make_workspace(tmp_path, TOWN, {"listed": 1}, tags=TAGS)
    parties = parties_of(workspace)
    with new_run(workspace) as run:
        parties.keep_in(run, keys_of(["deposit"]))
    assert (run.folder / "excerpt.arrow").exists()
    for path in run.folder.glob("*.arrow"):
        path.write_bytes(path.read_bytes()[::-1])

    pd.testing.assert_frame_equal(parties_of(workspace).services(), parties.services())
    pd.testing.assert_frame_equal(parties_of(workspace).scene().ties, parties.scene().ties)


def test_the_size_of_batches_changes_no_service(town, tmp_path, monkeypatch):
    expected = parties_of(town).services().drop(keys_of(["marked"]))
    monkeypatch.setattr(batches, "LEGS_AT_ONCE", 700)
    monkeypatch.setattr(origins, "HOLDERS_LEGS_AT_ONCE", 10)
    workspace = make_workspace(tmp_path, TOWN, {"listed": 1}, tags=TAGS)
    pd.testing.assert_frame_equal(parties_of(workspace).services(), expected)


def test_the_filter_by_red_flag_follows_a_verdict_that_unmakes_a_hub(tmp_path):
    workspace, hub = make_workspace(tmp_path, TOWN, tags=TAGS), keys_of(["hub"])
    assert len(keys_with_red_flag(workspace, "exchange", hub)) == 1
    Casebook(workspace).give_verdict("hub", "fraud")
    assert len(keys_with_red_flag(workspace, "exchange", hub)) == 0


def test_a_search_holds_up_no_other_and_what_both_find_counts_once(town):
    ledger = town.ledger()

    def search(keys):
        if len(keys) > 1:
            with ThreadPoolExecutor(1) as other:
                other.submit(remembered.among, keys[:1]).result(timeout=30)
        return pd.DataFrame({"found": True}, keys)

    remembered = Remembered(ledger, search)
    assert remembered.among(ledger.keys).index.tolist() == ledger.keys.tolist()


def test_a_slower_reader_of_older_verdicts_does_not_hide_a_new_one(tmp_path, monkeypatch):
    workspace = make_workspace(tmp_path, [transfer("ann", "thief")])
    older = parties_of(workspace)

    class Overtaken(list):
        def __setitem__(self, place, parties):
            super().__setitem__(place, [older])  # as another thread may, a moment later

    monkeypatch.setattr(identities, "_latest", lambda ledger: Overtaken([older]))
    Casebook(workspace).give_verdict(["thief"], "fraud")
    assert parties_of(workspace).known_fraud.tolist() == keys_of(["thief"]).tolist()
