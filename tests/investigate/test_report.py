import hashlib
import re
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from typer.testing import CliRunner

from engine.cli.app import app
from engine.errors import LedgerhoundError
from engine.ingest import ingest
from engine.investigate import (
    case_report,
    case_requests,
    case_trace,
    case_victims,
    run_trace,
    save_trace,
    saved_queries,
    select_transfers,
    trace,
)
from engine.store import Casebook, Workspace
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

MARKUP = "</script><i onclick='x'>{{ 6 * 7 }}"


@pytest.fixture
def book(tmp_path):
    rows = [transfer(MARKUP, "thief", memo=MARKUP, asset=MARKUP, amount_text="1.000000000000000001")]
    book = Casebook(make_workspace(tmp_path, rows), "secret analyst")
    case = book.open_case(MARKUP, ["thief", MARKUP, "absent"], assignee="secret assignee")
    book.pin(case, dict.fromkeys(select_transfers(book.workspace, "thief").page().id, "thief"))
    book.add_note(case, f"secret note {MARKUP}")
    book.give_verdict(["thief"], "fraud", "secret reason")
    return book


def test_a_report_names_its_sources_and_keeps_text_as_text(book):
    run = make_run(book.workspace, {"thief": 0.9})

    report = case_report(book.workspace, 1)

    assert "<i onclick" not in report
    assert report.count("</script>") == 1
    for expected in (run.id, run.summary["data_hash"], "1.000000000000000001", f"secret note {MARKUP}"):
        assert expected in unescape(report)


def test_a_report_to_share_holds_nothing_internal(book):
    make_run(book.workspace, {"thief": 0.987})
    book.name_account("thief", "Known thief")
    report = case_report(book.workspace, 1, notes=False)
    assert "Known thief" in report and "Verdict: fraud" in report
    assert not re.findall(r"secret |<script|0\.987|\bscores?\b|\brank|flagged", report, re.IGNORECASE)


def test_no_line_of_a_report_can_end_inside_a_date(book):
    book.update_case(1, title="Theft of 2024-03-01")
    head, body = case_report(book.workspace, 1, notes=False).split("<body>")
    assert "<title>Case 1: Theft of 2024-03-01</title>" in head
    before_dates = re.findall(r"(.{0,8})\d{4}-\d\d-\d\d", body)
    assert len(before_dates) > 3 and set(before_dates) == {'"tight">'}


def test_an_empty_case_in_an_empty_workspace(tmp_path):
    workspace = Workspace.create(tmp_path)
    assert "not been scored" in case_report(workspace, Casebook(workspace).open_case("Empty"))


@pytest.fixture
def theft(tmp_path):
    rows = [
        ("employer", "ann", 50),
        ("ann", "thief", 30),
        ("bob", "thief", 10),
        ("thief", "mule", 40),
        ("mule", "hot", 24),
        ("mule", "shop", 16),
    ]
    rows = [transfer(*row, n, asset="ETH", tx_hash=f"hash{n}") for n, row in enumerate(rows)]
    pd.DataFrame(rows).to_csv(tmp_path / "transfers.csv", index=False)
    (tmp_path / "names.csv").write_text("account,tag,category\nhot,Big Exchange,exchange\n")
    ingest(tmp_path / "ws", [tmp_path / "transfers.csv", tmp_path / "names.csv"])
    book = Casebook(tmp_path / "ws", "me")
    book.open_case("Theft")
    return book


def losses(book):
    return case_victims(book.workspace, 1)[["account", "loss", "basis"]].to_numpy().tolist()


def test_a_case_of_accounts_alone_has_a_trace_and_apparent_victims(theft):
    assert case_trace(theft.workspace, 1) is None
    theft.add_to_case(1, ["thief", "mule"])
    assert case_trace(theft.workspace, 1).started.amount.tolist() == [40]
    assert losses(theft) == [["ann", 30, "apparent"], ["bob", 10, "apparent"]]


def test_a_reported_transfer_makes_its_sender_the_victim_and_not_those_who_paid_them(theft):
    reported = theft.workspace.ledger().transaction("hash1").id
    save_trace(theft, 1, trace(theft.workspace, "ann", transfers=reported))
    assert losses(theft) == [["ann", 30, "start of the trace"]]


def test_a_trace_that_was_summed_for_the_page_is_saved_with_its_single_transfers(theft):
    whole = trace(theft.workspace, "thief")
    save_trace(theft, 1, run_trace(theft.workspace, replace(whole.query, summed=True)))
    (saved,) = saved_queries(theft.workspace, 1).values()
    assert run_trace(theft.workspace, saved).rows().equals(whole.rows())
    assert theft.cases_with_trace(whole.query.to_json()) == [1]


def test_a_report_says_when_its_trace_leaves_out_accounts_of_the_case(theft):
    theft.add_to_case(1, ["thief", "mule", "hot", "absent"])
    assert "leaves out" not in case_report(theft.workspace, 1, notes=False)
    save_trace(theft, 1, trace(theft.workspace, "mule"))
    assert "leaves out the money of 1 other account in" in case_report(theft.workspace, 1, notes=False)


def test_a_victim_who_paid_straight_into_an_exchange_has_a_loss(theft):
    reported = theft.workspace.ledger().transaction("hash4").id
    save_trace(theft, 1, trace(theft.workspace, "mule", transfers=reported))
    assert losses(theft) == [["mule", 24, "start of the trace"]]
    assert "mule lost 24 ETH to hot" in case_report(theft.workspace, 1, notes=False)


