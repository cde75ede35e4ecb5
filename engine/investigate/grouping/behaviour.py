"""Clusters of accounts that behave alike, by the run's embeddings."""

import numpy as np
import pandas as pd

from engine.store import Keys, Run

MOST_COMPARED = 2_000
SMALLEST_CLUSTER = 4
LARGEST_CLUSTER = 25
MOST_CLUSTERS = 40
# Two accounts are alike if they are closer than all but this share of pairs, and far closer than most.
CLOSEST_PAIRS = 0.01
SHARE_OF_TYPICAL_DISTANCE = 0.25


def behaviour_clusters(run: Run, keys: Keys, known: Keys) -> pd.DataFrame:
    """Columns: member, anchor (the cluster's most central member), closeness (0-1, against a typical pair).

    Each cluster is a ball around its anchor, so no chain of small differences can join unlike accounts.
    Accounts that are not `known` become anchors first, since those are the ones left to review.
    """
    clusters = [pd.DataFrame({"member": keys[:0], "anchor": keys[:0], "closeness": np.empty(0)})]
    if not (run.folder / "embeddings.arrow").exists():
        return clusters[0]
    table = run.table("embeddings")
    rows = pd.Index(table["key"].to_numpy()).get_indexer(pd.Index(keys))
    keys, rows = keys[rows >= 0][:MOST_COMPARED], rows[rows >= 0][:MOST_COMPARED]
    if len(keys) < SMALLEST_CLUSTER:
        return clusters[0]
    points = table["embedding"].take(rows).combine_chunks().flatten().to_numpy().reshape(len(keys), -1)
    points = points - points.mean(axis=0)
    squares = (points**2).sum(axis=1)
    distance = np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0))
    sample = distance[:: len(keys) // 200 + 1]
    typical = sample.mean()
    if typical == 0:
        return clusters[0]
    closest = np.quantile(sample, min(max(CLOSEST_PAIRS, 2 * SMALLEST_CLUSTER / len(keys)), 1))
    alike = distance <= min(closest, SHARE_OF_TYPICAL_DISTANCE * typical)

    is_new = ~np.isin(keys, known)
    free, neighbours = np.ones(len(keys), bool), alike.sum(axis=1)
    while len(clusters) <= MOST_CLUSTERS and neighbours.max() >= SMALLEST_CLUSTER:
        centre = (neighbours + len(keys) * (is_new & (neighbours >= SMALLEST_CLUSTER))).argmax()
        members = np.flatnonzero(alike[centre] & free)
        members = members[np.lexsort((distance[centre, members], members != centre))][:LARGEST_CLUSTER]
        closeness = 1 - distance[centre, members] / typical
        clusters.append(
            pd.DataFrame({"member": keys[members], "anchor": keys[centre], "closeness": closeness})
        )
        free[members] = False
        neighbours = np.where(free, neighbours - alike[members].sum(axis=0), 0)
    return pd.concat(clusters, ignore_index=True)
