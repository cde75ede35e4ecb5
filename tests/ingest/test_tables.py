import bz2
import gzip
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from engine.cli.app import app
from engine.errors import LedgerhoundError
from engine.ingest import Options, ingest, ingest_log, normalise_account, preview
from engine.investigate import export
from engine.store import Casebook, Workspace
from tests.ingest.files import (
    ANN,
    HEADER,
    NOON,
    rows_in,
    snapshot,
    transfers_in,
    write,
    write_csv,
    write_json,
)

WHEN = pd.Timestamp("2024-03-25 12:00", tz="UTC")
ROW = "2024-03-25 12:00:00,ann,bob,1234.5"


def write_xlsx(path, rows):
    """The least that a spreadsheet program would write: numbers as numbers, the rest as text."""
    space = "http://schemas.openxmlformats.org"
    cells = "".join(
        "<row>"
        + "".join(
            f'<c t="inlineStr"><is><t>{cell}</t></is></c>'
            if isinstance(cell, str)
            else f"<c><v>{cell}</v></c>"
            for cell in row
        )
        + "</row>"
        for row in rows
    )
    link = f'<Relationships xmlns="{space}/package/2006/relationships"><Relationship Id="a" Target="%s" '
    link += f'Type="{space}/officeDocument/2006/relationships/%s"/></Relationships>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link % ("xl/workbook.xml", "officeDocument"))
        book.writestr("xl/_rels/workbook.xml.rels", link % ("worksheets/a.xml", "worksheet"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{space}/officeDocument/2006/relationships">'
            '<sheets><sheet name="A" sheetId="1" r:id="a"/></sheets></workbook>',
        )
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
    return path


def understood(path, **options):
    found = preview(path, options=Options(**options))
    assert found.problems == []
    return found.rows


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{HEADER}\r\n{ROW}\r\n",
        f"{HEADER}\r{ROW}",
        f"Transfers for March\nexported by Ann, today\n\n{HEADER}\n\n{ROW}\n,,,\n  \n",
        "TIMESTAMP;Sender ;RECEIVER;Amount\n25.03.2024 12:00;ann;bob;1.234,5",
        "sep=;\nDate;Time;From;To;Amount\n25/03/2024;12:00:00;ann;bob;1\u202f234,50",
        "time\tfrom address\tto address\tvalue\n3/25/24 12:00 PM\t ann \tbob\t$1,234.50",
        f'{HEADER}\n"Mar 25, 2024 1:00 PM +01:00",ann,bob,1.2345E+3',
        f"{HEADER}\n25-Mar-2024 12:00:00 UTC,ann,bob,1'234.5",
        f"{HEADER}\nMar-25-2024 12:00:00 PM +UTC,ann,bob,1 234.5 WAX",
        f"{HEADER}\n2024/03/25 12:00,ann,bob,+1234.5",
        f"{HEADER}\n2024-03-25T14:00:00+02:00,ann,bob,1234.5",
        f"{HEADER}\n1711368000,ann,bob,1234.5",
        f"{HEADER}\n1711368000000.0,ann,bob,1234.5",
    ],
)
def test_resaved_forms_give_the_same_transfer(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    rows = understood(tmp_path / "a.csv")
    assert rows[HEADER.split(",")].to_numpy().tolist() == [[WHEN, "ann", "bob", 1234.5]]


def test_every_container_gives_the_same_transfer(ws, tmp_path):
    folder = tmp_path / "in"
    (folder / "deeper").mkdir(parents=True)
    text = f"{HEADER}\n2024-03-25 12:00:00,123,bob,1234.5\n".encode()
    record = {"timestamp": "2024-03-25T12:00:00Z", "sender": 123, "receiver": "bob", "amount": 1234.5}
    (folder / "a.csv.gz").write_bytes(gzip.compress(text))
    (folder / "deeper" / "b.CSV.bz2").write_bytes(bz2.compress(text))
    (folder / "c.csv.zst").write_bytes(pa.compress(text, "zstd", asbytes=True))
    with zipfile.ZipFile(folder / "d.zip", "w") as archive:
        archive.writestr("inner/d.csv", text)
        archive.writestr("__MACOSX/._d.csv", b"\0")
    write_json(folder / "e.jsonl", record)
    write_xlsx(folder / "f.xlsx", [["Title"], list(record), list(record.values())])
    typed = record | {"timestamp": datetime(2024, 3, 25, 12), "amount": Decimal("1234.50")}
    pq.write_table(pa.Table.from_pylist([typed]), folder / "g.parquet")
    write(folder / "README.md", "# Notes")
    report = ingest(ws, folder)
    assert (report.added, report.duplicate) == (1, 6)
    assert rows_in(ws, "timestamp", "sender", "amount") == [(WHEN, "123", 1234.5)]


def test_names_stay_text_and_only_caseless_addresses_lose_their_case(tmp_path):
    kept = ["1e5", "nan", "00123", "null", "true", "1.50", "NA", "TR7NHqjeKQxGTCi8q8ZY4pL8otSzgjLj6t"]
    names = [*kept, ANN.upper(), "BC1QW508D6QEJXTDG4Y5R3ZARVARY0C5XW7KV8F3T4"]
    senders = understood(
        write(tmp_path / "a.csv", HEADER, *(f"{NOON},{name},bob,1" for name in names))
    ).sender
    assert senders.tolist() == [*kept, ANN, names[-1].lower()] == [normalise_account(name) for name in names]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("soon,ann,bob,1", "timestamp 'soon' is not a date"),
        ("2024-02-30,ann,bob,1", "is not a date"),
        ("March,ann,bob,1", "is not a date"),
        ("9999-01-01,ann,bob,1", "between 1970 and 2200"),
        (",ann,bob,1", "timestamp is empty"),
        ("2024-03-25,,bob,1", "sender is empty"),
        ("2024-03-25,ann,bob,", "amount is empty"),
        ("2024-03-25,ann,bob,NaN", "amount is empty"),
        ("2024-03-25,ann,bob,-1", "amount '-1' is negative"),
        ("2024-03-25,ann,bob,lots", "amount 'lots' is not a number"),
        ("2024-03-25,ann,bob,inf", "is not a number"),
        ("2024-03-25,ann,bob,1e999", "too large"),
        ("2024-03-25,ann,bob", "3 fields instead of 4"),
        ("2024-03-25,ann,bob,5 million", "is not a number"),
        ("2024-03-25,ann,bob,1 2", "is not a number"),
        ("24-03-05,ann,bob,1", "may start with its year"),
        ("01/02/2024,ann,bob,1", "--date-order"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (problem,) = preview(write(tmp_path / "bad.csv", "Title", HEADER, ROW, " ", "", row)).problems
    assert "bad.csv, row 6: " in problem
    assert cause in problem


def test_a_refusal_leaves_no_trace(ws, tmp_path):
    good, bad = write(tmp_path / "good.csv", HEADER, ROW), write(tmp_path / "bad.csv", HEADER, "soon,a,b,1")
    with pytest.raises(LedgerhoundError, match=r"bad\.csv, row 2"):
        ingest(ws, [good, bad])
    assert not ws.exists()

    ingest(ws, good)
    before = snapshot(ws)
    with pytest.raises(LedgerhoundError):
        ingest(ws, write(tmp_path / "more.csv", HEADER, f"{NOON},c,d,1"), labels=bad)
    assert ingest(ws, good).duplicate == 1
    assert snapshot(ws) == before
    assert ingest_log(ws)[["file", "read", "added"]].to_numpy().tolist() == [[str(good), 1, 1]]


def test_ambiguity_is_settled_by_the_files_own_rows_or_an_option(ws, tmp_path):
    header = HEADER.replace(",", ";")
    vague = write(tmp_path / "vague.csv", header, "01/02/2024;a;b;1.234")
    clear = write(tmp_path / "clear.csv", header, "01/02/2024;a;b;1.234", "13/02/2024;a;b;0,5")
    first = understood(clear).iloc[0]
    assert (first.timestamp.month, first.amount) == (2, 1234)
    with pytest.raises(LedgerhoundError, match=r"vague\.csv.*--decimal-mark"):
        ingest(ws, [clear, vague])
    with pytest.raises(LedgerhoundError, match=r"vague\.csv.*--date-order"):
        ingest(ws, [clear, vague], options=Options(decimal_mark="."))
    first = understood(vague, decimal_mark=".", date_order="mdy", timezone="Asia/Tokyo").iloc[0]
    assert (first.timestamp, first.amount) == (datetime(2024, 1, 1, 15, tzinfo=UTC), 1.234)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_windows_text_needs_no_option(tmp_path, encoding):
    rows = [f"{NOON},ann,bob,1"] * 5000
    (tmp_path / "a.csv").write_bytes("\r\n".join([HEADER, *rows, f"{NOON},Zoë,bob,1"]).encode(encoding))
    (tmp_path / "a.json").write_bytes(
        '[{"date": 1000000000, "from": "Zoë", "to": "b", "amount": 1}]'.encode(encoding)
    )
    assert preview(tmp_path / "a.csv", rows=5001).rows.sender.iloc[-1] == "Zoë"
    assert understood(tmp_path / "a.json").sender.tolist() == ["Zoë"]


def test_other_encodings_need_the_option(tmp_path):
    file = tmp_path / "a.csv"
    file.write_bytes(f"{HEADER}\n{NOON},Иван,bob,1\n".encode("cp1251"))
    assert "--encoding" in preview(file).notes[0]
    assert understood(file, encoding="cp1251").sender.tolist() == ["Иван"]


def test_unknown_columns_are_mapped_on_the_command_line(ws, tmp_path):
    file = write(tmp_path / "a.csv", "Date,Account,Paid to,Sum,Type,Block", "2024-03-25,ann,bob,2,wire,B")
    found = preview(file)
    assert (found.format, found.mapping) == (None, {"timestamp": "Date", "block": "Block"})
    assert "--column sender=" in found.problems[0]
    mapping = ["--column=sender=account", "--column=receiver=Paid to", "--column=amount=Sum", "--asset=EUR"]
    result = CliRunner().invoke(app, ["ingest", str(ws), str(file), *mapping, "--column=block="])
    assert "Transfers: 1 added" in result.stdout
    assert rows_in(ws, "sender", "receiver", "amount", "asset") == [("ann", "bob", 2, "EUR")]


def test_a_mapping_that_fits_no_file_is_refused(ws, tmp_path):
    with pytest.raises(LedgerhoundError, match="No file has the column 'Payer'"):
        ingest(ws, write(tmp_path / "a.csv", HEADER, ROW), options=Options(columns={"sender": "Payer"}))


def test_amlworld_accounts_are_bank_and_number(ws, tmp_path):
    header = "Timestamp,From Bank,Account,To Bank,Account,Amount Received,Receiving Currency,Amount Paid,"
    header += "Payment Currency,Payment Format,Is Laundering"
    ingest(
        ws,
        write(tmp_path / "a.csv", header, "2022/09/03 14:05,010,800E10,02,800E10,9,Euro,10,US Dollar,ACH,1"),
    )
    assert rows_in(ws, "sender", "receiver", "amount", "asset") == [
        ("010:800E10", "02:800E10", 10, "US Dollar")
    ]
    assert Workspace.open(ws).ledger().labels.empty


def test_our_own_export_reads_back_as_it_was(ws, tmp_path):
    row = {"timestamp": "2024-03-25 12:00:00.123456", "sender": "=ann", "receiver": "bob", "amount": "0.1"}
    row |= {"asset": "@WAX", "asset_contract": "fake", "memo": '\'=1+1\n"x"; -2 '}
    ingest(ws, write_json(tmp_path / "a.json", [row, row, row | {"asset": "WAX", "asset_contract": ""}]))
    export(ws, tmp_path / "out.csv", "transfers")
    assert ingest(ws, tmp_path / "out.csv").duplicate == 3
    ingest(tmp_path / "copy", tmp_path / "out.csv")
    assert transfers_in(tmp_path / "copy").equals(transfers_in(ws))


def test_simulated_data_marks_the_workspace(ws, tmp_path):
    table = pa.table({"timestamp": [NOON * 1e3], "sender": ["a"], "receiver": ["b"], "amount": [1e59]})
    pq.write_table(table.replace_schema_metadata({"ledgerhound.simulated": "true"}), tmp_path / "a.parquet")
    ingest(ws, tmp_path / "a.parquet")
    assert Workspace.open(ws).info()["simulated"]
    assert rows_in(ws, "amount", "amount_text") == [(1e59, "1" + "0" * 59)]


def test_a_files_own_floats_keep_their_digits_at_any_size(ws, tmp_path):
    texts = ["0", "0.00000012", "0.000001", "0.30000000000000004", "2", "9999999999.5", "12000000000", "1"]
    columns = {"timestamp": [NOON + n for n in range(8)], "sender": ["a"] * 8, "receiver": ["b"] * 8}
    columns |= {"amount": [*map(float, texts[:-1]), None], "nft_id": [None] * 7 + ["5"]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    ingest(ws, tmp_path / "a.parquet")
    assert rows_in(ws, "amount", "amount_text") == [(float(text), text) for text in texts]
    assert sorted(Workspace.open(ws).ledger().added_since(0, ["amount_text"])[0].to_pylist()) == sorted(
        texts * 2
    )

    pq.write_table(pa.table(columns | {"amount": [1.0, 1.0, -1.0, *[1.0] * 5]}), tmp_path / "b.parquet")
    with pytest.raises(LedgerhoundError, match=r"row 3: amount .* is negative"):
        ingest(ws, tmp_path / "b.parquet")


def test_files_without_rows_make_an_empty_workspace(ws, tmp_path):
    (tmp_path / "header.csv").write_text(HEADER)
    files = [tmp_path / "header.csv", write(tmp_path / "blank.csv"), write(tmp_path / "b.csv", HEADER, ",,,")]
    assert ingest(ws, files, labels=write(tmp_path / "labels.csv", "account,label")).added == 0
    assert Workspace.open(ws).info()["transfers"] == 0


def test_coverage_is_replaced_by_account(ws, tmp_path):
    file = write_csv(tmp_path / "a.csv", {"timestamp": NOON, "sender": "a", "receiver": "b", "amount": 1})
    ingest(ws, file, coverage=[{"account": name, "complete": False, "note": "capped"} for name in "ab"])
    ingest(ws, coverage=[{"account": "b", "complete": True}])
    assert Workspace.open(ws).ledger().table("coverage")["complete"].to_pylist() == [False, True]


def test_a_copy_with_the_hash_takes_over_the_value_and_the_pins_of_one_without(tmp_path):
    bare, hashed, workspace = tmp_path / "bare.csv", tmp_path / "hashed.csv", tmp_path / "ws"
    bare.write_text(f"{HEADER},value_usd\n{NOON},a,b,0.333333333333333,7\n{NOON},a,b,2,\n")
    hashed.write_text(f"{HEADER},tx_hash\n{NOON},a,b,0.333333333333333333,0xab\n")
    ingest(workspace, bare)
    casebook = Casebook(workspace)
    case = casebook.open_case("Theft")
    casebook.pin(case, dict.fromkeys(casebook.workspace.ledger().history(["a"]).id, "a"))

    assert [ingest(workspace, path).added for path in (hashed, bare, hashed)] == [0, 0, 0]

    history = casebook.workspace.ledger().history(["a"])
    assert history.dropna(subset="tx_hash").value_usd.tolist() == [7]
    assert sorted(casebook.case(case).pins) == sorted(history.id)
    assert len(history) == 2


@pytest.mark.parametrize("ending", [".0", "E+00", ".000000000000000000e+00"])
def test_ones_and_zeros_that_were_saved_as_floats_keep_their_meaning(ws, tmp_path, ending):
    one, zero = f"1{ending}", f"0{ending}"
    rows = [f"{NOON},a,b,1,{one},{zero}", f"{NOON},a,b,2,{zero},{zero}", f"{NOON},a,b,3,{one},{one}"]
    labels = write(tmp_path / "labels.csv", "account,label", f"a,{one}", f"b,{zero}")
    ingest(ws, [write(tmp_path / "a.csv", f"{HEADER},status,isError", *rows), labels])
    assert rows_in(ws, "amount") == [(1,)]
    assert Workspace.open(ws).ledger().labels.label.to_dict() == {"a": 1, "b": 0}
