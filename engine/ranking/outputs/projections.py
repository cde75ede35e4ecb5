"""t-SNE and UMAP, set up to be quick on many small sets of points and to repeat for a seed."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from engine.workers import thread_count

Points = NDArray[np.float32]

FEWEST_POINTS = 5
NEIGHBOURS = 15


def project_each(point_sets: list[Points], seed: int) -> Iterator[Points]:
    """For each `[points, width]` set, `[points, 4]`: the t-SNE place, then the UMAP place."""
    # Threads within one projection would make its sums vary. The t-SNEs run side by side instead, while
    # UMAP stays on this thread, because Numba's parallel kernels must not be entered from two.
    pool = ThreadPoolExecutor(thread_count(), initializer=threadpool_limits, initargs=(1, "openmp"))
    with threadpool_limits(1), pool:
        tsnes = [pool.submit(_place, _tsne, points, seed) for points in point_sets]
        umaps = [_place(_umap, points, seed) for points in point_sets]
        for tsne, umap in zip(tsnes, umaps, strict=True):
            yield np.hstack([tsne.result(), umap])


def _place(method: Callable[[Points, int], Points], points: Points, seed: int) -> Points:
    """Equal points share a place."""
    distinct, rows = np.unique(points.astype(np.float32), axis=0, return_inverse=True)
    distinct -= distinct.mean(axis=0)
    distinct /= np.abs(distinct).max() or 1
    if len(distinct) >= FEWEST_POINTS:
        return method(distinct, seed)[rows]
    # Neither method can work with so few neighbours, so show the two main axes.
    left, sizes, _ = np.linalg.svd(distinct, full_matrices=False)
    return np.pad(left * sizes, ((0, 0), (0, 2)))[rows, :2]


def _tsne(points: Points, seed: int) -> Points:
    perplexity = min(NEIGHBOURS, (len(points) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=300, angle=0.9, random_state=seed).fit_transform(points)


def _umap(points: Points, seed: int) -> Points:
    count = min(NEIGHBOURS, len(points) - 1)
    distances, neighbours = NearestNeighbors(n_neighbors=count).fit(points).kneighbors(points)
    model = _import_umap().UMAP(
        n_neighbors=count,
        min_dist=0.3,
        n_epochs=120,
        init="pca",
        random_state=seed,
        n_jobs=1,
        compatibility_layout=True,
        precomputed_knn=(neighbours.astype(np.int32), distances.astype(np.float32)),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "precomputed_knn")  # About placing new points, which we never do.
        return model.fit_transform(points)


def _import_umap() -> Any:
    """Import umap so that Numba compiles each kernel when it is first called, and keeps it.

    Kernels that declare a signature are otherwise compiled by the import. That takes most of a minute
    the first time, for kernels that these maps never use.
    """
    eager: Any = numba.njit

    def on_first_call(*function_or_signature: Any, **options: Any) -> Callable[..., Any]:
        return eager(*filter(inspect.isfunction, function_or_signature), **options | {"cache": True})

    numba.njit = on_first_call  # type: ignore[assignment]
    try:
        import umap
    finally:
        numba.njit = eager
    return umap
