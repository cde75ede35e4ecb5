"""Where fetched pages wait until they are published, so that an interrupted collection loses nothing.

A page counts once the journal names it. Bookmarks are published in the same change as the transfers, so
throwing this folder away is always safe: its pages are fetched again.
"""

import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from engine.errors import LedgerhoundError
from engine.ingest.collect.feeds import Bookmark, Page
from engine.ingest.options import Options
from engine.ingest.pipeline import ingest
from engine.progress import Progress
from engine.store import Workspace, flush

INTERRUPTED = "Its collection was interrupted."


class Staging:
    def __init__(self, workspace: Workspace, chain: str) -> None:
        self._workspace = workspace
        self._chain = chain
        self._folder = workspace.root / ".collecting" / chain
        self._journal = self._folder / "journal.jsonl"
        self._pages: list[Path] = []
        self._notes: dict[str, str] = {}
        self.counterparties: dict[str, Counter[str]] = defaultdict(Counter)
        coverage = workspace.ledger().table("coverage").to_pylist()
        self._bookmarks = {row["account"]: json.loads(row.get("bookmarks") or "{}") for row in coverage}
        self._folder.mkdir(parents=True, exist_ok=True)
        self._resume()

    def bookmark(self, account: str, feed: str) -> tuple[Bookmark, int]:
        """Where a feed stopped, and how many rows it has given since it was last read to its end."""
        place, taken = self._bookmarks.get(account, {}).get(f"{self._chain} {feed}", ({}, 0))
        return place, taken

    def keep(self, account: str, feed: str, page: Page, taken: int) -> None:
        entry: dict[str, Any] = {"account": account, "feed": feed, "bookmark": (page.bookmark, taken)}
        if page.rows:
            path = self._folder / f"{account} {feed} {len(self._pages) + 1}.json".replace(":", "")
            path.write_text(json.dumps(page.reply))
            flush(path)
            entry |= {"page": path.name, "parties": Counter(page.parties)}
        self._write(entry)

    def finish(self, account: str, note: str) -> None:
        """An empty note says that the history is complete."""
        self._write({"account": account, "note": note})

    def publish(self, progress: Progress) -> int:
        """Add the pages to the workspace, and return how many transfers were new."""
        coverage = [
            {
                "account": account,
                "complete": not note,
                "note": note or None,
                "bookmarks": json.dumps(self._bookmarks.get(account, {}), sort_keys=True),
            }
            for account, note in self._notes.items()
        ]
        options = Options(chain=self._chain)
        try:
            report = ingest(
                self._workspace, self._pages, options=options, coverage=coverage, progress=progress
            )
        except LedgerhoundError as error:
            # A page that is refused would block every later collection. A busy workspace is no such fault.
            if str(self._folder) in str(error):
                self._discard()
            raise
        self._discard()
        return report.added

    def _resume(self) -> None:
        self._journal.touch()
        with self._journal.open("rb+") as journal:
            whole = 0
            for line in journal:
                try:
                    entry = json.loads(line[: line.index(b"\n")])
                except ValueError:
                    break
                self._apply(entry)
                whole += len(line)
            journal.truncate(whole)

    def _write(self, entry: dict[str, Any]) -> None:
        with self._journal.open("a") as journal:
            journal.write(json.dumps(entry) + "\n")
        self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        account = entry["account"]
        self._notes[account] = entry.get("note", INTERRUPTED)
        if "feed" in entry:
            self._bookmarks.setdefault(account, {})[f"{self._chain} {entry['feed']}"] = entry["bookmark"]
        if "page" in entry:
            self._pages.append(self._folder / Path(entry["page"]).name)
            self.counterparties[account].update(entry["parties"])

    def _discard(self) -> None:
        self._journal.unlink()
        shutil.rmtree(self._folder)
        if not any(self._folder.parent.iterdir()):
            self._folder.parent.rmdir()
