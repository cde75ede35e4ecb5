from itertools import permutations

import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest
from engine.store import Workspace
from tests.ingest.files import (
    action,
    atomic_asset,
    atomic_deal,
    atomic_reply,
    atomic_transfer,
    millis,
    rows_in,
    snapshot,
    tx,
    wax_nft_move,
    wax_payment,
    write,
    write_json,
)

MARKET = "atomicmarket"
DEPOSIT = wax_payment(10, "buyer", MARKET, "100.00000000 WAX", "deposit")
PAYOUT = wax_payment(20, MARKET, "seller", "94.00000000 WAX", "AtomicMarket Sale Payout - ID #77")
HANDOVER = wax_nft_move(30, "seller", MARKET, ["501"], "Accepted Offer ID: 88", "logtransfer")
DELIVERY = wax_nft_move(40, MARKET, "buyer", ["501"], "AtomicMarket Purchased Sale - ID # 77")


@pytest.fixture
def wax_price(tmp_path):
    return {"WAX": write(tmp_path / "rate.csv", "snapped_at,price", "2024-01-01 00:00:00 UTC,0.5")}


def hyperion(path, *actions):
    return write_json(path, {"total": {"value": len(actions)}, "actions": actions})


def test_full_and_simple_rows_of_one_transfer_count_once(ws, tmp_path):
    full = wax_payment(1, "11111.wam", "1e5", "12.50000000 WAX", "rent")
    simple = {"block": 5, "timestamp": full["timestamp"], "transaction_id": full["trx_id"]}
    simple |= {"contract": "eosio.token", "action": "transfer", "data": full["act"]["data"]}
    vote = action(2, "eosio", "voteproducer", {"voter": "1e5"})
    files = [
        hyperion(tmp_path / "full.json", full, full, vote),
        write_json(tmp_path / "simple.json", {"simple_actions": [simple]}),
        write(
            tmp_path / "plain.csv",
            "time,from,to,amount,asset,txid",
            f"2024-03-05,11111.wam,1e5,12.5,WAX,{tx(1)[2:]}",
        ),
    ]
    report = ingest(ws, files)
    assert rows_in(ws, "sender", "receiver", "amount_text", "asset") == [
        ("11111.wam", "1e5", "12.50000000", "WAX")
    ]
    assert (report.added, report.duplicate, report.skipped) == (1, 3, 1)


def test_a_token_is_its_contract_and_symbol(ws, tmp_path, wax_price):
    real, fake = (
        wax_payment(n, "a", "b", "2.0 WAX", contract=c) for n, c in enumerate(["eosio.token", "fake"])
    )
    ingest(ws, hyperion(tmp_path / "a.json", real, fake), prices=wax_price)
    assert dict(rows_in(ws, "asset_contract", "value_usd")) == {"eosio.token": 1.0, "fake": None}


@pytest.mark.parametrize(
    ("receivers", "transfers"),
    [
        ([["eosio.token", "a", "b", "eosio.token", "a", "b"]], 2),  # merged by a 3.x server
        ([["eosio.token"], ["a"], ["b"]], 1),  # tripled by 4.0.4
        ([["b"], ["a"], ["eosio.token"]], 1),
        ([["b"]], 1),
        ([["eosio.token", "a", "b"], ["eosio.token", "a", "b"]], 2),
    ],
)
def test_receipts_tell_repeats_from_notifications(ws, tmp_path, receivers, transfers):
    rows = [wax_payment(10 * n, "a", "b", "1.0 WAX", receivers=each) for n, each in enumerate(receivers)]
    assert ingest(ws, hyperion(tmp_path / "a.json", *rows)).added == transfers


def test_a_strange_contracts_transfers_are_skipped_and_its_memo_cut(ws, tmp_path):
    rows = [
        wax_payment(n, "a", "b", odd, contract="odd") for n, odd in enumerate(["1,5x Y", "-1 Y", {"a": 1}])
    ]
    rows += [wax_payment(5, ["a"], "b", "1 Y"), wax_payment(6, "a", "b", "1 Y", "x" * 99_999)]
    report = ingest(ws, hyperion(tmp_path / "a.json", *rows))
    assert (report.added, report.skipped) == (1, 4)


def test_an_nft_move_told_three_ways_counts_once(ws, tmp_path):
    moves = [
        wax_nft_move(n, "a", "b", ["501", "502"], name=name)
        for n, name in enumerate(["transfer", "logtransfer"])
    ]
    api = atomic_reply(atomic_transfer("a", "b", [atomic_asset("501"), atomic_asset("502")]))
    ingest(ws, [hyperion(tmp_path / "a.json", *moves), write_json(tmp_path / "b.json", api)])
    assert rows_in(ws, "nft_id", "amount") == [("501", 1), ("502", 1)]


