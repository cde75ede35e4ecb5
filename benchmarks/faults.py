"""Kill `ingest`, `remove`, `collect`, `train` and `score` at random moments, and fill the disk under them.

    python -m benchmarks.faults [--kills 50] [--fills 10] [--small-disk DIR] [COMMAND...]

After each fault the workspace must be undamaged, in its old state or its new one, with its whole case
record. The same command must then succeed and leave nothing behind. `collect` publishes each hop, so for it
the state after a whole hop counts as old too.

`--small-disk` names a folder on a small file system of its own, such as a 32 MB tmpfs, which is really
filled. Without it, a limit on the size of files stands in for a full disk.
"""

import argparse
import multiprocessing
import os
import random
import resource
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from engine import cli
from engine.ingest import ingest
from engine.simulate import simulate
from engine.store import CASEBOOK_NAME, MANIFEST_NAME, Casebook, Workspace, check
from tests.collect.servers import Wax

COMMANDS = ("ingest", "remove", "collect", "train", "score")
LARGEST_DISK_TO_FILL = 256 * 2**20

# Commands are forked from a process that has done their imports, so that kills fall in real work.
_PROCESSES = multiprocessing.get_context("forkserver")
_MODEL_IMPORTS = [
    *(f"engine.ranking.{name}" for name in ("training", "scoring")),
    *(f"pyod.models.{name}" for name in ("auto_encoder", "cblof", "iforest")),
    *(f"torch.{name}" for name in ("onnx", "profiler")),
]


class Broken(Exception):
    """A promise was not kept."""


class State(NamedTuple):
    data: tuple[Any, ...]
    runs: int

    @classmethod
    def of(cls, root: Path) -> "State":
        ledger = Workspace.open(root).ledger()
        sizes = [len(ledger.table(name)) for name in ("offers", "tags", "coverage")]
        return cls((ledger.data_hash, ledger.manifest.counts, sizes), len(ledger.manifest.runs))


def _command(arguments: list[str], file_limit: int | None, parent: Connection) -> None:
    """Run in a child. Say when work begins, then send None for success or the error that a user would see."""
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    if file_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    sys.argv = ["ledgerhound", *arguments]
    parent.send(None)
    try:
        cli.main()
    except SystemExit as stop:
        parent.send(str(stop.code) if stop.code else None)
    except BaseException:
        parent.send(traceback.format_exc())


def run(
    arguments: list[str], *, kill_after: float | None = None, file_limit: int | None = None
) -> tuple[str | None, float]:
    """The command's error, if any, and how long it worked."""
    reading, writing = _PROCESSES.Pipe(duplex=False)
    child = _PROCESSES.Process(target=_command, args=(arguments, file_limit, writing))
    child.start()
    writing.close()
    try:
        reading.recv()
        started = time.monotonic()
        error = reading.recv() if reading.poll(kill_after) else "killed"
        return error, time.monotonic() - started
    except EOFError:
        child.join()
        raise Broken(f"`{arguments[0]}` crashed with exit code {child.exitcode}") from None
    finally:
        child.kill()
        child.join()


