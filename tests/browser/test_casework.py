"""An analyst's day: triage, the account page and its graph, a case kept by two people, and the exports."""

import csv
import re

import pytest
from playwright.sync_api import expect

from engine.investigate import QueueFilter, leads, red_flags, review_queue, standing, victims
from engine.store import Casebook
from tests.browser.actions import open_from_menu, press, see, settle
from tests.browser.tables import click_cell, tick_row
from tests.builders import make_workspace, transfer

MARKUP = "</script><img src=x onerror='window.ran=1'> ![x](x.png) **bold**"
FORMULA = "=1+1"
SUSPECT, MULE = "<b>suspect</b>", "mule"
ACCOUNT_COLUMN_X = 135

# A canvas has no elements to find, so the graph is asked where its nodes are.
NODES_ON_SCREEN = """(root) => {
    const { network, nodes } = root.getRootNode().graph;
    const corner = root.getBoundingClientRect();
    return Object.fromEntries(nodes.get().filter((node) => node.colour).map((node) => {
        const layout = network.getPosition(node.id);
        const { x, y } = network.canvasToDOM(layout);
        return [node.account, { layout, screen: [corner.x + x, corner.y + y] }];
    }));
}"""


@pytest.fixture(scope="module")
def book(server):
    rows = [
        transfer("payer", SUSPECT, 500, memo=MARKUP, asset=MARKUP, asset_contract="token"),
        transfer(SUSPECT, MULE, 400, minute=5, memo=FORMULA, asset=MARKUP, asset_contract="token"),
        transfer(MULE, "beyond", 300, minute=9, asset=MARKUP, asset_contract="token"),
    ]
    return Casebook(make_workspace(server.workspace, rows))


def nodes(page, count):
    expect(page.get_by_role("img", name=f"Graph of {count} accounts")).to_be_visible()
    settle(page)
    return page.locator(".graph").evaluate(NODES_ON_SCREEN)


def download(page, name):
    with page.expect_download() as pending:
        press(page, name)
    return pending.value.path()