def test_an_escrow_sale_links_seller_and_buyer_at_the_gross_price(ws, tmp_path, wax_price):
    file = hyperion(tmp_path / "a.json", DEPOSIT, PAYOUT, HANDOVER, DELIVERY)
    report = ingest(ws, file, prices=wax_price)
    assert rows_in(ws, "sender", "receiver", "nft_id", "value_usd") == [
        (MARKET, "seller", None, 47),
        ("buyer", MARKET, None, 50),
        ("seller", "buyer", "501", pytest.approx(50)),
    ]
    assert (report.added, report.duplicate, report.skipped) == (3, 0, 1)
    before = snapshot(ws)
    assert ingest(ws, file, prices=wax_price).duplicate == 4
    assert snapshot(ws) == before


def test_a_sale_is_linked_once_in_whatever_order_its_parts_come(tmp_path, wax_price):
    parts = [
        hyperion(tmp_path / "seller.json", HANDOVER),
        hyperion(tmp_path / "buyer.json", DELIVERY),
        write_json(
            tmp_path / "sale.json", atomic_reply(atomic_deal([atomic_asset("501")], 100, sale_id="77"))
        ),
    ]
    hashes = set()
    for number, order in enumerate(list(permutations(parts))[::2]):
        ws = tmp_path / f"ws{number}"
        for part in order:
            ingest(ws, part, prices=wax_price)
        ledger = Workspace.open(ws).ledger()
        assert rows_in(ws, "sender", "receiver", "value_usd", "tx_hash") == [
            ("seller", "buyer", 50, tx(1)[2:])
        ]
        assert (ledger.manifest.counts["transfers"], ledger.manifest.counts["accounts"]) == (1, 2)
        assert ledger.assets.transfers.tolist() == [1]
        hashes.add(ledger.data_hash)
    assert len(hashes) == 1


def test_sale_memos_count_only_from_the_market(ws, tmp_path):
    forged = wax_payment(20, "forger", "framed", "1.0 WAX", "AtomicMarket Sale Payout - ID #77")
    ingest(ws, hyperion(tmp_path / "a.json", DELIVERY, forged))
    assert rows_in(ws, "sender", "receiver") == [(MARKET, "buyer"), ("forger", "framed")]


def test_an_unsold_nft_takes_its_templates_average_then_its_collections(ws, tmp_path, wax_price):
    sales = [
        atomic_deal([atomic_asset("1")], 10, day=2, sale_id="1"),
        atomic_deal([atomic_asset("2"), atomic_asset("3")], 50, day=3, sale_id="2"),
        atomic_deal([atomic_asset("4", "8")], 100, day=4, sale_id="3"),
        atomic_deal([atomic_asset("5")], 9000, day=6, sale_id="4"),
        atomic_deal([atomic_asset("6")], 9000, day=4, sale_id="5", state=1),
    ]
    gifts = [atomic_asset("11"), atomic_asset("12", None), atomic_asset("13", "9", "badgers")]
    moves = [atomic_transfer("a", "b", gifts), atomic_transfer("b", "c", gifts[:1], trx=2, day=60)]
    ingest(
        ws, [write_json(tmp_path / f"{n}.json", atomic_reply(*rows)) for n, rows in enumerate([sales, moves])]
    )
    assert {value for (value,) in rows_in(ws, "value_usd")} == {None}

    ingest(ws, prices=wax_price)
    assert rows_in(ws, "nft_id", "value_usd") == [
        *[("1", 5), ("2", 12.5), ("3", 12.5), ("4", 50)],
        *[("11", 10), ("12", 20), ("13", None), ("5", 4500), ("11", None)],
    ]


def test_the_price_history_prices_a_delivery(ws, tmp_path, wax_price):
    sold = {"sale_id": "77", "auction_id": None, "price": "3000000000", "token_precision": 8}
    sold |= {"token_symbol": "WAX", "token_contract": "eosio.token", "block_time": millis(5)}
    files = [hyperion(tmp_path / "a.json", DELIVERY), write_json(tmp_path / "b.json", atomic_reply(sold))]
    ingest(ws, files, prices=wax_price)
    assert rows_in(ws, "sender", "value_usd") == [(MARKET, 15)]


def test_buy_offers_are_kept_once_in_their_latest_state(ws, tmp_path):
    made = {"buyer": "buyer", "recipient": "seller", "price": "5.00000000 WAX", "asset_ids": ["501"]}
    ingest(ws, hyperion(tmp_path / "a.json", action(1, MARKET, "createbuyo", made, day=1)))
    offer = atomic_deal([atomic_asset("501")], 5, day=1, state=0, buyoffer_id="9")
    ingest(ws, write_json(tmp_path / "b.json", atomic_reply(offer)))
    ingest(ws, hyperion(tmp_path / "c.json", action(2, MARKET, "declinebuyo", {"buyoffer_id": "9"})))
    offers = Workspace.open(ws).ledger().table("offers").select(["offer_id", "nft_id", "amount", "state"])
    assert offers.to_pylist() == [{"offer_id": "9", "nft_id": "501", "amount": 5, "state": "declined"}]
    assert Workspace.open(ws).info()["transfers"] == 0


def test_an_error_reply_is_refused(ws, tmp_path):
    with pytest.raises(LedgerhoundError, match=r"a\.json.*Rate limit"):
        ingest(ws, write_json(tmp_path / "a.json", {"success": False, "message": "Rate limit"}))
