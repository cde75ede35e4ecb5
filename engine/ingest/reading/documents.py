"""JSON, JSON Lines and YAML: services' replies, lists and TagPacks, flattened to rows."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np

from engine.ingest.formats.layout import Format
from engine.ingest.formats.side import BLACKLIST, PRICE_FORMATS, TAGPACK
from engine.ingest.limits import MAX_DOCUMENT_MB, MAX_JSON_DEPTH, MB
from engine.ingest.reading.sheets import Sheet, text_table
from engine.ingest.reading.sources import Source
from engine.ingest.reading.text import text_encoding
from engine.ingest.reading.wax import Row, WaxReader

_RECORDS_A_SHEET = 50_000
_ENVELOPES = ("result", "data", "actions", "simple_actions", "rows", "transfers", "transactions", "items")
_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"')
# Numbers stay text, so that no digit of an amount is lost and `1e5` can be a name.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_json(source: Source, encoding: str) -> Iterator[Sheet]:
    records = (record for document in _documents(source, encoding) for record in _records(source, document))
    return _sheets(source, records)


def read_yaml(source: Source, encoding: str) -> Iterator[Sheet]:
    import yaml

    text = source.read_whole().decode(text_encoding(encoding))
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every scalar stays text
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_JSON_DEPTH:
                raise source.refusal(f"nested deeper than the limit of {MAX_JSON_DEPTH} levels.")
        pack = yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise source.refusal(f"not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(pack, dict) or not isinstance(pack.get("tags"), list):
        raise source.refusal("not a TagPack: it has no list of tags.")
    inherited = {key: value for key, value in pack.items() if key != "tags"}
    tags = (inherited | (tag if isinstance(tag, dict) else {"address": tag}) for tag in pack["tags"])
    return _sheets(source, ((TAGPACK, tag) for tag in tags))


def _documents(source: Source, encoding: str) -> Iterator[Any]:
    """Each line's document if the first line is a whole one, else the file's."""
    with io.TextIOWrapper(source.open(), text_encoding(encoding)) as stream:
        lines = iter(lambda: stream.readline(MAX_DOCUMENT_MB * MB + 1), "")
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        for count, (number, line) in enumerate(filled):
            if len(line) > MAX_DOCUMENT_MB * MB:
                raise source.refusal(f"longer than the limit of {MAX_DOCUMENT_MB} MB.", number)
            try:
                yield _parse(source, line)
            except json.JSONDecodeError as error:
                if count:
                    raise source.refusal(f"not valid JSON: {error.msg}.", number) from error
                break
        else:
            return
    try:
        yield _parse(source, source.read_whole().decode(text_encoding(encoding)))
    except json.JSONDecodeError as error:
        raise source.refusal(f"not valid JSON at line {error.lineno}: {error.msg}.") from error


def _parse(source: Source, text: str) -> Any:
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        marks = np.frombuffer(re.sub(r"[^\[\]{}]+", "", _STRINGS.sub("", text)).encode(), np.uint8)
        steps = np.where((marks == ord("[")) | (marks == ord("{")), np.int8(1), np.int8(-1))
        # The running depth meets the limit long before it could wrap around.
        if steps.cumsum(dtype=np.int8).max(initial=0) > MAX_JSON_DEPTH:
            raise source.refusal(f"nested deeper than the limit of {MAX_JSON_DEPTH} levels.")
    return _DECODER.decode(text)


def _records(source: Source, document: Any) -> Iterator[Row]:
    """Unwrap lists and services' envelopes, down to the records."""
    if isinstance(document, str):
        yield BLACKLIST, {"account": document}
    elif isinstance(document, list):
        for item in document:
            yield from _records(source, item)
    elif not isinstance(document, dict):
        raise source.refusal(f"expected records or accounts, found {json.dumps(document)}.")
    elif failure := _failure(document):
        raise source.refusal(f"this is a service's error, not data: {failure[:200]}")
    elif isinstance(pairs := document.get("prices"), list) and all(isinstance(p, list) for p in pairs):
        yield from ((PRICE_FORMATS[-1], dict(zip(("timestamp", "usd"), p, strict=False))) for p in pairs)
    elif (key := _envelope(document)) is not None:
        yield from _records(source, document[key] or [])
    elif all(isinstance(value, list) for value in document.values()):
        # ScamSniffer's lists: accounts by domain, or `address` beside `domains`.
        lists = [document["address"]] if "address" in document else document.values()
        yield from _records(source, list(chain.from_iterable(lists)))
    elif isinstance(ids := document.get("tokenIDs"), list):
        for token, value in zip(ids, document.get("values") or [None] * len(ids), strict=False):
            yield None, document | {"tokenID": token, "value": value}
    else:
        yield None, document


def _envelope(document: dict[str, Any]) -> str | None:
    if document.keys() & {"from", "sender", "act", "action", "timestamp", "asset_id"}:
        return None
    is_reply = bool(document.keys() & {"message", "success", "execution_id"})
    holds_rows = (list, dict, str, NoneType) if is_reply else (list,)
    return next(
        (key for key in _ENVELOPES if key in document and isinstance(document[key], holds_rows)), None
    )


def _failure(document: dict[str, Any]) -> str | None:
    message = str(document.get("message", ""))
    if "result" in document and document.get("status") == "0" and not re.match(r"No .* found", message):
        return f"{message} {document['result'] or ''}"
    if "message" in document and (document.get("success") is False or "statusCode" in document):
        return message
    return None


def _sheets(source: Source, records: Iterable[Row]) -> Iterator[Sheet]:
    wax = WaxReader()
    waiting: dict[Format | None, list[tuple[int, dict[str, Any]]]] = {}
    for number, (known, record) in enumerate(records, 1):
        try:
            rows = [(known, record)] if known else wax.rows(record)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise source.refusal(f"a WAX record with a missing or odd field: {error}", number) from error
        for format, row in rows:
            waiting.setdefault(format, []).append((number, row))
            if len(waiting[format]) >= _RECORDS_A_SHEET:
                yield _sheet(format, waiting.pop(format))
    for format, rest in waiting.items():
        yield _sheet(format, rest)


def _sheet(format: Format | None, records: list[tuple[int, dict[str, Any]]]) -> Sheet:
    header = list(dict.fromkeys(key for _, record in records for key in record))
    columns = ([_text(record.get(key)) for _, record in records] for key in header)
    return Sheet(text_table(header, columns), np.array([number for number, _ in records]), format)


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not text. Spam tokens' names do.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return str(value).lower() if isinstance(value, bool) else None