@pytest.mark.parametrize(("account", "verdict"), [("thief", "fraud"), ("mule", "watch")])
def test_a_mule_whose_transfer_is_traced_is_no_victim(theft, account, verdict):
    theft.give_verdict(account, verdict)
    chosen = theft.workspace.ledger().transaction("hash5").id
    save_trace(theft, 1, trace(theft.workspace, "mule", transfers=chosen))
    assert "mule" not in case_victims(theft.workspace, 1).account.tolist()


def test_a_reported_withdrawal_is_not_called_the_exchanges_loss(theft):
    theft.name_account("ann", "Harbour", "exchange")
    reported = theft.workspace.ledger().transaction("hash1").id
    save_trace(theft, 1, trace(theft.workspace, "ann", transfers=reported))
    assert losses(theft) == [["ann", 30, "through an exchange"]]


def test_a_request_keeps_its_state_when_its_service_gets_a_name(theft):
    save_trace(theft, 1, trace(theft.workspace, "thief"))
    theft.give_verdict("shop", "service")
    theft.mark_request(1, "shop", "sent")
    theft.name_account("shop", "Harbour", "exchange")
    assert case_requests(theft.workspace, 1).state.to_dict() == {"Big Exchange": "drafted", "Harbour": "sent"}
    theft.mark_request(1, "Harbour", "answered")
    assert case_requests(theft.workspace, 1).state.tolist() == ["drafted", "answered"]


def test_a_trace_that_is_run_again_goes_into_the_same_case(theft, tmp_path):
    arguments = ["trace", str(theft.workspace.root), "thief", str(tmp_path / "out.csv"), "--save-to", "Other"]
    assert [CliRunner().invoke(app, arguments).exit_code for _ in range(2)] == [0, 0]
    assert sorted(theft.cases().title) == ["Other", "Theft"]


def test_a_saved_trace_follows_its_transfer_to_a_new_id_and_says_when_it_is_gone(theft):
    (first,), (second,) = (
        theft.workspace.ledger().transaction(name).id.tolist() for name in ("hash1", "hash2")
    )
    save_trace(theft, 1, trace(theft.workspace, "thief", transfers=[first, 5]))
    assert "no longer holds 1 chosen transfer" in case_trace(theft.workspace, 1).summary()[1]
    theft.move_pins({5: second})
    assert case_trace(theft.workspace, 1).started.amount.tolist() == [40]


def test_an_onlookers_small_payment_to_a_great_theft_is_no_loss(tmp_path):
    rows = [transfer("robbed", "thief", 1e7), *(transfer(name, "thief", 5, 1) for name in "abcdefgh")]
    book = Casebook(make_workspace(tmp_path, rows))
    book.open_case("Theft", ["thief"])
    assert losses(book) == [["robbed", 1e7, "apparent"]]
    assert "Left out: 8 payers" in case_report(book.workspace, 1, notes=False)


def test_saved_victims_and_overlapping_traces_count_once(theft):
    theft.save_victims(1, ["ann"], "thief")
    assert losses(theft) == [["ann", 30, "recorded"]]
    assert case_requests(theft.workspace, 1).request.item().traced == "18 ETH"
    for account in ("thief", "mule"):
        save_trace(theft, 1, trace(theft.workspace, account))
    assert case_trace(theft.workspace, 1).started.amount.tolist() == [40]
    theft.remove_victims(1, ["ann"])
    theft.remove_trace(1, theft.saved_traces(1)["query"][1])
    assert (len(theft.saved_victims(1)), len(theft.saved_traces(1))) == (0, 1)


def test_a_request_is_drafted_then_sent_and_stays_when_the_trace_goes(theft):
    save_trace(theft, 1, trace(theft.workspace, "thief"))
    assert case_requests(theft.workspace, 1).state.to_dict() == {"Big Exchange": "drafted"}
    for _ in range(2):
        theft.mark_request(1, "Big Exchange", "sent")
    assert theft.record(case=1).action.tolist().count("marked a request as sent") == 1
    with pytest.raises(LedgerhoundError, match="drafted, sent, answered"):
        theft.mark_request(1, "Big Exchange", "lost")
    theft.name_account("hot", "A person after all", "person")
    assert case_requests(theft.workspace, 1)[["state", "request"]].to_numpy().tolist() == [["sent", None]]
    assert "no longer seen to reach it" in case_report(theft.workspace, 1)


def test_the_command_writes_a_report_that_its_reader_can_act_on(theft, tmp_path):
    save_trace(theft, 1, trace(theft.workspace, "thief"))
    theft.pin(1, dict.fromkeys(theft.workspace.ledger().transaction("hash4").id, "mule"))
    out = tmp_path / "report.html"
    arguments = ["report", str(theft.workspace.root)]
    assert CliRunner().invoke(app, [*arguments, "1", str(out), "--share"]).exit_code == 0
    first_page, rest = out.read_text().split("</section>", 1)
    for expected in ("2 accounts lost 40 ETH to thief on", "2024-01-01", "Big Exchange", "24 ETH", "drafted"):
        assert expected in first_page
    assert [rest.count(f"hash{number}") for number in range(6)] == [0, 1, 1, 1, 1, 1]
    assert "<svg" in rest and "names.csv" in rest and str(tmp_path) not in rest
    assert hashlib.sha256((tmp_path / "transfers.csv").read_bytes()).hexdigest() in rest
    assert "no case 7" in str(CliRunner().invoke(app, [*arguments, "7", str(out)]).exception)
    refused = CliRunner().invoke(app, [*arguments, "Theft", str(theft.path)])
    assert "inside the workspace" in str(refused.exception)
