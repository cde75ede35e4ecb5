"""WAX transfers from Hyperion's history API, newest first because newer servers restrict the other order."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from engine.ingest.collect.feeds import Bookmark, Feed, Gap, Page, Row, newest_first
from engine.ingest.collect.service import Rate, Refused, Service, Unavailable
from engine.ingest.reading.wax import action_time

DEFAULT_ENDPOINT = "https://wax.eosusa.io"
RATE = Rate(1000, 60)
PAGE_SIZE = 1000
SEARCH_WINDOW = 10_000
PASSES = 3
FIRST_BLOCK = 2
UNSETTLED = "The newest transfers are in blocks that are not final yet. Collect again in a few minutes."


class Reply(NamedTuple):
    rows: list[Row]
    at_least: int  # rows that match, whatever the page
    last_final_block: int  # 0 if the server does not say


class Hyperion:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._shortcoming: str | None = None

    def feeds(self) -> list[Feed]:
        with suppress(Refused, Unavailable):
            self._shortcoming = self._service.get("/v2/health", {}, _shortcoming, tries=2)
        # What a partial server has given must not stop a full one from being asked for the rest.
        name = f"transfers from {self._service.url.host}" if self._shortcoming else "transfers"
        return [Feed(name, self._pages, essential=True)]

    def _pages(self, account: str, bookmark: Bookmark) -> Iterator[Page]:
        yield from newest_first(self._checked_pass, account, bookmark)
        if self._shortcoming:
            raise Gap(self._shortcoming)

    def _checked_pass(self, account: str, bookmark: Bookmark) -> Generator[Page, None, Bookmark]:
        """A search that times out comes back partial and unflagged, so rows are counted against the total."""
        seen: set[int] = set()
        top = bookmark.get("top")
        for _ in range(PASSES):
            expected = 0
            for reply in self._replies(account, bookmark.get("floor"), bookmark.get("cursor")):
                expected = max(expected, reply.at_least)
                fresh = {int(row["global_sequence"]): row for row in reply.rows}
                fresh = {sequence: row for sequence, row in fresh.items() if sequence not in seen}
                seen.update(fresh)
                # A row that a fork could still undo is left for next time: a workspace never forgets one.
                final = [
                    row for row in fresh.values() if not 0 < reply.last_final_block < int(row["block_num"])
                ]
                if len(final) < len(fresh):
                    yield Page(bookmark, note=UNSETTLED)
                if final:
                    top = max(top or "", action_time(final[0]))
                    yield _page(account, final, bookmark | {"top": top, "cursor": action_time(final[-1])})
            if len(seen) >= expected:
                return {"floor": top} if top else bookmark
            yield Page(bookmark)
        raise Gap(f"the server counts {expected:,} rows and lists {len(seen):,}")

    def _replies(self, account: str, floor: str | None, cursor: str | None) -> Iterator[Reply]:
        """Every page between two times, both inclusive, and the empty one that proves the end."""
        query = {"account": account, "filter": "*:transfer", "sort": "desc", "checkLib": "true"}
        query |= {"after": floor} if floor else {}
        place: dict[str, Any] = {"track": "true"} | ({"before": cursor} if cursor else {})
        at_cursor, previous = 0, None
        while True:
            reply = self._service.get_page("/v2/history/get_actions", query | place, _reply)
            yield reply
            if not reply.rows:
                return
            if reply.rows == previous:
                raise Gap("the server gives the same page again")
            previous, last = reply.rows, reply.rows[-1]
            # Many rows share a time, so the next page starts at the same one and skips those read.
            carried = at_cursor if action_time(last) == cursor else 0
            cursor = action_time(last)
            at_cursor = carried + sum(action_time(row) == cursor for row in reply.rows)
            place = {"before": cursor, "skip": at_cursor}
            if at_cursor + self._service.page_size > SEARCH_WINDOW:
                place = {"before": cursor, "global_sequence": f"0-{int(last['global_sequence']) - 1}"}


def _page(account: str, rows: list[Row], bookmark: Bookmark) -> Page:
    # The search also matches actions that the account only authorised.
    own = [row for row in rows if account in _parties(row)]
    return Page(bookmark, own, {"actions": own}, [party for row in own for party in _parties(row)])


def _parties(row: Row) -> list[str]:
    data = row["act"].get("data")
    parties = [data.get("from"), data.get("to")] if isinstance(data, dict) else []
    return [party for party in parties if isinstance(party, str)]


def _reply(body: dict[str, Any]) -> Reply:
    return Reply(
        [dict(row) for row in body["actions"]], int(body["total"]["value"]), int(body.get("lib") or 0)
    )


def _shortcoming(health: dict[str, Any]) -> str | None:
    for part in (health, *(service.get("service_data") or {} for service in health.get("health", []))):
        if int(part.get("first_indexed_block") or 0) > FIRST_BLOCK:
            return f"the server's history begins at block {int(part['first_indexed_block']):,}"
        if int(part.get("missing_blocks") or 0) > 0:
            return f"the server lacks {int(part['missing_blocks']):,} blocks"
    return None
