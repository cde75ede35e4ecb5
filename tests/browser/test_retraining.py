"""Verdicts, a training run that five analysts work through, and what the run changed."""

import psutil
from playwright.sync_api import expect

from engine.investigate import review_queue
from engine.jobs import active_jobs
from engine.store import Casebook
from tests.browser.actions import open_from_menu, press, see

TRAINING_PATIENCE_MS = 180_000


def test_five_browsers_work_through_a_training_run_and_the_runs_are_compared(page, new_page, server):
    workspace = server.workspace
    cleared, *others = review_queue(workspace).accounts(limit=6)
    Casebook(workspace).give_verdict([cleared], "cleared")
    page.goto("/data?section=Train")
    expect(page.get_by_text("Keep the last training's settings")).to_be_visible()
    press(page, "Start training")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    while active_jobs(workspace)[0].done < 0.1:
        page.wait_for_timeout(100)

    # Held in mid-run, with its lock and its draft, so that it cannot finish before the analysts do.
    training = psutil.Process(active_jobs(workspace)[0].pid)
    training.suspend()
    try:
        analysts = [new_page(server.url) for _ in others]
        for analyst, account in zip(analysts, others, strict=True):
            analyst.goto(f"/account?account={account}&tab=Record", wait_until="commit")
        for analyst in analysts:
            press(analyst, "Watch")
        for analyst in analysts:
            see(analyst, "Marked as watch")
            analyst.close()
    finally:
        training.resume()

    expect(page.get_by_text("Training: done")).to_be_visible(timeout=TRAINING_PATIENCE_MS)
    verdicts = Casebook(workspace).verdicts().verdict.to_dict()
    assert verdicts == {cleared: "cleared"} | dict.fromkeys(others, "watch")
    assert cleared not in review_queue(workspace).accounts()
    open_from_menu(page, "Compare runs")
    relabelled = page.get_by_test_id("stMetric").filter(has_text="Labels added or changed")
    expect(relabelled.get_by_test_id("stMetricValue")).to_have_text("1")
