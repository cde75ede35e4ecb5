"""A small made-up transaction graph in Elliptic's files."""

import numpy as np
import pandas as pd

FEATURES, EDGES, CLASSES = (f"elliptic_txs_{name}.csv" for name in ("features", "edgelist", "classes"))
CHANGE_STEP = 43


def made_up_graph(per_step=30, steps=49, width=165, seed=0):
    """Illicit transactions stand out in the first four features, and from `CHANGE_STEP` on in the next four.

    The last transaction of each step has no edge.
    """
    random = np.random.default_rng(seed)
    ids = 1000 + np.arange(per_step * steps)
    step, place = np.divmod(np.arange(len(ids)), per_step)
    illicit = place % 4 == 0
    features = random.normal(size=(len(ids), width)).round(3)
    changed = step + 1 >= CHANGE_STEP
    features[illicit & ~changed, :4] += 3
    features[illicit & changed, 4:8] += 3
    linked = (place > 0) & (place < per_step - 1)
    payers = ids[linked] - random.integers(1, place[linked] + 1)
    return {
        FEATURES: pd.concat(
            [pd.DataFrame({"txId": ids, "Time step": step + 1}), pd.DataFrame(features)], axis=1
        ),
        EDGES: pd.DataFrame({"txId1": payers, "txId2": ids[linked]}),
        CLASSES: pd.DataFrame(
            {"txId": ids, "class": np.where(place % 5 == 3, "unknown", np.where(illicit, "1", "2"))}
        ),
    }


def write_graph(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.to_csv(folder / name, index=False, header=name != FEATURES)
    return folder
