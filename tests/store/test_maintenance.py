import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from engine.cli import app
from engine.errors import LedgerhoundError
from engine.store import Casebook, Workspace, backup, check, new_run, prune
from engine.store.seals import UNSEALED, seal, verify_seal
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run


@pytest.fixture
def workspace(tmp_path):
    rows = [transfer(f"payer{n}", "thief", n + 1, minute=n, tx_hash=f"tx{n}") for n in range(50)]
    workspace = make_workspace(tmp_path / "ws", rows, labels={"thief": 1})
    make_run(workspace, {"thief": 0.9})
    Casebook(workspace).give_verdict(["thief"], "fraud", "drained fifty wallets")
    return workspace


def files(workspace):
    return sorted(
        [*workspace.root.glob("data/*"), *workspace.root.glob("runs/*/*"), Casebook(workspace).path]
    )


def test_a_backup_is_a_workspace_with_the_same_content(workspace, tmp_path):
    (workspace.root / "uploads").mkdir()

    result = CliRunner().invoke(app, ["backup", str(workspace.root), str(tmp_path / "copy")])

    copy = Workspace.open(tmp_path / "copy")
    assert result.exit_code == 0
    assert copy.ledger().history(["thief"]).equals(workspace.ledger().history(["thief"]))
    assert copy.latest_run().scores.equals(workspace.latest_run().scores)
    assert Casebook(copy).record().equals(Casebook(workspace).record())
    assert not (copy.root / "uploads").exists()


def test_work_goes_on_during_a_backup(workspace, tmp_path):
    before = workspace.info()

    def work(stage, done):
        if done == 0:
            make_workspace(workspace.root, [transfer("late", "thief")], labels={"late": 0})
            make_run(workspace, {"late": 0.1})
            Casebook(workspace).give_verdict(["late"], "victim")

    copy = backup(workspace, tmp_path / "copy", work)

    assert copy.info() == before != workspace.info()


def test_backups_hold_whole_decisions_while_verdicts_pour_in(workspace, tmp_path):
    stop = threading.Event()

    def decide():
        for number in range(10_000):
            Casebook(workspace).give_verdict([f"{number}-{each}" for each in range(10)], "cleared")
            if stop.wait(0.001):
                return

    with ThreadPoolExecutor(1) as pool:
        deciding = pool.submit(decide)
        try:
            copies = [backup(workspace, tmp_path / f"copy{number}") for number in range(4)]
        finally:
            stop.set()
        deciding.result()

    assert [len(Casebook(copy).verdicts()) % 10 for copy in copies] == [1] * 4


def test_a_backup_replaces_nothing(workspace, tmp_path):
    backup(workspace, tmp_path / "copy")

    with pytest.raises(LedgerhoundError, match="already exists"):
        backup(workspace, tmp_path / "copy")
    with pytest.raises(LedgerhoundError, match="inside the workspace"):
        backup(workspace, workspace.root / "copy")


def test_a_damaged_workspace_still_gets_its_notes_saved(workspace, tmp_path):
    segment = workspace.root / "data" / workspace.manifest.legs[0][0]
    segment.unlink()

    with pytest.raises(LedgerhoundError, match=segment.name):
        backup(workspace, tmp_path / "copy")
    assert Casebook(tmp_path / "copy").verdicts().reason.tolist() == ["drained fifty wallets"]


def test_every_file_that_is_cut_short_is_named(workspace, tmp_path):
    assert check(workspace) == []
    for number, path in enumerate(files(workspace)):
        copy = shutil.copytree(workspace.root, tmp_path / str(number))
        damaged = copy / path.relative_to(workspace.root)
        damaged.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

        (problem,) = check(copy)
        assert str(damaged) in problem


def test_a_seal_shows_any_flipped_bit_of_the_data(tmp_path):
    path, table = tmp_path / "table.arrow", pa.table({"score": [0.25, 0.5]})
    with pa.ipc.new_file(path, table.schema, metadata=UNSEALED) as writer:
        writer.write_table(table)
    seal(path)
    verify_seal(path)
    sound = path.read_bytes()
    assert pa.ipc.open_file(sound).read_all().equals(table)

    for place in range(0, len(sound) // 2, 7):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        with pytest.raises(ValueError, match="checksum"):
            verify_seal(path)


def test_pruning_keeps_the_newest_runs_and_the_models_that_score_needs(workspace):
    first = workspace.latest_run()
    trained, *scored = (make_run(workspace, {}, summary={"kind": kind}) for kind in ["train"] + ["score"] * 3)

    assert prune(workspace, keep=2) == [first.id, scored[0].id]
    assert workspace.manifest.runs == [trained.id, scored[1].id, scored[2].id]
    assert {folder.name for folder in workspace.root.glob("runs/*")} == set(workspace.manifest.runs)
    assert check(workspace) == []
    assert len(Casebook(workspace).verdicts()) == 1


def test_a_second_job_gets_a_plain_message(workspace):
    with new_run(workspace), pytest.raises(LedgerhoundError, match="Another job is working"):
        prune(workspace)


def test_writers_queue(workspace):
    def add(number):
        make_workspace(workspace.root, [transfer(f"writer{number}", "thief")])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))

    assert workspace.info()["transfers"] == 54


@pytest.mark.parametrize("command", ["info", "check", "prune"])
def test_a_newer_format_is_refused(workspace, command):
    (workspace.root / "manifest.json").write_text(json.dumps({"format": 99, "unheard_of": True}))

    error = CliRunner().invoke(app, [command, str(workspace.root)]).exception

    assert isinstance(error, LedgerhoundError)
    assert "Upgrade Ledgerhound" in str(error)
