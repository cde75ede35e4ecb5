"""Transfers to account features, beside IBM Snap ML's GraphFeaturePreprocessor (`pip install snapml`)."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.graph import Clock, Graph, Plan, Unit
from engine.ingest import ingest
from engine.memory import reuse_freed_memory
from engine.store import Workspace
from engine.workers import thread_count, workers

TRANSFERS_PER_ACCOUNT = 33  # as in the WAX paper's largest set
ROWS_AT_ONCE = 8192  # as in scoring


def ours(workspace: str) -> None:
    """From the workspace's files to every account's own and neighbour features, slices and snapshots."""
    # A copy, which remembers nothing of an earlier round.
    ledger = replace(Workspace.open(workspace).ledger())
    with tempfile.TemporaryDirectory() as folder, workers() as pool:
        graph = Graph.inside(Path(folder))
        names = list(graph.catalogue(ledger))
        graph.build(ledger, Plan(names, Unit.of(ledger), Clock.of(ledger), ledger.keys[:0]), pool)
        batches = np.array_split(np.arange(len(graph)), len(graph) // ROWS_AT_ONCE + 1)
        with graph.kept.holding("shared"):
            list(pool.map(lambda rows: len(graph.table(graph.subjects(rows), names)), batches))


def snap_ml(edges: NDArray[np.float64], batch: int | None) -> None:
    """Its default features, from numbered edges that are already sorted and in memory."""
    from snapml import GraphFeaturePreprocessor

    peer = GraphFeaturePreprocessor()
    peer.set_params({"num_threads": thread_count(), "vertex_stats_cols": [4]})
    for start in range(0, len(edges), batch or len(edges)):
        peer.transform(edges[start:][:batch])


def write_without_hubs(path: Path, transfers: int) -> None:
    """A year of transfers among accounts that are all as busy, which suits the peer best."""
    random = np.random.default_rng(0)
    senders, receivers = random.integers(transfers // TRANSFERS_PER_ACCOUNT, size=(2, transfers)).astype(str)
    times = pd.to_datetime(random.integers(365 * 86_400, size=transfers), unit="s", origin="2020-01-01")
    columns = {"timestamp": times, "sender": senders, "receiver": receivers}
    pd.DataFrame(columns | {"amount": random.lognormal(size=transfers)}).to_parquet(path)


def numbered_edges(path: Path) -> NDArray[np.float64]:
    transfers = pd.read_parquet(path, columns=["timestamp", "sender", "receiver", "amount"]).sort_values(
        "timestamp"
    )
    ends = pd.factorize(pd.concat([transfers.sender, transfers.receiver]))[0].reshape(2, -1)
    seconds = (transfers.timestamp - transfers.timestamp.min()).dt.total_seconds()
    return np.column_stack([np.arange(len(transfers)), *ends, seconds, transfers.amount.astype(float)])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(name: str, path: Path, batch: int | None, repeats: int) -> str:
    edges = numbered_edges(path)
    with tempfile.TemporaryDirectory() as folder:
        ingest(folder, [path])
        ours(folder)  # loads the compiled kernels
        rounds = [
            (seconds(lambda: ours(folder)), seconds(lambda: snap_ml(edges, batch))) for _ in range(repeats)
        ]
    our_rate, peer_rate = (len(edges) / median(times) for times in zip(*rounds, strict=True))
    rates = f"{our_rate:,.0f} | {peer_rate:,.0f} | {our_rate / peer_rate:.1f}"
    return f"| {name} | {len(edges):,} | {rates} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.features", description=__doc__)
    parser.add_argument("transfers", nargs="*", type=Path, help="Parquet files of transfers")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--without-hubs", type=int, metavar="TRANSFERS", help="also race on generated transfers"
    )
    parser.add_argument("--batch", type=int, help="give the peer this many at a time, not all at once")
    options = parser.parse_args()
    reuse_freed_memory()  # as the commands do; the peer shares the process
    print("| Data | Transfers | Ours, a second | Snap ML, a second | Times faster |\n|---|---|---|---|---|")
    for path in options.transfers:
        print(race(path.parent.name, path, options.batch, options.repeats), flush=True)
    if options.without_hubs:
        with tempfile.TemporaryDirectory() as folder:
            write_without_hubs(path := Path(folder, "transfers.parquet"), options.without_hubs)
            print(race("generated, without hubs", path, options.batch, options.repeats))


if __name__ == "__main__":
    main()
