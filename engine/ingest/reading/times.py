"""Times as people, explorers and spreadsheets write them."""

import re
import warnings
from datetime import UTC, datetime, timedelta
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.formats.layout import split_zone
from engine.ingest.reading.cells import (
    ROUNDED,
    ROUNDED_CAUSE,
    Cells,
    as_mask,
    cast_if_all_fit,
    is_null,
    matches,
)
from engine.ingest.reading.numbers import decimal_texts
from engine.store import TIME

_LOCAL = pa.timestamp("us")
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)
_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH = r"^\d+([.,]\d+)?$"
_DAY_AND_MONTH = (
    r"^(?P<first>\d{1,2})(?P<mark>[/.-]) ?(?P<second>\d{1,2})[/.-] ?(?P<year>\d{4}|\d\d)\b(?P<rest>.*)$"
)
_ZONED = r"\d:\d\d.*(Z|[+-]\d\d(:?\d\d)?)$"
_SPREADSHEET_DAYS = (30_000, 60_000)  # 1982 to 2064
_NOT_A_TIME = "is not a date and time"


def times(cells: Cells, name: str, *, required: bool = True) -> pa.Array:
    """A field as UTC times. Those without a zone are in that of their header, or `Options.timezone`."""
    values = cells.raw(name)
    if pa.types.is_timestamp(values.type) and values.type.tz:
        parsed = values.cast(TIME, safe=False)
    elif pa.types.is_timestamp(values.type):
        parsed = _localise(cells, name, values.cast(_LOCAL, safe=False))
    else:
        parsed = _from_texts(cells, name)
    if required:
        cells.require(parsed, name)
    is_outside = pc.or_(pc.less(parsed, _EARLIEST), pc.greater(parsed, _LATEST))
    cells.refuse(as_mask(is_outside), name, "is not between 1970 and 2200")
    return parsed


def _localise(cells: Cells, name: str, local: pa.Array) -> pa.Array:
    zone = _zone(cells, name) if local.null_count < len(local) else "UTC"
    if offset := re.fullmatch(r"(\D)\s*(\d\d?):?(\d\d)?", zone):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return pc.subtract(local, ahead if offset[1] == "+" else -ahead).cast(TIME)
    if zone == "UTC":
        return local.cast(TIME)
    return pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="latest").cast(TIME)


def _zone(cells: Cells, name: str) -> str:
    columns = [cells.column(name), *([cells.column("time_of_day")] if name == "timestamp" else [])]
    zone = next(filter(None, (split_zone(column)[1] for column in columns)), None)
    if zone and (not zone[0].isalpha() or ("/" in zone and zone in available_timezones())):
        return zone
    if re.search("utc|gmt", " ".join(columns), re.IGNORECASE):
        return "UTC"
    # Several zones go by a name such as IST, and people write EST in summer too.
    if zone and cells.options.timezone == "UTC":
        raise cells.refusal(
            0, f"the header gives times in {zone}. Say which zone that is, as in --timezone Europe/Paris."
        )
    return cells.options.timezone


