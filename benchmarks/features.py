"""Transfers to account features, beside IBM Snap ML's GraphFeaturePreprocessor (`pip install snapml`)."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.graph import Clock, Graph, Unit, build_graph
from engine.ingest import ingest
from engine.store import Ledger, Workspace
from engine.workers import thread_count, workers


def ours(ledger: Ledger) -> None:
    """From the workspace's files to every account's own and neighbour features, slices and snapshots."""
    with tempfile.TemporaryDirectory() as folder, workers() as pool:
        graph = Graph.inside(Path(folder))
        build_graph(ledger, graph, Unit.of(ledger), Clock.of(ledger), pool)
        list(pool.map(lambda chunk: len(graph.context(np.arange(chunk.start, chunk.stop))), graph.chunks()))


def snap_ml(edges: NDArray[np.float64]) -> None:
    """Its default features, from numbered edges that are already sorted and in memory."""
    from snapml import GraphFeaturePreprocessor

    peer = GraphFeaturePreprocessor()
    peer.set_params({"num_threads": thread_count(), "vertex_stats_cols": [4]})
    peer.fit_transform(edges)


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


def race(path: Path, repeats: int) -> str:
    edges = numbered_edges(path)
    with tempfile.TemporaryDirectory() as folder:
        ingest(folder, [path])
        ledger = Workspace.open(folder).ledger()
        ours(ledger)  # loads the compiled kernels
        rounds = [(seconds(lambda: ours(ledger)), seconds(lambda: snap_ml(edges))) for _ in range(repeats)]
    our_rate, peer_rate = (len(edges) / median(times) for times in zip(*rounds, strict=True))
    rates = f"{our_rate:,.0f} | {peer_rate:,.0f} | {our_rate / peer_rate:.1f}"
    return f"| {path.parent.name} | {len(edges):,} | {rates} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.features", description=__doc__)
    parser.add_argument("transfers", nargs="+", type=Path, help="Parquet files of transfers")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Data | Transfers | Ours, a second | Snap ML, a second | Times faster |\n|---|---|---|---|---|")
    for path in options.transfers:
        print(race(path, options.repeats), flush=True)


if __name__ == "__main__":
    main()
