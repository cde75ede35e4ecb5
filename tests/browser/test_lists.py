"""A list stays where it was, and nothing crosses from one workspace to another."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from engine.store import Casebook
from tests.browser.actions import choose, draw_lasso, press, see, settle
from tests.browser.tables import cell, click_cell, click_header, tick_row
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

NAMES = [f"a{number:02}" for number in range(40)]
ACCOUNT_X, AMOUNT_X, RANK_WIDTH = 70, 475, 48


@pytest.fixture
def workspace(server, tmp_path):
    """The later an account's name, the lower its score and the more it was paid."""
    rows = [transfer("payer", name, 1.43 * 1.2**number, number * 720) for number, name in enumerate(NAMES)]
    workspace = make_workspace(server.home / tmp_path.name, rows)
    make_run(workspace, {name: 0.99 - number / 100 for number, name in enumerate(NAMES)})
    return workspace


def go_to(page, workspace, address):
    page.goto(f"{address}&workspace={workspace.root.name}")
    settle(page)


def is_on(page, account):
    expect(page.get_by_placeholder(f"Reason for {account}")).to_be_visible()
    settle(page)


def test_back_returns_to_the_queues_filters_and_page(page, workspace):
    go_to(page, workspace, "/?")
    choose(page, "Status", "Flagged")
    press(page, "Next page")
    see(page, "26 to 40 of 40 accounts")
    click_cell(page, 0, RANK_WIDTH + ACCOUNT_X)
    is_on(page, "a25")

    press(page, "Fraud")
    see(page, "Marked a25 as fraud.")
    press(page, "Next")
    is_on(page, "a26")
    page.locator(".st-key-account_previous button:visible").click()
    is_on(page, "a25")

    page.go_back(), is_on(page, "a26")
    page.go_back(), is_on(page, "a25")
    page.go_back()
    see(page, "26 to 39 of 39 accounts")
    assert "status=Flagged" in page.url


def test_back_and_next_keep_to_a_pasted_tip(page, workspace):
    go_to(page, workspace, "/search?")
    page.get_by_role("textbox", name="Search").fill("See a30, then a07")
    page.keyboard.press("Enter")
    see(page, "2 accounts")
    click_cell(page, 0, ACCOUNT_X)
    is_on(page, "a30")
    page.go_back()
    expect(page.get_by_role("textbox", name="Search")).to_have_value("See a30, then a07")

    page.go_forward()
    page.reload()
    press(page, "Next")
    is_on(page, "a07")
    expect(page.get_by_role("button", name="Next")).to_be_disabled()


def test_back_and_next_keep_to_a_lasso(page):
    page.goto("/models")
    page.get_by_role("tab", name="Anomaly scores").click()
    expect(page.locator(".js-plotly-plot .legend")).to_contain_text("Known fraud")
    settle(page)
    page.locator(".nsewdrag").scroll_into_view_if_needed()
    draw_lasso(page)
    heading = page.get_by_role("heading", name=re.compile(r"\d+ accounts selected"))
    selected = heading.inner_text()
    click_cell(page, 0, ACCOUNT_X)
    see(page, f"1 of {selected.split()[0]}")

    page.go_back()
    expect(heading).to_have_text(selected)
    settle(page)
    expect(heading).to_have_text(selected)


def test_undo_outlasts_the_list(page, workspace):
    go_to(page, workspace, "/?name=a07")
    tick_row(page, 0)
    press(page, "Cleared")
    see(page, "No account matches")
    press(page, "Undo")
    press(page, "Undo cleared for a07")
    see(page, "1 to 1 of 1 account")


def test_amounts_sort_by_value_over_the_whole_list_and_ticks_follow(page, workspace):
    go_to(page, workspace, f"/search?q={' '.join(NAMES)}")
    tick_row(page, 20)
    is_on(page, "a20")
    click_header(page, AMOUNT_X)
    expect(cell(page, 0, 1)).to_contain_text("a39")
    is_on(page, "a20")
    click_header(page, AMOUNT_X)
    expect(cell(page, 0, 1)).to_contain_text("a00")
    expect(cell(page, 1, 1)).to_contain_text("a01")


def test_a_range_of_one_day_keeps_its_end_after_a_reload(page, workspace):
    go_to(page, workspace, "/account?account=payer&tab=Transfers")
    page.get_by_test_id("stDateInput").get_by_role("spinbutton").first.click()
    for _ in range(2):
        page.get_by_role("button", name=re.compile("January 3, 2024")).first.click()
        page.wait_for_timeout(300)
    see(page, "2 transfers.")
    page.reload()
    see(page, "2 transfers.")
    assert page.url.count("days=2024-01-03") == 2


def test_nothing_follows_to_another_workspace(page, workspace):
    twin = shutil.copytree(workspace.root, workspace.root.with_name("twin"))

    def begin_a_verdict():
        tick_row(page, 0)
        page.get_by_placeholder("Reason for a00").fill("Meant for the other")
        page.keyboard.press("Enter")
        settle(page)

    def nothing_followed(name):
        expect(page).to_have_url(re.compile(f"workspace={name}"))
        expect(page.get_by_placeholder("Tick rows to decide on them")).to_have_value("")
        settle(page)

    go_to(page, workspace, "/?")
    begin_a_verdict()
    page.get_by_role("combobox", name="Workspace").fill("twin")
    page.get_by_role("option", name="twin").click()
    nothing_followed("twin")
    begin_a_verdict()
    page.go_back()
    nothing_followed(workspace.root.name)

    tick_row(page, 1)
    press(page, "Watch")
    see(page, "Marked a01 as watch.")
    assert Casebook(workspace).verdicts().reason.to_dict() == {"a01": ""}
    assert Casebook(twin).verdicts().empty

    page.get_by_role("link", name="Cases").click()
    see(page, "No cases yet")
    page.get_by_test_id("stLogoLink").click()
    see(page, "1 verdict given")
    assert f"workspace={workspace.root.name}" in page.url


def test_nothing_follows_when_a_busy_browser_meets_two_runs_at_once(page, workspace):
    shutil.copytree(workspace.root, workspace.root.with_name("other"))
    go_to(page, workspace, "/?")
    tick_row(page, 0)
    page.get_by_placeholder("Reason for a00").fill("Meant for the other")
    page.keyboard.press("Enter")
    settle(page)

    with page.expect_event("load"):
        page.evaluate("""async () => {
            history.replaceState(null, "", "/?workspace=other");
            for (let run = 0; run < 2; run++) {
                dispatchEvent(new PopStateEvent("popstate"));
                await null;
                for (const until = Date.now() + 800; Date.now() < until; );
            }
        }""")
    expect(page).to_have_url(re.compile("workspace=other"))
    expect(page.get_by_placeholder("Tick rows to decide on them")).to_have_value("")


def test_selected_transfers_are_traced_from_their_sender(page, server):
    workspace = make_workspace(server.home / "paid", [transfer("zed", "abe", 5, tx_hash="f" * 64)])
    go_to(page, workspace, f"/search?q={'f' * 64}")
    tick_row(page, 0)
    press(page, "Trace selected")
    expect(page).to_have_url(re.compile(r"/trace.*account=zed"))
