"""Stand-ins for the outside services, on loopback, with their documented limits and traps."""

import json
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]
START = datetime(2024, 3, 5, tzinfo=UTC)
WINDOW = 10_000


class Answer(NamedTuple):
    body: Any
    status: int = 200
    headers: dict[str, str] | None = None


class Request(NamedTuple):
    path: str
    query: dict[str, str]
    headers: dict[str, str]


class Server:
    """A context manager. `meddle` sees each request and its answer, and may return another answer."""

    def __init__(self, page_cap: int = WINDOW) -> None:
        self.page_cap = page_cap  # pages are cut to this without a word
        self.requests: list[Request] = []
        self.meddle: Callable[[Request, Answer], Answer | None] = lambda request, answer: None

    def answer(self, request: Request) -> Answer:
        raise NotImplementedError

    def __enter__(self) -> Self:
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                url = urlsplit(self.path)
                request = Request(url.path, dict(parse_qsl(url.query)), dict(self.headers))
                server.requests.append(request)
                answer = server.answer(request)
                body, status, headers = server.meddle(request, answer) or answer
                self.send_response(status)
                for name, value in (headers or {}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            def log_message(self, *arguments: Any) -> None:
                pass

        class QuietServer(ThreadingHTTPServer):
            def handle_error(self, *arguments: Any) -> None:
                """Clients are killed on purpose."""

        self._http = QuietServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._http.shutdown()
        self._http.server_close()


def milliseconds(second: int) -> int:
    return int(START.timestamp() + second) * 1000


class Wax(Server):
    """Hyperion and, unless `atomic` is off, the AtomicAssets and AtomicMarket APIs."""

    def __init__(self, page_cap: int = WINDOW, maximum: int = 1000, atomic: bool = True) -> None:
        super().__init__(page_cap)
        self.maximum = maximum
        self.atomic = atomic
        self.first_block = 2
        self.last_final_block = 10**9
        self.actions: list[Json] = []
        self.nft_transfers: list[Json] = []
        self.sales: list[Json] = []
        self.offers: list[Json] = []
        self.template_prices: list[Json] = []
        self._sequence = 90_000_000_000

    def pay(
        self, sender: str, receiver: str, wax: float = 1, second: int = 0, memo: str = "", tx: str = ""
    ) -> Json:
        data = {"from": sender, "to": receiver, "amount": wax, "symbol": "WAX", "quantity": f"{wax:.8f} WAX"}
        return self._act("eosio.token", data | {"memo": memo}, second, tx)

    def give(self, sender: str, receiver: str, nft: int, second: int, memo: str = "", tx: str = "") -> None:
        """The marketplace takes an NFT by accepting an offer, which Hyperion's search does not show."""
        tx = tx or f"{self._sequence:064x}"
        if receiver != "atomicmarket":
            data = {"from": sender, "to": receiver, "asset_ids": [str(nft)], "memo": memo}
            self._act("atomicassets", data, second, tx)
        self._sequence += 1
        self.nft_transfers.append(
            {"transfer_id": str(self._sequence), "sender_name": sender, "recipient_name": receiver}
            | {"memo": memo, "txid": tx, "assets": [_nft(nft)], "created_at_block": str(1000 + 2 * second)}
            | {"created_at_time": str(milliseconds(second))}
        )

    def sell(self, seller: str, buyer: str, nft: int, wax: float, second: int) -> None:
        number, tx = len(self.sales) + 1, f"{self._sequence:064x}"
        self.pay(buyer, "atomicmarket", wax, second, "deposit", tx)
        self.pay("atomicmarket", seller, wax * 0.98, second, f"AtomicMarket Sale Payout - ID #{number}", tx)
        self.give(seller, "atomicmarket", nft, second, f"Accepted Offer ID: {number}", tx)
        self.give("atomicmarket", buyer, nft, second, f"AtomicMarket Purchased Sale - ID # {number}", tx)
        self.sales.append(_trade(seller, buyer, nft, wax, second) | {"sale_id": str(number), "state": 3})

    def offer(self, seller: str, buyer: str, nft: int, wax: float, second: int) -> Json:
        offer = _trade(seller, buyer, nft, wax, second) | {
            "buyoffer_id": str(len(self.offers) + 1),
            "state": 0,
        }
        self.offers.append(offer)
        return offer

    def _act(self, contract: str, data: Json, second: int, tx: str) -> Json:
        self._sequence += 1
        time = (START + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%S.000")
        authorization = [{"actor": data["from"], "permission": "active"}]
        action = {
            "@timestamp": time,
            "timestamp": time,
            "block_num": 1000 + 2 * second,
            "trx_id": tx or f"{self._sequence:064x}",
            "global_sequence": self._sequence,
            "act": {"account": contract, "name": "transfer", "authorization": authorization, "data": data},
            "receipts": [{"receiver": contract, "global_sequence": self._sequence}],
        }
        self.actions.append(action)
        return action

    def answer(self, request: Request) -> Answer:
        lists = {
            "/atomicassets/v1/transfers": self.nft_transfers,
            "/atomicmarket/v2/sales": self.sales,
            "/atomicmarket/v1/buyoffers": self.offers,
        }
        if request.path == "/v2/health":
            return Answer({"health": [{"service_data": {"first_indexed_block": self.first_block}}]})
        if request.path == "/v2/history/get_actions":
            return self._actions(request.query)
        if self.atomic and request.path in lists:
            return self._list(lists[request.path], request.query)
        if self.atomic and request.path == "/atomicmarket/v1/prices/sales":
            return Answer({"success": True, "data": self.template_prices})
        return Answer({"statusCode": 404, "error": "Not Found", "message": "Route not found"}, 404)

    def _actions(self, query: dict[str, str]) -> Answer:
        limit, skip = int(query.get("limit", 10)), int(query.get("skip", 0))
        if limit > self.maximum:
            return Answer({"statusCode": 500, "message": f"limit too big, maximum: {self.maximum}"}, 500)
        if skip + limit > WINDOW:
            return Answer({"statusCode": 500, "message": "Result window is too large"}, 500)
        after, before = (query.get(name) for name in ("after", "before"))
        if any(bound and not bound.endswith("Z") for bound in (after, before)):
            return Answer({"statusCode": 400, "message": "this stand-in has no time zone"}, 400)
        highest = int(query.get("global_sequence", f"0-{2**63}").split("-")[1])
        rows = [
            row
            for row in reversed(self.actions)
            if query["account"] in _involved(row["act"])
            and (after or "") <= row["timestamp"] + "Z" <= (before or "9")
            and row["global_sequence"] <= highest
        ]
        exact = len(rows) <= WINDOW or query.get("track") == "true"
        total = {"value": len(rows), "relation": "eq"} if exact else {"value": WINDOW, "relation": "gte"}
        lib = self.last_final_block if query.get("checkLib") == "true" else 0
        return Answer({"lib": lib, "total": total, "actions": rows[skip : skip + min(limit, self.page_cap)]})

    def _list(self, rows: list[Json], query: dict[str, str]) -> Answer:
        limit = int(query.get("limit", 100))
        if limit > min(100, self.maximum):
            return Answer({"success": False, "message": "Invalid value for parameter limit"}, 400)
        ids = range(int(query.get("lower_bound", 0)), int(query.get("upper_bound", 2**62)))
        time = "updated_at_time" if query.get("sort") == "updated" else "created_at_time"
        rows = [
            row
            for row in sorted(rows, key=lambda row: int(row[time]))
            if query["account"]
            in [row.get(side) for side in ("sender_name", "recipient_name", "buyer", "seller")]
            and int(query.get("after", 0)) < int(row[time]) < int(query.get("before", 2**63))
            and int(row.get("transfer_id", 0)) in ids
        ]
        rows = rows if query.get("order") == "asc" else rows[::-1]
        return Answer({"success": True, "data": _page(rows, query, min(limit, self.page_cap))})


def _involved(act: Json) -> list[str]:
    return [act["data"]["from"], act["data"]["to"], act["authorization"][0]["actor"]]


def _nft(number: int) -> Json:
    return {
        "asset_id": str(number),
        "collection": {"collection_name": "moss"},
        "template": {"template_id": "7"},
    }


def wax_price(wax: float) -> Json:
    token = {"token_precision": 8, "token_symbol": "WAX", "token_contract": "eosio.token"}
    return token | {"amount": str(int(wax * 10**8))}


def _trade(seller: str, buyer: str, nft: int, wax: float, second: int) -> Json:
    times = {"created_at_time": str(milliseconds(-86_400)), "updated_at_time": str(milliseconds(second))}
    return times | {"seller": seller, "buyer": buyer, "price": wax_price(wax), "assets": [_nft(nft)]}


def _page(rows: list[Json], query: dict[str, str], size: int) -> list[Json]:
    first = (int(query.get("page", 1)) - 1) * size
    return rows[first : first + size]


class Explorer(Server):
    """Etherscan's v2 API, or with `path="/api"` an instance of Blockscout."""

    def __init__(self, page_cap: int = 1000, key: str | None = None, path: str = "/v2/api") -> None:
        super().__init__(page_cap)
        self.key = key
        self.path = path
        self.rows: dict[str, list[Json]] = {
            "txlist": [],
            "txlistinternal": [],
            "tokentx": [],
            "tokennfttx": [],
        }

    def add(self, action: str, sender: str, receiver: str, block: int, **fields: str) -> None:
        token = {"contractAddress": address(0x70CE), "tokenSymbol": "TOK", "tokenName": "Token"}
        details = {
            "txlist": {"value": str(10**18), "isError": "0", "txreceipt_status": "1", "input": "0x"}
            | {"gasUsed": "21000", "gasPrice": "1"},
            "txlistinternal": {"value": str(10**17), "isError": "0", "traceId": "0", "type": "call"},
            "tokentx": token | {"value": "2500000", "tokenDecimal": "6"},
            "tokennfttx": token | {"contractAddress": address(0x721), "tokenID": "9", "tokenDecimal": "0"},
        }
        self.rows[action].append(
            {"blockNumber": str(block), "timeStamp": str(milliseconds(12 * block) // 1000)}
            | {"hash": f"0x{sum(map(len, self.rows.values())):064x}", "from": sender, "to": receiver}
            | {"contractAddress": "", **details[action], **fields}
        )

    def answer(self, request: Request) -> Answer:
        query = request.query
        if request.path != self.path:
            return Answer("<html>Not found</html>", 404)
        if self.key and query.get("apikey") != self.key:
            return not_ok(f"Invalid API Key ({query.get('apikey')})")
        if "chainid" not in query:
            return not_ok("Missing chainid parameter")
        size = min(int(query["offset"]), self.page_cap)
        if int(query["page"]) * size > WINDOW:
            return Answer({"status": "0", "message": "Result window is too large", "result": None})
        rows = [
            row
            for row in sorted(self.rows[query["action"]], key=lambda row: int(row["blockNumber"]))
            if query["address"] in (row["from"], row["to"])
            and int(row["blockNumber"]) >= int(query["startblock"])
        ]
        if rows := _page(rows, query, size):
            return Answer({"status": "1", "message": "OK", "result": rows})
        return Answer({"status": "0", "message": "No transactions found", "result": []})


def address(number: int) -> str:
    return f"0xabc{number:037x}"


def not_ok(reason: str | None) -> Answer:
    return Answer({"status": "0", "message": "NOTOK", "result": reason})


class CoinGecko(Server):
    """One price for every coin, at the start of each day."""

    def __init__(self, usd: float) -> None:
        super().__init__()
        self.usd = usd

    def answer(self, request: Request) -> Answer:
        start, end = (int(request.query[bound]) for bound in ("from", "to"))
        days = range(start + -start % 86_400, end + 1, 86_400)
        return Answer({"prices": [[day * 1000, self.usd] for day in days], "total_volumes": []})