def downloaded_rows(page, name):
    with download(page, name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_no_markup_ran(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("img[src^='x'], b").count() == 0


def test_triage(page, server):
    queue = review_queue(server.workspace).accounts(limit=5)
    book = Casebook(server.workspace)
    page.goto("/")
    tick_row(page, 0)
    expect(page.get_by_placeholder(f"Reason for {queue[0]}")).to_be_visible()
    tick_row(page, 2)
    expect(page.get_by_placeholder("Reason for 2 accounts")).to_be_visible()

    # A colleague's verdict moves the rows, and must not move the ticks to other accounts.
    Casebook(server.workspace, "colleague").give_verdict([queue[1]], "watch")
    page.get_by_placeholder("Reason for 2 accounts").fill("Known traders")
    press(page, "Cleared")
    see(page, "Marked 2 accounts as cleared.")
    verdicts = book.verdicts()
    assert verdicts.verdict.to_dict() == {queue[0]: "cleared", queue[1]: "watch", queue[2]: "cleared"}
    assert verdicts.reason[queue[0]] == "Known traders"
    assert [row["account"] for row in downloaded_rows(page, "Export CSV")[:2]] == queue[3:]

    page.get_by_role("combobox", name="Status").click()
    page.get_by_role("option", name="Cleared").click()
    see(page, "1 to 2 of 2 accounts")
    page.reload()
    see(page, "1 to 2 of 2 accounts")
    click_cell(page, 0, ACCOUNT_COLUMN_X)
    see(page, "Known traders")
    press(page, "Undo")
    see(page, "Undid cleared")
    assert review_queue(server.workspace, QueueFilter("cleared")).accounts() == [queue[2]]
    press(page, "Next")
    expect(page).to_have_url(re.compile(f"account={queue[2]}"))


def test_from_a_tip_to_red_flags_victims_and_leads(page, server):
    workspace, state = server.workspace, standing(server.workspace)
    scam, finding = next(
        (name, finding)
        for name in state.ledger.names(state.known_fraud).drop_null().to_pylist()
        for finding in red_flags(workspace, name).found
        if not finding.benign and len(victims(workspace, name))
    )
    tx_hash = state.ledger.history([scam]).tx_hash[0]
    page.goto(f"/search?q={scam}, {tx_hash}, nobody.at.all")
    see(page, "in 1 transaction")
    see(page, "1 not in this workspace")
    click_cell(page, 0, ACCOUNT_COLUMN_X - 60)
    see(page, "Score over time")
    press(page, re.compile(r"\d\+? transfers?$"))
    expect(page.get_by_role("dialog").get_by_test_id("stDataFrame")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    flag = page.get_by_test_id("stHorizontalBlock").filter(has_text=f"{finding.title}.").last
    flag.get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text(finding.title)
    settle(page)
    expect(page.get_by_role("dialog").get_by_test_id("stDataFrame")).to_be_visible()
    page.keyboard.press("Escape")
    for tab, shown in {"Victims": "probable victim", "Assets": "Net is a balance only"}.items():
        page.get_by_role("tab", name=tab).click()
        see(page, shown)

    open_from_menu(page, "Leads")
    click_cell(page, 0, ACCOUNT_COLUMN_X - 60)
    expect(page).to_have_url(re.compile(f"account={leads(workspace).account[0]}"))


def test_from_a_search_through_the_graph_to_a_report(page, new_page, server, book, tmp_path):
    page.goto("/search")
    page.get_by_role("textbox", name="Search").fill(SUSPECT)
    page.keyboard.press("Enter")
    page.get_by_role("tab", name="Graph").click()

    before = nodes(page, 3)
    assert before["payer"]["layout"]["x"] < before[SUSPECT]["layout"]["x"] < before[MULE]["layout"]["x"]
    page.mouse.click(*before[MULE]["screen"])
    press(page, "Expand")
    after = nodes(page, 4)
    assert all(after[account]["layout"] == node["layout"] for account, node in before.items())
    page.reload()
    assert nodes(page, 4)["beyond"]["layout"] == after["beyond"]["layout"]

    press(page, "Save to case")
    page.get_by_role("textbox", name="Title of the new case").fill(MARKUP)
    press(page, "Confirm")
    see(page, "Saved the graph to case 1.")
    press(page, "Add to case")
    press(page, "Confirm")
    see(page, "to case 1.")
    page.get_by_role("tab", name="Transfers").click()
    see(page, "2 transfers.")
    assert [row["memo"] for row in downloaded_rows(page, "CSV")] == [MARKUP, f"'{FORMULA}"]
    tick_row(page, 1)
    press(page, "Pin to case")
    press(page, "Confirm")
    see(page, "Pinned 1 transfer to case 1.")
    assert_no_markup_ran(page)

    page.get_by_role("link", name="Case 1").click()
    page.get_by_role("tab", name="Notes").click()
    page.get_by_role("textbox", name="New note").fill(MARKUP)
    colleague = new_page(server.url)
    colleague.goto("/cases?case=1&part=Notes")
    colleague.get_by_role("textbox", name="New note").fill("Asked the exchange")
    press(colleague, "Add note")
    see(colleague, "Added the note.")
    colleague.close()
    press(page, "Add note")
    see(page, "Asked the exchange")
    assert book.case(1).notes.text.tolist() == ["Asked the exchange", MARKUP]

    server.restart()
    page.reload()
    see(page, "Asked the exchange")
    assert_no_markup_ran(page)
    press(page, "Report")
    report = download(page, "With notes and record").replace(tmp_path / "report.html")
    page.keyboard.press("Escape")
    open_from_menu(page, "Cases")
    press(page, "Export CSV")
    (shared,) = downloaded_rows(page, "To share")
    assert shared["account"] == SUSPECT and "verdict_reason" not in shared

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(report.as_uri())
    expect(page.locator(".graph canvas")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("cell", name=MARKUP).first).to_be_visible()
    assert_no_markup_ran(page)
    assert requested == [report.as_uri()]


def test_a_date_stays_on_one_line_and_text_is_copied_as_it_was_written(page, book):
    title = "Mail from a@b.example on 2024-03-01"
    page.context.grant_permissions(["clipboard-read"])
    page.goto(f"/cases?case={book.open_case(title)}")
    heading = page.get_by_role("heading", name="Mail from")

    expect(heading.get_by_text("2024-03-01", exact=True)).to_have_css("white-space", "nowrap")
    heading.select_text()
    page.keyboard.press("ControlOrMeta+C")

    assert page.evaluate("navigator.clipboard.readText()").strip() == title
