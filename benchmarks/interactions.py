"""How long browsing takes: `python -m benchmarks.interactions WORKSPACE [--browser]`.

The accounts are the queue's first, some drawn at random, the three largest hubs and the one nearest to a
million transfers. Each interaction goes through all of them in turn, so none finds a history that another has
just read. Nothing in the workspace is changed.
"""

import gc
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import typer

from benchmarks.watch_speed import linked_copy
from engine import investigate
from engine.memory import reuse_freed_memory
from engine.ranking import explain
from engine.store import Workspace

PAGE_ROWS = 25
HUBS = 3
MILLION = 1_000_000
PATIENCE_MS = 60_000

Interactions = dict[str, Callable[[str], object]]

# Follows a link as the Back button does, without loading the app again, and waits for the script to end.
_NAVIGATE = """(url) => new Promise((done) => {
    const app = document.querySelector("[data-testid=stApp]");
    const watcher = new MutationObserver(() => {
        if (app.dataset.testScriptState !== "notRunning") return;
        watcher.disconnect();
        requestAnimationFrame(() => setTimeout(done));
    });
    watcher.observe(app, { attributeFilter: ["data-test-script-state"] });
    setTimeout(done, 60000);
    history.pushState({}, "", url);
    dispatchEvent(new PopStateEvent("popstate"));
})"""


def sample(workspace: Workspace, each: int, seed: int) -> dict[str, str]:
    """Account to kind. The first is for warming up."""
    accounts = workspace.ledger().accounts
    transfers = accounts["sent"].to_numpy() + accounts["received"].to_numpy()
    largest = np.argsort(-transfers, kind="stable")[:HUBS]
    hubs = dict.fromkeys(largest, "largest hubs") | {abs(transfers - MILLION).argmin(): "nearest a million"}
    drawn = np.random.default_rng(seed).integers(len(accounts), size=each)
    kinds = dict.fromkeys(investigate.review_queue(workspace).accounts(limit=each + 1), "top")
    kinds |= dict.fromkeys(accounts["account"].take(drawn).to_pylist(), "random")
    print("Hubs:", ", ".join(f"{transfers[row]:,}" for row in hubs), "transfers")
    return kinds | {accounts["account"][row].as_py(): kind for row, kind in hubs.items()}


def in_the_engine(workspace: Workspace, accounts: list[str]) -> Interactions:
    """The calls that each page makes."""

    def queue(account: str) -> None:
        number = accounts.index(account)
        investigate.queue_counts(workspace)
        only = investigate.QueueFilter(min_score=number % 2 * number * 1e-6)  # half turn a page, half filter
        shown = investigate.review_queue(workspace, only).accounts(number * PAGE_ROWS, PAGE_ROWS)
        investigate.summarise(workspace, shown)

    def search(account: str) -> None:
        investigate.summarise(workspace, investigate.search(workspace, _prefix(account)).accounts)

    def header(account: str) -> None:
        investigate.standing(workspace).describe([account])
        investigate.summarise(workspace, [account], sum_hubs=True)
        investigate.services(workspace, [account])
        investigate.review_queue(workspace).position(account)

    def account_page(account: str) -> None:
        header(account)
        explain(workspace, account)
        investigate.red_flags(workspace, account)
        investigate.activity(workspace, account)
        investigate.coverage(workspace, account)
        investigate.score_history(workspace, account)
        investigate.score_by_period(workspace, account)

    def ego_graph(account: str) -> None:
        header(account)
        investigate.assets_moved(workspace, account)
        view = investigate.GraphView((account,))
        investigate.time_slices(workspace, view)
        investigate.draw_graph(investigate.ego_graph(workspace, view))

    def trace_hop(account: str) -> None:
        start = investigate.Start((account,))
        investigate.starting_assets(workspace, start)
        query = investigate.TraceQuery((start,), hops=1).for_browsing(workspace.ledger())
        found = investigate.run_trace(workspace, query)
        if not found.empty:
            found.summary()
            investigate.flow_svg(investigate.fold_trace(found))

    return {
        "queue": queue,
        "search": search,
        "account page": account_page,
        "ego graph": ego_graph,
        "trace hop": trace_hop,
    }


