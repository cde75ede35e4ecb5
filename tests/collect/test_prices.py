from datetime import UTC, datetime

import numpy as np
import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest
from engine.ingest.collect import collect, collect_prices
from engine.store import Workspace
from tests.builders import START, make_workspace, transfer
from tests.collect.servers import CoinGecko, Wax, milliseconds, wax_price


def test_the_free_plan_is_asked_for_its_year_only(tmp_path, monkeypatch):
    monkeypatch.setenv("COINGECKO_API_KEY", "demo-key")
    now = (datetime.now(UTC) - START).total_seconds() // 60
    rows = [transfer("alice", "bob", 10, minute=minute) for minute in (now - 400 * 1440, now - 60)]
    workspace = make_workspace(tmp_path, rows)
    with CoinGecko(usd=0.5) as server:
        lines = collect_prices(workspace, endpoint=server.url)

    (request,) = server.requests
    assert request.path == "/api/v3/coins/wax/market_chart/range"
    assert request.headers["x-cg-demo-api-key"] == "demo-key"
    assert "no prices before" in lines[-1]
    np.testing.assert_equal(workspace.ledger().history(["alice"]).value_usd.to_numpy(), [np.nan, 5])


def test_an_unknown_asset_needs_its_id(tmp_path):
    workspace = make_workspace(tmp_path, [transfer("alice", "bob", asset="TLM")])

    with CoinGecko(usd=1) as server, pytest.raises(LedgerhoundError, match="TLM=its-api-id"):
        collect_prices(workspace, ["TLM"], endpoint=server.url)


def test_wax_from_a_server_through_valuation_to_a_ranking(tmp_path, monkeypatch):
    from engine.ranking import Settings, train

    monkeypatch.setenv("COINGECKO_PRO_API_KEY", "pro-key")
    rng = np.random.default_rng(0)
    names = [first + second for first in "abcdef" for second in "abcdefghij"]
    thieves, people = [f"thief.{name}" for name in names[:12]], [f"{name}.wam" for name in names]
    with Wax(page_cap=20) as wax, CoinGecko(usd=0.05) as coingecko:
        wax.sell("aa.wam", "ab.wam", nft=1, wax=200, second=10)
        wax.give("ac.wam", "ad.wam", nft=2, second=20)
        price = wax_price(200)
        wax.template_prices = [
            price | {"sale_id": "1", "price": price["amount"], "block_time": milliseconds(10)}
        ]
        for hour in range(1, 400):
            wax.pay(*rng.choice(people, 2, replace=False), int(rng.integers(1, 50)), second=3600 * hour)
            if hour % 33 == 0:
                thief = thieves[hour // 33 - 1]
                for victim in rng.choice(people, 6):
                    wax.pay(victim, thief, 900, second=3600 * hour + 1)
                wax.pay(thief, "exchange", 5400, second=3600 * hour + 60)
        collect(tmp_path / "ws", "wax", people, hops=1, endpoint=wax.url)
        collect_prices(tmp_path / "ws", endpoint=coingecko.url)
    labels = [f"{name},1" for name in thieves[:-1]] + [f"{name},0" for name in people[:40]]
    (tmp_path / "labels.csv").write_text("\n".join(["account,label", *labels]))
    ingest(tmp_path / "ws", labels=tmp_path / "labels.csv")

    nfts = Workspace.open(tmp_path / "ws").ledger().history(["ab.wam", "ad.wam"]).dropna(subset="nft_id")
    assert sorted(zip(nfts.sender, nfts.receiver, nfts.value_usd, strict=True)) == [
        ("aa.wam", "ab.wam", pytest.approx(10)),
        ("ac.wam", "ad.wam", pytest.approx(10)),
    ]
    scores = train(tmp_path / "ws", Settings.quick()).scores_of([thieves[-1], *people]).score
    assert scores[thieves[-1]] > scores[people].quantile(0.9)
