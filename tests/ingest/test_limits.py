import gzip

import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest, limits
from engine.ingest.reading import documents, sources, text
from tests.ingest.files import HEADER, NOON

ROW = f"{NOON},a,b,1"
TOO_DEEP = limits.MAX_JSON_DEPTH * 1000


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", f"{HEADER},memo\n{ROW},{'x' * 70_000}", "row 2: memo .* limit of 65,536"),
        ("a.csv", f"{HEADER}\n{NOON},{'x' * 300},b,1", "row 2: sender .* limit of 256"),
        ("a.csv", f"{HEADER},input\n{ROW},{'x' * 3 * limits.MB}\n", "limit of 1 MB"),
        ("a.csv", "x" * 3 * limits.MB, "limit of"),
        ("a.json", "[" * TOO_DEEP + "]" * TOO_DEEP, "limit of 100 levels"),
        ("a.yaml", "tags: " + "[" * 200 + "]" * 200, "limit of 100 levels"),
        ("a.json", "[" + '"a",' * limits.MB + '"a"]', "limit of 2 MB"),
        ("a.json.gz", gzip.compress(b"\n" * 2 * limits.MB), "200 times its size"),
        ("a.csv.gz", gzip.compress(f"{HEADER}\n".encode() + b"\n" * 2 * limits.MB), "200 times its size"),
        ("a.csv.gz", gzip.compress(f"{HEADER}\n{ROW}\n".encode())[:-9], "cannot be read"),
        ("a.csv", f'{HEADER},memo\n{ROW},"open\n{ROW},x\n{ROW},y\n', "quot"),
        ("a.parquet", "PAR1", "cannot be read"),
        ("a.xlsx", "PK", "cannot be read"),
        ("a.zip", "PK", "cannot be read"),
        ("a.json", '{"result": [\n{"a": ', "not valid JSON at line 2"),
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