@dataclass
class Trial:
    """One command, tried again and again on copies of the `base` workspace."""

    arguments: list[str]
    base: Path
    root: Path
    first_step: list[str] | None = None  # a command that does as much as this one publishes on its way

    def __post_init__(self) -> None:
        self._old, self._record = State.of(self.base), Casebook(self.base).record()
        self._seconds = 0.0
        self._halfway = self._undisturbed(self.first_step) if self.first_step else self._old
        self._new = self._undisturbed(self.arguments)
        sizes = [path.stat().st_size for path in _files(self.root) - _files(self.base, self.root)]
        # Scratch files come and go, so a command needs more room than it ends up using.
        self._largest_file, self._bytes = max(sizes), 2 * sum(sizes)

    def kill(self, share: float) -> str:
        """Kill the command after this share of its usual time, and say which state it left."""
        self._restore()
        error, seconds = run(self.arguments, kill_after=share * self._seconds)
        if error is None:
            self._seconds = seconds
        return self._judge(error)

    def fill(self, share: float, really: bool) -> str:
        """Leave the command this share of the room that it needs, and say which state it left."""
        self._restore()
        if really:
            with _room_for(int(share * self._bytes), self.root.parent):
                error, _ = run(self.arguments)
                self._check_whole()
        else:
            error, _ = run(self.arguments, file_limit=int(share * self._largest_file))
        return self._judge(error)

    def _undisturbed(self, arguments: list[str]) -> State:
        self._restore()
        error, self._seconds = run(arguments)
        if error:
            raise Broken(f"with no fault: {error}")
        return State.of(self.root)

    def _restore(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(self.base, self.root)

    def _judge(self, error: str | None) -> str:
        if error and error != "killed" and (not error.startswith("Error: ") or "damaged" in error):
            raise Broken(f"no plain message: {error}")
        left = self._check_whole()
        if left != self._new and (left not in (self._old, self._halfway) or error is None):
            raise Broken(f"a state that is neither the old nor the new: {left}")
        # A file that has been removed cannot be removed again.
        if (error := run(self.arguments)[0]) and not (left == self._new and "not among the files" in error):
            raise Broken(f"running it again failed: {error}")
        if self._check_whole() != (self._new.data, left.runs + self._new.runs - self._old.runs):
            raise Broken("running it again gave another result")
        if leftovers := _leftovers(self.root):
            raise Broken(f"left behind: {leftovers}")
        return "new" if left == self._new else "old"

    def _check_whole(self) -> State:
        if problems := check(self.root):
            raise Broken(problems[0])
        if not Casebook(self.root).record().equals(self._record):
            raise Broken("the case record changed")
        return State.of(self.root)


def _files(folder: Path, moved_to: Path | None = None) -> set[Path]:
    return {(moved_to or folder) / path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def _leftovers(root: Path) -> list[str]:
    manifest = Workspace.open(root).manifest
    expected = {
        MANIFEST_NAME,
        CASEBOOK_NAME,
        "data",
        "runs",
        *manifest.files(),
        *manifest.retired,
        *manifest.runs,
    }
    found = (path for pattern in ("*", "data/*", "runs/*") for path in root.glob(pattern))
    return [path.name for path in found if path.name not in expected and not _is_marker(path)]


def _is_marker(path: Path) -> bool:
    """Such as a lock."""
    return path.name.startswith(".") and path.is_file() and path.stat().st_size == 0


@contextmanager
def _room_for(size: int, folder: Path) -> Iterator[None]:
    free = shutil.disk_usage(folder).free
    if free > LARGEST_DISK_TO_FILL:
        raise SystemExit(
            f"{folder} has {free:,} bytes free, so it is not a small disk and will not be filled."
        )
    with tempfile.TemporaryFile(dir=folder) as ballast:
        with suppress(OSError):
            os.posix_fallocate(ballast.fileno(), 0, free - size)
        yield


@contextmanager
def trials(commands: Sequence[str], disk: Path | None = None) -> Iterator[dict[str, Trial]]:
    """A trial of each command, on a small simulated workspace with verdicts and notes."""
    needs_models = bool({"train", "score"} & set(commands))
    _PROCESSES.set_forkserver_preload([__name__, "engine.ingest.collect", *_MODEL_IMPORTS * needs_models])
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory(dir=disk) as place,
        Wax(25) as wax,
    ):
        folder, root = Path(scratch), Path(place, "workspace")
        base = _base_workspace(folder)
        more = simulate(folder / "more", accounts=500, transfers=20_000, seed=1).transfers.parent
        for number in range(600):
            wax.pay("alice", f"friend{number % 5 + 1}", number + 1, second=number // 3)
        (folder / "quick.toml").write_text('preset = "quick"')
        first_hop = ["--chain", "wax", "alice", "--endpoint", wax.url]
        options = {
            "ingest": [str(more)],
            "remove": [str(folder / "mistake" / "transfers.parquet")],
            "collect": [*first_hop, "--hops", "1"],
            "train": ["--config", str(folder / "quick.toml"), "--device", "cpu"],
            "score": ["--device", "cpu"],
        }
        if needs_models and (error := run(["train", str(base), *options["train"]])[0]):
            raise Broken(error)
        steps = {"collect": ["collect", str(root), *first_hop]}
        yield {
            name: Trial([name, str(root), *options[name]], base, root, steps.get(name)) for name in commands
        }


def _base_workspace(folder: Path) -> Path:
    economy = simulate(folder / "economy", accounts=2000, transfers=6000)
    ingest(folder / "base", economy.transfers.parent)
    ingest(folder / "base", simulate(folder / "mistake", accounts=500, transfers=2000, seed=2).transfers)
    casebook = Casebook(folder / "base", "analyst")
    casebook.give_verdict(list(economy.fraud)[:3], "fraud", "Victims' reports match the transfers.")
    casebook.add_note(casebook.open_case("Giveaway", economy.fraud), "This note must survive everything.")
    return folder / "base"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", default=COMMANDS)
    parser.add_argument("--kills", type=int, default=50, help="for each command")
    parser.add_argument("--fills", type=int, default=10, help="for each command")
    parser.add_argument("--small-disk", type=Path, metavar="DIR")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, failures = random.Random(options.seed), 0
    with trials(options.commands, options.small_disk) as each:
        for trial in each.values():
            for fault, count in (("killed", options.kills), ("disk full", options.fills)):
                outcomes = Counter[str]()
                for number in range(count):
                    share = (number + rng.random()) / count
                    try:
                        left = (
                            trial.kill(share)
                            if fault == "killed"
                            else trial.fill(share, bool(options.small_disk))
                        )
                    except Broken as broken:
                        print(f"{trial.arguments[0]}, {fault} at {share:.0%}: {broken}", file=sys.stderr)
                        left = "broken"
                    outcomes[left] += 1
                failures += outcomes["broken"]
                counts = ", ".join(f"{outcomes[name]} {name}" for name in ("old", "new", "broken"))
                print(f"{trial.arguments[0]:<8} {fault:<10} {counts}", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