@contextmanager
def in_chromium(workspace: Workspace, accounts: list[str]) -> Iterator[Interactions]:
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "engine.cli", "dashboard", str(workspace.root), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as driver:
        try:
            assert server.stdout
            address = next(word for word in server.stdout.readline().split() if "://" in word)
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.goto(f"{address}/cases")
            page.get_by_role("button", name="New case").wait_for()

            def visit(path: str, shown: str, **parameters: object) -> None:
                page.evaluate(_NAVIGATE, f"/{path}?{urlencode(parameters)}")
                page.locator(f"{shown}, [data-testid=stException]").first.wait_for()
                if errors := page.get_by_test_id("stException").all_inner_texts():
                    raise RuntimeError(errors[0])

            yield {
                "queue": lambda account: visit(
                    "", "h1:has-text('Queue')", queue_page=accounts.index(account) + 1
                ),
                "search": lambda account: visit("search", "h3", q=_prefix(account)),
                "account page": lambda account: visit("account", "h3:has-text('Activity')", account=account),
                "ego graph": lambda account: visit("account", ".graph canvas", account=account, tab="Graph"),
                "trace hop": lambda account: visit(
                    "trace", "svg.flow, h3:has-text('nothing here')", account=account, depth="1 hop"
                ),
            }
        finally:
            server.terminate()


def _prefix(account: str) -> str:
    return account[: max(len(account) // 4, 4)]


def measure(interactions: Interactions, kinds: dict[str, str]) -> pd.DataFrame:
    """Milliseconds, with a row for each interaction."""
    rows = []
    for name, interact in interactions.items():
        for number, (account, kind) in enumerate(kinds.items()):
            start = time.perf_counter()
            interact(account)
            rows.append((name, kind if number else "first", 1000 * (time.perf_counter() - start)))
    times = pd.DataFrame(rows, columns=["interaction", "kind", "ms"])
    warm = times[times.kind != "first"].groupby("interaction").ms
    worst = times.pivot_table("ms", "interaction", "kind", "max").add_prefix("worst ")
    table = pd.concat([warm.median().rename("median"), warm.quantile(0.95).rename("p95"), worst], axis=1)
    names = {"worst first": "first", "worst nearest a million": "nearest a million"}
    return table.loc[list(interactions)].rename(columns=names).round().astype(int)


def time_whole_workspace(workspace: Workspace) -> None:
    """What reads all suspects or all transfers, each without what the one before it has remembered."""
    questions: dict[str, Callable[[Workspace], object]] = {
        "Leads": investigate.leads,
        "Groups": investigate.groups,
        "Search for a memo or an NFT": lambda fresh: investigate.search_transfers(fresh, "1099511627776"),
    }
    for name, ask in questions.items():
        with TemporaryDirectory(dir=workspace.root.parent) as scratch:
            fresh = linked_copy(workspace.root, Path(scratch))
            fresh.ledger().load_indexes()
            investigate.queue_counts(fresh)
            start = time.perf_counter()
            ask(fresh)
            print(f"{name}, if it is asked for before the warm-up: {time.perf_counter() - start:.1f} s")


def main(
    workspace: Path,
    browser: Annotated[bool, typer.Option("--browser", help="Also time the pages in Chromium.")] = False,
    each: Annotated[int, typer.Option(min=1, help="How many top accounts, and how many random ones.")] = 30,
    seed: int = 0,
) -> None:
    # As the dashboard does when it starts.
    reuse_freed_memory()
    gc.freeze()
    opened = Workspace.open(workspace)
    kinds, info = sample(opened, each, seed), opened.info()
    print(f"{info['transfers']:,} transfers, {info['accounts']:,} accounts; {len(kinds) - 1} sampled")
    start = time.perf_counter()
    investigate.warm_up(opened)
    print(f"Warmed up in {time.perf_counter() - start:.1f} s, as the dashboard does when it starts")
    print("\nIn the engine, ms", measure(in_the_engine(opened, list(kinds)), kinds).to_string(), sep="\n")
    time_whole_workspace(opened)
    if browser:
        with in_chromium(opened, list(kinds)) as interactions:
            print("\nIn Chromium, ms", measure(interactions, kinds).to_string(), sep="\n")


if __name__ == "__main__":
    typer.run(main)
