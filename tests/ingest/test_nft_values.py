"""NFTs' values when transfers come in several ingests."""

import random

import pytest

from engine.ingest import ingest, remove
from engine.store.write import partitions
from tests.ingest.files import NOON, rows_in, tx, write, write_csv

DAY = 86_400


def row(number, day, sender, receiver, amount=1, nft=""):
    parties = {"timestamp": NOON + day * DAY, "sender": sender, "receiver": receiver, "tx_hash": tx(number)}
    return parties | {"amount": amount, "asset": "otters" if nft else "USD", "nft_id": nft}


def trade(number, day, price=None, seller="ann", buyer="bob"):
    """An NFT's move, and its payment if it has a price."""
    move = row(number, day, seller, buyer, nft=str(number))
    return [move, row(number, day, buyer, seller, price)] if price else [move]


def nft_values(workspace):
    return {int(nft): usd for nft, usd in rows_in(workspace, "nft_id", "value_usd") if nft}


@pytest.mark.parametrize("seed", range(3))
def test_values_match_a_plain_average_however_the_rows_arrive(tmp_path, seed):
    chance = random.Random(seed)
    deals = {n: (chance.randrange(200), chance.choice([None, chance.uniform(1, 99)])) for n in range(1, 90)}
    rows = [each for n, deal in deals.items() for each in trade(n, *deal, *chance.sample("abcdefghijkl", 2))]
    # Roughly in order of time, so that some payments come apart from their NFTs, and some sales late.
    rows.sort(key=lambda each: each["timestamp"] + chance.randrange(40) * DAY)
    for start in range(0, len(rows), 35):
        ingest(tmp_path / "pieces", write_csv(tmp_path / f"{start}.csv", *rows[start : start + 35]))
    ingest(tmp_path / "whole", write_csv(tmp_path / "all.csv", *rows))

    def plain(day, price):
        sales = [usd for when, usd in deals.values() if usd and day - 30 < when <= day]
        return price or (sum(sales) / len(sales) if sales else None)

    assert nft_values(tmp_path / "whole") == pytest.approx({n: plain(*deal) for n, deal in deals.items()})
    assert nft_values(tmp_path / "pieces") == nft_values(tmp_path / "whole")


def test_an_absurd_sale_leaves_no_trace_once_its_window_has_passed(ws, tmp_path):
    ingest(ws, write_csv(tmp_path / "a.csv", *trade(1, 0, 1e20), *trade(2, 40, 7.5), *trade(3, 41)))
    assert nft_values(ws)[3] == 7.5


def test_a_value_goes_with_the_sale_that_it_came_from(ws, tmp_path):
    ingest(ws, write_csv(tmp_path / "gift.csv", *trade(2, 5)))
    ingest(ws, sale := write_csv(tmp_path / "sale.csv", *trade(1, 0, 7.5, "cat", "dan")))
    assert nft_values(ws) == {1: 7.5, 2: 7.5}
    remove(ws, sale)
    assert nft_values(ws) == {2: None}


def test_labels_and_much_later_transfers_read_no_old_nft_again(ws, tmp_path, monkeypatch):
    ingest(ws, write_csv(tmp_path / "old.csv", *trade(1, 0, 7.5), *trade(2, 5)))
    read_segment, read = partitions.read_segment, set()

    def noting(path, columns, *rest, **more):
        table = read_segment(path, columns, *rest, **more)
        read.update(table["nft_id"].to_pylist() if "nft_id" in columns else ())
        return table

    monkeypatch.setattr(partitions, "read_segment", noting)
    ingest(ws, labels=write(tmp_path / "labels.csv", "account,label", "ann,1"))
    ingest(ws, write_csv(tmp_path / "new.csv", *trade(3, 90, 2.5, "cat", "dan")))
    assert read - {None} == {"3"}
    assert nft_values(ws) == {1: 7.5, 2: 7.5, 3: 2.5}
