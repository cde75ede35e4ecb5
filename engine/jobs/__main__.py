"""A job's process."""

import json
import os
import sys
import threading
import time
from pathlib import Path

from engine.errors import LedgerhoundError
from engine.jobs.job import write_json
from engine.jobs.tasks import TASKS
from engine.progress import Progress
from engine.store import Workspace

SECONDS_BETWEEN_REPORTS = 0.25


def progress_to(status: Path) -> Progress:
    lock = threading.Lock()
    last_stage, last_time = "", 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_stage, last_time
        with lock:
            if stage != last_stage or time.monotonic() - last_time > SECONDS_BETWEEN_REPORTS:
                last_stage, last_time = stage, time.monotonic()
                write_json(status, {"stage": stage, "done": min(max(float(done), 0.0), 1.0)})

    return report


def work(folder: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # Browsing comes first.
    task = json.loads((folder / "task.json").read_bytes())
    status = folder / "status.json"
    try:
        workspace = Workspace.open(folder.parent.parent)
        report = TASKS[task["kind"]].work(workspace, progress_to(status), **task["arguments"])
    except (LedgerhoundError, OSError) as error:
        write_json(status, {"state": "failed", "report": str(error).splitlines()})
    else:
        write_json(status, {"state": "done", "done": 1.0, "report": report})


work(Path(sys.argv[1]))
