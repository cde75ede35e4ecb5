"""A job's process."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from engine.errors import LedgerhoundError
from engine.jobs.job import active_jobs, start_job, write_json
from engine.jobs.tasks import TASKS
from engine.memory import reuse_freed_memory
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


def score_again(workspace: Workspace, progress: Progress) -> None:
    """Start a job of its own, with its own outcome. A ranking under way has not seen the new histories."""
    while any(job.kind in ("train", "score") for job in active_jobs(workspace)):
        progress("Waiting to score the new histories", 1)
        time.sleep(SECONDS_BETWEEN_REPORTS)
    with suppress(LedgerhoundError):  # Somebody else has just started one.
        start_job(workspace, "score")


def work(folder: Path) -> None:
    reuse_freed_memory()
    if hasattr(os, "nice"):
        os.nice(5)  # Browsing comes first.
    asked = json.loads((folder / "task.json").read_bytes())
    task, status = TASKS[asked["kind"]], folder / "status.json"
    progress = progress_to(status)
    try:
        workspace = Workspace.open(folder.parent.parent)
        before = workspace.manifest
        report = task.work(workspace, progress, **asked["arguments"])
        if task.then_score and before.runs and workspace.manifest != before:
            score_again(workspace, progress)
    except (LedgerhoundError, OSError) as error:
        write_json(status, {"state": "failed", "report": str(error).splitlines()})
    else:
        write_json(status, {"state": "done", "done": 1.0, "report": report})


work(Path(sys.argv[1]))
