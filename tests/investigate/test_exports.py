import csv
import io

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from engine.cli.app import app
from engine.errors import LedgerhoundError
from engine.investigate import csv_bytes, export, exports, write_csv
from engine.store import Casebook, Workspace, unguard_formulas
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

NAMES = ["1e5", "00123", "nan", ".a.b", "0xAb", "a-b", "名前"]


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def written(text):
    return list(
        csv.reader(io.StringIO(csv_bytes(pd.DataFrame({"a": [text], "b": -1})).decode(), newline=""))
    )[1]


@pytest.fixture
def workspace(tmp_path):
    exact = "1.000000000000000001"
    rows = [transfer(name, "hub", minute=-n, memo="=1+1", amount_text=exact) for n, name in enumerate(NAMES)]
    workspace = make_workspace(tmp_path / "ws", rows, {"nan": 1})
    make_run(
        workspace, {name: 1 - n * 1e-15 for n, name in enumerate(NAMES)}, reasons={"1e5": "Why; and why"}
    )
    return workspace


def test_the_ranking_keeps_names_order_and_verdicts(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "CHUNK_ROWS", 3)
    Casebook(workspace).give_verdict(["00123"], "cleared")

    assert export(workspace, tmp_path / "out.csv") == 8

    rows = read(tmp_path / "out.csv")
    assert list(rows[0])[:9] == [
        *("rank", "account", "score", "flagged", "label"),
        *("contrastive_score", "temporal_score", "anomaly_score", "reasons"),
    ]
    assert [row["account"] for row in rows] == [*NAMES, "hub"]
    assert [float(row["score"]) for row in rows] == sorted(
        {float(row["score"]) for row in rows}, reverse=True
    )
    assert [(row["flagged"], row["label"]) for row in rows[:3]] == [
        ("true", ""),
        ("false", "0"),
        ("true", "1"),
    ]


def test_the_command_writes_each_table(workspace, tmp_path):
    def run(*options):
        result = CliRunner().invoke(app, ["export", str(workspace.root), str(tmp_path / "out.csv"), *options])
        assert result.exit_code == 0, result.output
        return read(tmp_path / "out.csv")

    assert run("--what", "cases") == []
    Casebook(workspace).open_case("@title", ["nan", "absent"])
    Casebook(workspace).open_case("Empty")

    assert [row["rank"] for row in run("--top", "2")] == ["1", "2"]
    cases = [(row["title"], row["account"], row["rank"]) for row in run("--what", "cases")]
    assert cases == [("'@title", "nan", "3"), ("'@title", "absent", ""), ("Empty", "", "")]
    transfers = run("--what", "transfers")
    assert [row["sender"] for row in transfers] == NAMES[::-1]
    assert {(row["amount"], row["memo"]) for row in transfers} == {("1.000000000000000001", "'=1+1")}


def test_an_empty_workspace_gives_a_header_or_a_plain_message(tmp_path):
    workspace = Workspace.create(tmp_path / "ws")
    assert export(workspace, tmp_path / "out.csv", "transfers") == 0
    with pytest.raises(LedgerhoundError, match="no ranking yet"):
        export(workspace, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("timestamp,sender,receiver,amount,")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r\n =1", "\uff1d1"])
def test_formulas_are_made_text(text):
    assert written(text) == [f"'{text}", "-1"]


def test_a_formula_after_a_semicolon_is_made_text():
    assert written("a;=1+1")[0] == "a;'=1+1"


@given(st.text("a;'\"=-, \t\n"))
def test_guarding_can_be_undone(text):
    cell = written(text)[0]
    assert unguard_formulas(pa.array([cell])).to_pylist() == [text]
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def chunks():
        yield pd.DataFrame({"a": [1]})
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(LedgerhoundError, match=r"out\.csv: No space"):
        write_csv(tmp_path / "out.csv", chunks())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]
