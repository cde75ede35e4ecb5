import gzip
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest, limits
from engine.ingest.reading import documents, sources, text
from tests.ingest.files import HEADER, NOON

ROW = f"{NOON},a,b,1"
TOO_DEEP = 100_000


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", f"{HEADER},memo\n{ROW},{'x' * 70_000}", "row 2: memo .* limit of 65,536"),
        ("a.csv", f"{HEADER}\n{NOON},{'x' * 300},b,1", "row 2: sender .* limit of 256"),
        ("a.csv", f"{HEADER},input\n{ROW},{'x' * 3 * limits.MB}\n", "limit of 1 MB"),
        ("a.csv", "x" * 3 * limits.MB, "limit of"),
        ("a.json", "[" * TOO_DEEP + "]" * TOO_DEEP, "nested too deeply"),
        ("a.json", '{"a":' * TOO_DEEP + "1" + "}" * TOO_DEEP, "nested too deeply"),
        ("a.yaml", "tags: " + "[" * 200 + "]" * 200, "limit of 100 levels"),
        ("a.json", "[" + '"a",' * limits.MB + '"a"]', "limit of 2 MB"),
        ("a.json.gz", gzip.compress(b"\n" * 2 * limits.MB), "200 times its size"),
        ("a.csv.gz", gzip.compress(f"{HEADER}\n".encode() + b"\n" * 2 * limits.MB), "200 times its size"),
        ("a.csv.gz", gzip.compress(f"{HEADER}\n{ROW}\n".encode())[:-9], "cannot be read"),
        ("a.csv", f'{HEADER},memo\n{ROW},"open\n{ROW},x\n{ROW},y\n', "quot"),
        ("a.parquet", "PAR1", "cannot be read"),
        ("a.xlsx", "PK", "cannot be read"),
        ("a.zip", "PK", "cannot be read"),
        ("a.json", '{"result": [\n{"a": ', "not valid JSON at line 2, column 7"),
        ("a.jsonl", '"a"\n{"b"\n', "row 2: not valid JSON"),
        ("a.yaml", "a: [", "not valid YAML"),
    ],
    ids=lambda value: value[:20] if len(value) < 50 else "content",
)
def test_oversized_and_damaged_files_are_refused_by_name(ws, tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(text, "MAX_ROW_MB", 1)
    monkeypatch.setattr(sources, "FREE_EXPANSION_MB", 1)
    monkeypatch.setattr(sources, "MAX_DOCUMENT_MB", 2)
    monkeypatch.setattr(documents, "MAX_DOCUMENT_MB", 2)
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(LedgerhoundError, match=f"{name}.*{cause}"):
        ingest(ws, tmp_path / name)
    assert not ws.exists()


def one_long_memo_repeated(path, rows=200_000):
    def repeated(text):
        return pa.DictionaryArray.from_arrays(pa.repeat(0, rows), [text])

    texts = {"timestamp": NOON, "sender": "a", "receiver": "b", "amount": "1", "memo": "x" * 60_000}
    pq.write_table(pa.table({name: repeated(text) for name, text in texts.items()}), path, store_schema=False)


def cells_in_opposite_corners(path):
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    cells = '<row r="1"><c r="A1"><v>1</v></c></row><row r="6000"><c r="XFD6000"><v>1</v></c></row>'
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Type="{kinds}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": '<workbook><sheets><sheet name="S" sheetId="1" r:id="s"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="s" Type="{kinds}/worksheet" '
        'Target="worksheets/s.xml"/></Relationships>',
        "xl/worksheets/s.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory holds only on Linux")
@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.parquet", one_long_memo_repeated, "200 times its size"),
        ("a.xlsx", cells_in_opposite_corners, "512 MB of memory"),
    ],
)
def test_a_small_file_that_spells_out_gigabytes_is_refused_under_a_cap(ws, tmp_path, name, write, cause):
    write(tmp_path / name)
    capped = ["sh", "-c", 'ulimit -d 3000000; ulimit -t 20; exec "$@"', "sh"]
    command = [sys.executable, "-m", "engine.cli", "ingest", ws, tmp_path / name]

    refusal = subprocess.run([*capped, *command], capture_output=True, text=True, check=False).stderr

    assert name in refusal and cause in refusal
    assert not ws.exists()
