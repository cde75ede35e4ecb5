"""Where per-partition work runs: this machine's threads, or a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from engine.errors import LedgerhoundError

# Each thread holds a partition in memory, so a machine with many cores must not take them all.
MAX_THREADS = 8


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


@contextmanager
def workers(scheduler: str | None = None) -> Iterator[Executor]:
    """An executor for tasks that can be pickled, and repeated if a worker dies."""
    if scheduler is None:
        pool = ThreadPoolExecutor(thread_count())
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise LedgerhoundError("--scheduler needs Dask: install Ledgerhound's [cluster] extra.") from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LedgerhoundError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)
