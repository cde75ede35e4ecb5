import logging
from itertools import count

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from engine.cli import app
from engine.errors import LedgerhoundError
from engine.ingest.collect import collect
from engine.ingest.collect.explorer import api_key
from engine.ingest.collect.feeds import oldest_first
from engine.store import Workspace
from tests.collect.servers import Answer, Explorer, address, not_ok

ALICE, BOB, CAROL = (address(number) for number in (1, 2, 3))
KEY = "SECRETKEY123"


def fetch(path, server, **options):
    return collect(path / "ws", "ethereum", [ALICE], endpoint=server.url, **options)


@given(blocks=st.lists(st.integers(0, 6), max_size=40).map(sorted), cap=st.integers(1, 9))
def test_paging_gives_every_row_once_and_never_splits_a_block(blocks, cap):
    rows = [{"block": block, "number": number} for number, block in enumerate(blocks)]

    def page(start, number, size):
        size = min(size or 1000, cap)
        return [row for row in rows if row["block"] >= start][(number - 1) * size : number * size]

    batches = [batch for batch, _ in oldest_first(page, lambda row: row["block"], 0)]

    assert [row for batch in batches for row in batch] == rows
    assert sum(len({row["block"] for row in batch}) for batch in batches) == len(set(blocks))


@pytest.mark.parametrize("path", ["/v2/api", "/api"])
def test_the_command_collects_all_four_lists(tmp_path, path):
    with Explorer(path=path) as server:
        for action in server.rows:
            server.add(action, BOB, ALICE, block=5)
        server.add("txlist", ALICE, CAROL, block=6, isError="1")
        arguments = ["collect", str(tmp_path), "--chain", "bsc", "0xABC" + ALICE[5:], "--hops", "1"]
        result = CliRunner().invoke(app, [*arguments, "--endpoint", server.url])

    assert "4 new transfers from 2 accounts; complete histories: 2." in result.output
    history = Workspace.open(tmp_path).ledger().history([ALICE])
    assert sorted(history.amount) == [0.1, 1, 1, 2.5]
    assert "BNB" in set(history.asset)
    assert server.requests[-1].query["chainid"] == "56"


def test_identical_token_rows_survive_capped_pages_and_later_calls(tmp_path):
    with Explorer(page_cap=4) as server:
        for block in [1, 2] + [3] * 11 + [4] * 3:
            server.add("tokentx", ALICE, BOB, block, hash=f"0x{block:064x}")
        assert fetch(tmp_path, server, hops=1).added == 16

        server.add("tokentx", ALICE, BOB, 5)
        server.requests.clear()
        assert fetch(tmp_path, server).added == 1
    assert min(int(r.query["startblock"]) for r in server.requests if r.query["action"] == "tokentx") == 4


@pytest.mark.parametrize("fault", [not_ok("Max calls per sec rate limit reached (3/sec)"), not_ok(None)])
def test_errors_sent_as_http_200_are_not_taken_for_the_end(tmp_path, fault):
    turns = count()
    with Explorer(page_cap=3) as server:
        for block in range(10):
            server.add("txlist", ALICE, BOB, block)
        server.meddle = lambda request, answer: fault if next(turns) % 2 else None
        result = fetch(tmp_path, server)

    assert (result.added, result.incomplete) == (10, {})


def test_no_second_holds_more_than_three_requests(tmp_path, clock):
    times = []
    with Explorer(page_cap=2) as server:
        for block in range(10):
            server.add("txlist", ALICE, BOB, block)
        server.meddle = lambda request, answer: times.append(clock.now)
        fetch(tmp_path, server)

    assert min(later - earlier for earlier, later in zip(times, times[3:], strict=False)) > 1


def test_the_key_reaches_the_service_and_no_log_or_workspace(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("ETHERSCAN_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    with Explorer(key=KEY) as server:
        server.add("txlist", ALICE, BOB, 1)
        echo = not_ok(f"Unknown action for {KEY}")
        server.meddle = lambda request, answer: echo if request.query["action"] == "tokentx" else None
        result = fetch(tmp_path, server)

    assert result.added == 1
    assert "Unknown action" in result.incomplete[ALICE]
    assert KEY not in caplog.text + str(result)
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_wrong_key_is_explained_at_once_and_not_repeated(tmp_path, monkeypatch, clock):
    monkeypatch.setenv("ETHERSCAN_API_KEY", KEY)
    with (
        Explorer(key="another") as server,
        pytest.raises(LedgerhoundError, match="ETHERSCAN_API_KEY") as error,
    ):
        fetch(tmp_path, server)

    assert KEY not in str(error.value)
    assert not clock.pauses
    assert not (tmp_path / "ws").exists()


def test_a_key_is_kept_from_other_hosts(monkeypatch):
    monkeypatch.setenv("ETHERSCAN_API_KEY", KEY)

    assert api_key(httpx.URL("https://api.etherscan.io/v2/api")) == KEY
    assert not api_key(httpx.URL("https://eth.blockscout.com/api"))
    assert not api_key(httpx.URL("https://notetherscan.io/api"))


def test_a_redirect_is_not_followed(tmp_path):
    with Explorer() as server, Explorer() as elsewhere:
        server.meddle = lambda request, answer: Answer("", 302, {"Location": elsewhere.url})
        with pytest.raises(LedgerhoundError, match="302"):
            fetch(tmp_path, server)

    assert not elsewhere.requests
