"""Steps that browser tests share."""

from playwright.sync_api import expect


def settle(page):
    """Wait until the page's script has run, and check that it showed no traceback."""
    expect(page.get_by_test_id("stSidebarUserContent").get_by_role("link").first).to_be_visible()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    assert not page.get_by_test_id("stException").all_inner_texts()


def open_from_menu(page, title):
    page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
    expect(page).to_have_title(f"{title} · Ledgerhound")
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    settle(page)
