from html import unescape

import pytest

from engine.investigate import case_report, select_transfers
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
    assert "secret " not in case_report(book.workspace, 1, notes=False)


def test_an_empty_case_in_an_empty_workspace(tmp_path):
    workspace = Workspace.create(tmp_path)
    assert "not been scored" in case_report(workspace, Casebook(workspace).open_case("Empty"))