def _from_texts(cells: Cells, name: str) -> pa.Array:
    texts = decimal_texts(cells, name) if pa.types.is_floating(cells.raw(name).type) else cells.text(name)
    if name == "timestamp" and "time_of_day" in cells:
        clock = cells.text("time_of_day")
        joined = pc.binary_join_element_wise(pc.replace_substring_regex(texts, " 00:00:00$", ""), clock, " ")
        texts = pc.if_else(matches(joined, r"^[^:]+[/. -][^:]+ \d\d?:\d\d[^/]*$"), joined, texts)
    if (zoned := cast_if_all_fit(texts, TIME)) is not None:
        return zoned
    if (local := cast_if_all_fit(texts, _LOCAL)) is not None:
        return _localise(cells, name, local)
    texts = pc.replace_substring_regex(texts, r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$", r"\1-\2-\3")
    texts = pc.replace_substring_regex(
        texts, r"^(20\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"
    )
    cells.refuse(matches(texts, ROUNDED), name, ROUNDED_CAUSE)
    is_epoch = matches(texts, _EPOCH)
    parsed = _from_numbers(cells, name, pc.if_else(is_epoch, texts, None))
    if parsed.null_count > texts.null_count:
        parsed = pc.coalesce(parsed, _from_calendar(cells, name, pc.if_else(is_epoch, None, texts)))
    cells.refuse(is_null(parsed) & ~is_null(texts), name, _NOT_A_TIME)
    return parsed


def _from_numbers(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their size."""
    numbers = pc.replace_substring(texts, ",", ".").cast(pa.float64()).fill_null(0).to_numpy()
    low, high = _SPREADSHEET_DAYS
    could_be_days = (low <= numbers) & (numbers < high)
    _, only_days = cells.settle(f"days in {name}", ~could_be_days & ~is_null(texts), could_be_days)
    cells.refuse(
        only_days & could_be_days, name, "looks like a spreadsheet's day number. Format it as a date"
    )
    factor = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [1e6, 1e3, 1], 1e-3)
    cells.refuse(numbers >= 1e19, name, _NOT_A_TIME)
    return pa.array(np.rint(numbers * factor).astype(np.int64), mask=is_null(texts)).cast(TIME)


def _from_calendar(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring_regex(texts, r"[\p{Zs}]+", " ")
    texts = pc.replace_substring_regex(_year_first(cells, name, texts), r" ?\+?(UTC|GMT)$", "Z")
    texts = pc.replace_substring(texts, "MZ", "M Z")
    texts = pc.replace_substring_regex(texts, r" ?(?:UTC|GMT)([+-]\d)", r"\1")
    texts = pc.replace_substring_regex(texts, r"^(\d{4})[/.](\d\d?)[/.](\d\d?)", r"\1-\2-\3")
    # The lenient parser would fill a missing day or year from today's date.
    is_whole = matches(texts, r"^\d{4}-\d\d?-\d|^\d{8}T|\d.*[a-z]{3}.*[ -]\d\d|[a-z]{3}.*[ -]\d\d?\D+\d{4}")
    distinct = pc.if_else(is_whole, texts, None).dictionary_encode()
    spellings = distinct.dictionary.to_pandas()
    parsed = pd.to_datetime(spellings, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    with warnings.catch_warnings(action="ignore"):
        rest = pd.to_datetime(spellings[parsed.isna()], format="mixed", utc=True, errors="coerce")
    utc = pa.array(parsed.fillna(rest.dt.as_unit("us"))).cast(TIME).take(distinct.indices)
    return pc.if_else(matches(texts, _ZONED), utc, _localise(cells, name, utc.cast(_LOCAL)))


def _year_first(cells: Cells, name: str, texts: pa.Array) -> pa.Array:
    """Rewrite 31/01/2024 and 1/31/24, in the order that the file's own dates prove."""
    parts = pc.extract_regex(texts, _DAY_AND_MONTH)
    if parts.null_count == len(parts):
        return texts
    first, mark, second, year, rest = (pc.struct_field(parts, index) for index in range(5))
    left, right = (part.cast(pa.int64()).fill_null(0).to_numpy() for part in (first, second))
    if cells.options.date_order:
        day_first = np.full(len(cells), cells.options.date_order == "dmy")
    else:
        could_start_with_year = as_mask(pc.and_(pc.equal(mark, "-"), pc.equal(pc.binary_length(year), 2)))
        cells.refuse(
            could_start_with_year,
            name,
            "may start with its year. If it does not, give --date-order dmy or --date-order mdy",
        )
        # No country writes the month first between full stops.
        is_dotted = as_mask(pc.equal(mark, "."))
        month_first, day_first = cells.settle(f"day first in {name}", right > 12, (left > 12) | is_dotted)
        cells.refuse(
            ~month_first & ~day_first & (left != right),
            name,
            "could have the day or the month first. Say which with --date-order dmy or --date-order mdy",
        )
    month, day = pc.if_else(day_first, second, first), pc.if_else(day_first, first, second)
    cells.refuse(np.where(day_first, right, left) > 12, name, _NOT_A_TIME)
    date = pc.binary_join_element_wise(
        pc.replace_substring_regex(year, r"^(\d\d)$", r"20\1"), month, day, "-"
    )
    return pc.coalesce(pc.binary_join_element_wise(date, pc.ascii_ltrim(rest, ","), ""), texts)
