"""EVM histories from Etherscan's v2 API, or from Blockscout, which copies it."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from engine.ingest.collect.feeds import Bookmark, Feed, Gap, Page, Row, oldest_first
from engine.ingest.collect.service import Busy, Rate, Refused, Service, key_for

DEFAULT_ENDPOINT = "https://api.etherscan.io/v2/api"
RATE = Rate(3, 1)
PAGE_SIZE = 1000
ACTIONS = {
    "txlist": "transactions",
    "txlistinternal": "internal transactions",
    "tokentx": "token transfers",
    "tokennfttx": "NFT transfers",
}
KEY_ADVICE = "Set ETHERSCAN_API_KEY, BLOCKSCOUT_API_KEY or, for another host, EXPLORER_API_KEY."
_PASSING = re.compile(r"rate limit|time ?out|timed out|busy|try again|unexpected|temporar", re.IGNORECASE)


def api_key(url: httpx.URL) -> str:
    return (
        os.environ.get("EXPLORER_API_KEY", "").strip()
        or key_for(url, "ETHERSCAN_API_KEY", "etherscan.io")
        or key_for(url, "BLOCKSCOUT_API_KEY", "blockscout.com")
    )


class Explorer:
    def __init__(self, service: Service, chain_id: int) -> None:
        self._service = service
        self._chain_id = chain_id
        # A bare host is an instance of Blockscout or a copy of Etherscan, which differ in the path.
        self._paths = ["/api", "/v2/api", ""] if service.url.path == "/" else [""]

    def feeds(self) -> list[Feed]:
        return [
            Feed(name, partial(self._pages, action), essential=action == "txlist")
            for action, name in ACTIONS.items()
        ]

    def _pages(self, action: str, account: str, bookmark: Bookmark) -> Iterator[Page]:
        fetch = partial(self._fetch, action, account)
        for rows, block in oldest_first(fetch, lambda row: int(row["blockNumber"]), bookmark.get("block", 0)):
            moved = (row for row in rows if row.get("isError") != "1")
            parties = [
                row.get(side) or row.get("contractAddress") for row in moved for side in ("from", "to")
            ]
            reply = {"status": "1", "message": "OK", "result": rows}
            yield Page({"block": block}, rows, reply, [party.lower() for party in parties if party])

    def _fetch(self, action: str, account: str, block: int, page: int, size: int | None) -> list[Row]:
        params = {
            "chainid": self._chain_id,
            "chain_id": self._chain_id,  # Blockscout's spelling
            "module": "account",
            "action": action,
            "address": account,
            "startblock": block,
            "endblock": "latest",
            "page": page,
            "offset": size or self._service.page_size,
            "sort": "asc",
        }
        while True:
            try:
                return self._service.get(self._paths[0], params, _rows)
            except Refused as refusal:
                if refusal.status != httpx.codes.NOT_FOUND or len(self._paths) == 1 or action != "txlist":
                    raise
                del self._paths[0]


def _rows(body: dict[str, Any]) -> list[Row]:
    """Errors come with HTTP 200, and so does an empty list, which looks much like one."""
    message, result = str(body["message"]), body["result"]
    if isinstance(result, list) and (result or str(body["status"]) == "1"):
        # A pending transaction has no block yet.
        return [row for row in result if str(row["blockNumber"]).isdigit()]
    if not result and re.match(r"no .*found", message, re.IGNORECASE):
        return []
    reason = result or message
    if "window is too large" in f"{message} {result}":
        raise Gap("one block holds more of its transfers than the service will list")
    if result is None or _PASSING.search(reason):
        raise Busy(reason)
    raise Refused(f"{reason.rstrip('.')}. {KEY_ADVICE}" if "key" in reason.lower() else reason)
