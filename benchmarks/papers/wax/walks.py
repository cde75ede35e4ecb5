"""Random walks over who paid whom: Node2Vec's embeddings, and the paper's subsets."""

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.papers.results import Rows
from engine.graph import Graph

WALKS_PER_NODE, WALK_LENGTH, CONTEXT, NEGATIVES, DIMENSIONS = 4, 20, 4, 3, 32
SUBSET_WALKS, SUBSET_ROUNDS = 100_000, 40


def undirected(graph: Graph) -> sparse.csr_array:
    """An account that has no counterparty is linked to itself, so that every walk can go on."""
    owners = np.concatenate([links.accounts.owners for links in graph.links.values()])
    others = np.concatenate([links.table["other"] for links in graph.links.values()])
    alone = np.setdiff1d(np.arange(len(graph)), np.r_[owners, others])
    pairs = np.r_[owners, others, alone], np.r_[others, owners, alone]
    return sparse.csr_array((np.ones(len(pairs[0]), bool), pairs), (len(graph), len(graph)))


def walk(links: sparse.csr_array, starts: Rows, length: int, random: np.random.Generator) -> Rows:
    """[length, walks]. Uniform steps, which is Node2Vec with p = q = 1."""
    visits = [starts]
    while len(visits) < length:
        visits.append(links.indices[random.integers(links.indptr[visits[-1]], links.indptr[visits[-1] + 1])])
    return np.array(visits)


def walked_subset(links: sparse.csr_array, is_fraud: NDArray[np.bool_], frauds: int, share: float) -> Rows:
    """Some fraud accounts, and the others that walks from them meet first, until fraud is that `share`."""
    random = np.random.default_rng(frauds)
    chosen = random.choice(np.flatnonzero(is_fraud), frauds, replace=False)
    visits = walk(links, random.choice(chosen, SUBSET_WALKS), SUBSET_ROUNDS, random).ravel()
    met, firsts = np.unique(visits[~is_fraud[visits]], return_index=True)
    return np.sort(np.r_[chosen, met[np.argsort(firsts)][: round(frauds / share) - frauds]])


def node2vec(links: sparse.csr_array) -> NDArray[np.float32]:
    """torch-geometric's `Node2Vec` needs pyg-lib, which does not install everywhere."""
    random, count = np.random.default_rng(0), links.shape[0]
    walks = walk(links, random.permutation(np.tile(np.arange(count), WALKS_PER_NODE)), WALK_LENGTH, random)
    chances = np.bincount(walks.ravel()) ** 0.75
    negatives = random.choice(count, 1_000_003, p=chances / chances.sum())
    vectors = (random.random((count, DIMENSIONS), np.float32) - 0.5) / DIMENSIONS
    _skip_gram(np.ascontiguousarray(walks.T), negatives, vectors, np.zeros_like(vectors))
    return vectors


@numba.njit(cache=True, fastmath=True)
def _skip_gram(walks: NDArray, negatives: NDArray, vectors: NDArray, contexts: NDArray) -> None:
    drawn = 0
    for number, path in enumerate(walks):
        rate = 0.05 * (1 - number / len(walks))
        for place in range(len(path)):
            for near in range(max(place - CONTEXT // 2, 0), min(place + CONTEXT // 2 + 1, len(path))):
                for trial in range(NEGATIVES + 1 if near != place else 0):
                    drawn += 1
                    own, other = path[place], negatives[drawn % len(negatives)] if trial else path[near]
                    product = np.float32(0)
                    for unit in range(DIMENSIONS):
                        product += vectors[own, unit] * contexts[other, unit]
                    step = np.float32(rate * ((trial == 0) - 1 / (1 + np.exp(-product))))
                    for unit in range(DIMENSIONS):
                        before = vectors[own, unit]
                        vectors[own, unit] += step * contexts[other, unit]
                        contexts[other, unit] += step * before
