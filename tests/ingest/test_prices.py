import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest
from tests.ingest.files import FAKE, HEADER, TOKEN, USDT, rows_in, transfers_in, write, write_csv

DAYS = ["2024-03-04 12:00", "2024-03-05 12:00", "2024-03-06 12:00"]


def token_rows(*tokens):
    row = {"timestamp": DAYS[1], "sender": "a", "receiver": "b", "amount": 2}
    return [row | {"asset": symbol, "asset_contract": contract} for symbol, contract in tokens]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            "snapped_at,price,market_cap\n2024-03-05 00:00:00 UTC,10,1\n2024-03-06 00:00:00 UTC,20.5,1",
        ),
        (
            "a.csv",
            "event_date,close_price_usd\n2024-03-04 00:00:00 UTC,10\n2024-03-05,20.5\n2024-03-06,",
        ),
        (
            "a.csv",
            "Date,Open,Close,Adj Close\n2024-03-04,1,10,1\n2024-03-05,1,20.5,1\n2024-03-06,null,null,null",
        ),
        (
            "a.csv",
            '\ufefftimeClose;close\n"2024-03-05T23:59:59.999Z";20.5\n"2024-03-04T23:59:59.999Z";10',
        ),
        ("a.csv", "timeOpen;timeClose;priceClose\n1;1709596799999;10\n1;1709683199999;20,5"),
        ("a.json", '{"prices": [[1709596800000, 10], [1709683200000, 20.5]], "market_caps": []}'),
    ],
)
def test_a_transfer_takes_the_last_price_known_at_its_time(ws, tmp_path, name, content):
    transfers = write(tmp_path / "t.csv", f"{HEADER},asset", *(f"{day},a,b,2,ETH" for day in DAYS))
    ingest(ws, transfers, prices={"eth": write(tmp_path / name, content)})
    assert rows_in(ws, "value_usd") == [(None,), (20,), (41,)]


def test_a_symbol_prices_the_real_asset_and_never_its_fakes(ws, tmp_path):
    rate = write(tmp_path / "eth-usd-max.csv", "snapped_at,price", "2024-01-01,3")
    ingest(ws, rate, prices={"USDT": rate})
    assert transfers_in(ws).empty
    tokens = [("ETH", ""), ("ETH", FAKE), ("USDT", USDT), ("USDT", TOKEN), ("X", "one"), ("X", "two")]
    ingest(ws, write_csv(tmp_path / "t.csv", *token_rows(*tokens)))
    with pytest.raises(LedgerhoundError, match="2 tokens are called X"):
        ingest(ws, prices={"X": rate})
    with pytest.raises(LedgerhoundError, match="no asset 'ETHH'"):
        ingest(ws, prices={"ETHH": rate})
    ingest(ws, prices={"two": rate})
    values = dict(rows_in(ws, "asset_contract", "value_usd"))
    assert values == {None: 6, FAKE: None, USDT: 6, TOKEN: None, "one": None, "two": 6}


def test_known_and_valued_tokens_are_never_spam(ws, tmp_path):
    tokens = token_rows(("USDT", USDT), ("USDT", FAKE), ("TOK", TOKEN), ("ETH", ""))
    rows = [
        row | {"receiver": f"r{n}", "sender": "a" if row["asset_contract"] else f"s{n}", "value_usd": ""}
        for row in tokens
        for n in range(12)
    ]
    rows[24]["value_usd"] = 0.01
    ingest(ws, write_csv(tmp_path / "t.csv", *rows))
    assert set(transfers_in(ws).query("kind == 'spam'").asset_contract) == {FAKE}
