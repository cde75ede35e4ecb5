"""Elliptic's three files for its real graph and labels, with structural features in place of the given ones.

    python -m benchmarks.elliptic_structural SOURCE TARGET

SOURCE holds elliptic_txs_edgelist.csv, elliptic_txs_classes.csv and time_steps.csv (txId, time_step). The
result tests the plumbing at full size. Its accuracy says nothing about that on the real features.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse
import typer
from numpy.typing import NDArray
from pyarrow import csv

COLUMNS = 165
HOPS = 3
EDGES, CLASSES, FEATURES = (f"elliptic_txs_{name}.csv" for name in ("edgelist", "classes", "features"))


def structural_features(paid: scipy.sparse.csr_array) -> NDArray[np.float32]:
    """Degrees, triangles and walks, then their mean and maximum on each side. No labels."""
    sides = (paid.T.tocsr(), paid)
    linked = (paid + paid.T).sign()
    own = [(linked @ linked).multiply(linked).sum(axis=1)]
    for side in (*sides, linked):
        walks = np.ones(paid.shape[0])
        for _ in range(HOPS):
            walks = side @ walks
            own.append(walks)
    own = list(np.log1p(own))
    means = [side @ column / np.maximum(side.sum(axis=1), 1) for side in sides for column in own]
    most = [side.multiply(column[None]).max(axis=1).toarray() for side in sides for column in own]
    features = np.array([*own, *means, *most], np.float32).T
    return (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)


def write_files(source: Path, target: Path) -> None:
    """Write the three files into TARGET. The features are padded with zeros to Elliptic's 165 columns."""
    nodes = pd.read_csv(source / "time_steps.csv")
    ends = [pd.Index(nodes.txId).get_indexer(ids) for _, ids in pd.read_csv(source / EDGES).items()]
    features = structural_features(scipy.sparse.csr_array((np.ones(len(ends[0])), ends), (len(nodes),) * 2))
    columns = [nodes.txId, nodes.time_step, *np.pad(features, [(0, 0), (0, COLUMNS - features.shape[1])]).T]
    target.mkdir(parents=True, exist_ok=True)
    table = pa.table(columns, [str(number) for number in range(len(columns))])
    csv.write_csv(table, target / FEATURES, csv.WriteOptions(include_header=False))
    for name in (EDGES, CLASSES):
        shutil.copyfile(source / name, target / name)


if __name__ == "__main__":
    typer.run(write_files)
