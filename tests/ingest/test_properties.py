import csv
import json
from collections import Counter
from datetime import UTC, datetime
from decimal import Context, Decimal

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.ingest import Options, ingest, preview
from engine.ingest.reading.numbers import shift_point
from tests.ingest.files import (
    HEADER,
    NOON,
    api_token,
    download_token,
    rows_in,
    tx,
    write_csv,
    write_json,
)

EXACT = Context(prec=400)
TIME_SPELLINGS = ["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%d %b %Y %I:%M:%S %p"]

names = st.text('ab1e5.0ñ,;"|', min_size=1, max_size=6)
moments = st.datetimes(datetime(2009, 1, 1), datetime(2099, 1, 1)).map(lambda t: t.replace(microsecond=0))
amounts = st.decimals(0, 10**9, places=3)


@given(st.lists(st.tuples(st.integers(0, 2**256 - 1), st.integers(0, 80)), min_size=1))
def test_scaling_matches_decimal_arithmetic(rows):
    texts = shift_point(pa.array([str(raw) for raw, _ in rows]), pa.array([places for _, places in rows]))
    assert [Decimal(text) for text in texts.to_pylist()] == [
        EXACT.scaleb(raw, -places) for raw, places in rows
    ]


@given(st.floats(0, 1e300))
def test_dropping_an_exponent_keeps_the_number(number):
    (text,) = shift_point(pa.array([repr(abs(number))]), 0).to_pylist()
    assert "e" not in text
    assert float(text) == number


@given(
    st.lists(st.tuples(moments, names, names, amounts), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(TIME_SPELLINGS),
)
def test_any_spelling_of_a_table_reads_back(tmp_path_factory, rows, delimiter, mark, spelling):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    marks = str.maketrans(".,", ",." if mark == "," else ".,")
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = [(t.strftime(spelling), a, b, f"{amount:,}".translate(marks)) for t, a, b, amount in rows]
        csv.writer(file, delimiter=delimiter).writerows([HEADER.split(","), *lines])
    expected = [[t.replace(tzinfo=UTC), a, b, float(amount)] for t, a, b, amount in rows]

    told = preview(path, options=Options(date_order="dmy", decimal_mark=mark))
    assert told.rows[HEADER.split(",")].to_numpy().tolist() == expected
    # With no options the answer is the same or a question. Only a semicolon hints at full stops in thousands.
    untold = preview(path)
    assert "--" in untold.problems[0] if untold.problems else untold.rows.equals(told.rows)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [*HEADER.split(","), "act", "data", "result", "prices", "sale_id", "price", "address"]
            ),
            inner,
        )
    ),
)


@settings(max_examples=100)
@given(
    st.tuples(st.just("a.csv"), st.binary(max_size=30).map(lambda rest: f"{HEADER}\n".encode() + rest))
    | st.tuples(
        st.just("a.csv"), st.text('1.,-/: e"\n', max_size=30).map(lambda t: f"{HEADER}\n{t},a,b,1".encode())
    )
    | st.tuples(
        st.just("a.csv"),
        st.text("10.,-e$ ", max_size=9).map(lambda t: f'{HEADER}\n{NOON},a,b,"{t}"'.encode()),
    )
    | st.tuples(
        st.sampled_from(["a.json", "a.yaml", "a.txt"]), json_values.map(lambda v: json.dumps(v).encode())
    )
)
def test_any_content_gets_rows_or_a_message_that_names_the_file(tmp_path_factory, file):
    path = tmp_path_factory.getbasetemp() / file[0]
    path.write_bytes(file[1])
    found = preview(path)
    assert found.format or found.notes or file[0] in found.problems[0]


@settings(max_examples=8)
@given(
    st.lists(
        st.lists(st.tuples(st.integers(1, 2), st.integers(1, 2)), min_size=1, max_size=5),
        min_size=2,
        max_size=4,
    )
)
def test_overlapping_files_of_two_formats_keep_the_most_copies_that_one_shows(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("files")
    paths, expected = [], Counter()
    for number, rows in enumerate(files):
        if number % 2:
            paths.append(
                write_csv(folder / f"{number}.csv", *(download_token(n, TokenValue=v) for n, v in rows))
            )
        else:
            paths.append(
                write_json(folder / f"{number}.json", [api_token(n, value=f"{v}e18") for n, v in rows])
            )
        expected |= Counter((tx(n), value) for n, value in rows)
    reports = [ingest(folder / "ws", paths[:1]), ingest(folder / "ws", paths[1:])]
    assert Counter(rows_in(folder / "ws", "tx_hash", "amount")) == expected
    assert sum(report.added for report in reports) == expected.total()
    assert sum(report.added + report.duplicate for report in reports) == sum(map(len, files))
