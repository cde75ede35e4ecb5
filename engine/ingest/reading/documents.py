"""Parsing JSON, JSON Lines and YAML, and laying their records out as sheets."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from engine.ingest.formats.layout import Format
from engine.ingest.formats.recognise import Recogniser, is_known_make
from engine.ingest.limits import MAX_COLUMNS, MAX_DOCUMENT_MB, MAX_YAML_DEPTH, MB
from engine.ingest.reading.nesting import flatten
from engine.ingest.reading.replies import NEW_REPLY, records_in
from engine.ingest.reading.sheets import Sheet
from engine.ingest.reading.sources import Source
from engine.ingest.reading.wax import Record, WaxReader

_RECORDS_A_SHEET = 50_000
# Numbers stay text, so that no digit of an amount is lost and `1e5` can be a name.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_json(source: Source, recogniser: Recogniser, encoding: str) -> Iterator[Sheet]:
    return _sheets(source, recogniser, _documents(source, encoding))


def read_yaml(source: Source, recogniser: Recogniser, encoding: str) -> Iterator[Sheet]:
    import yaml

    text = source.read_whole().decode(encoding)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # every scalar stays text
    try:
        depth, repeatable = 0, set()
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_YAML_DEPTH:  # The loader would overflow the stack, and end the process.
                raise source.refusal(f"nested deeper than the limit of {MAX_YAML_DEPTH} levels.")
            if isinstance(event, yaml.CollectionStartEvent):
                repeatable.add(event.anchor)
            # Lists that repeat each other can spell out billions of records.
            elif isinstance(event, yaml.AliasEvent) and event.anchor in repeatable:
                raise source.refusal(f"repeats a whole list or map as *{event.anchor}. Write it out.")
        documents = [document for document in yaml.load_all(text, loader) if document]
    except yaml.YAMLError as error:
        raise source.refusal(f"not valid YAML: {' '.join(str(error).split())}") from error
    if any(isinstance(document, str) for document in documents):
        raise source.refusal("holds text, and no list or map of accounts.")
    return _sheets(source, recogniser, documents)


def _documents(source: Source, encoding: str) -> Iterator[Any]:
    """Each line's document if the first line is a whole one, else the file's."""
    with io.TextIOWrapper(source.open(), encoding) as stream:
        lines = iter(lambda: stream.readline(MAX_DOCUMENT_MB * MB + 1), "")
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        for count, (number, line) in enumerate(filled):
            if len(line) > MAX_DOCUMENT_MB * MB:
                raise source.refusal(f"longer than the limit of {MAX_DOCUMENT_MB} MB.", number)
            try:
                yield _DECODER.decode(line)
            except json.JSONDecodeError as error:
                if count:
                    raise source.refusal(f"not valid JSON: {error.msg}.", number) from error
                break
        else:
            return
    try:
        yield _DECODER.decode(source.read_whole().decode(encoding))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise source.refusal(f"not valid JSON at {place}: {error.msg}.") from error


def _sheets(source: Source, recogniser: Recogniser, documents: Iterable[Any]) -> Iterator[Sheet]:
    """One list can mix the records of several known formats. All other records make one table."""
    wax = WaxReader()
    waiting: dict[tuple[Format | None, Format | None], list[tuple[int, int, Record]]] = {}
    number = reply = 0
    for known, record in (each for document in documents for each in records_in(source, document)):
        if record is NEW_REPLY:
            reply += 1
            continue
        number += 1
        try:
            rows = [(known, record)] if known else wax.rows(record)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise source.refusal(f"a WAX record with a missing or odd field: {error}", number) from error
        for format, row in rows:
            row = row if format else flatten(row)
            layout = None if format else recogniser.layout(tuple(row), source.role)
            group = (format, layout.format if layout and is_known_make(layout) else None)
            waiting.setdefault(group, []).append((number, reply, row))
            if len(waiting[group]) >= _RECORDS_A_SHEET:
                yield _sheet(source, format, waiting.pop(group))
    for (format, _), rest in waiting.items():
        yield _sheet(source, format, rest)


def _sheet(source: Source, format: Format | None, found: list[tuple[int, int, Record]]) -> Sheet:
    numbers, replies, records = zip(*found, strict=True)
    header = list(dict.fromkeys(chain.from_iterable(records)))
    if len(header) > MAX_COLUMNS:
        raise source.refusal(f"its records have more than the limit of {MAX_COLUMNS:,} different fields.")
    table = pa.table({_text(key): _column([record.get(key) for record in records]) for key in header})
    return Sheet(table, np.array(numbers), format, replies=np.array(replies))


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not text. Spam tokens' names do.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return str(value).lower() if isinstance(value, bool) else None
