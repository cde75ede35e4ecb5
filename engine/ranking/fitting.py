"""Fitting every model without the accounts that it will score."""

import gc
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from scipy.special import expit

from engine.detectors import BoostedTrees, fit_temporal, load_state, save_state
from engine.graph import Exposure, Graph, Snapshots, Subgraphs
from engine.progress import Progress
from engine.ranking.networks import Contrastive, save_temporal
from engine.ranking.settings import Settings
from engine.ranking.supervision import FOLDS, GROUPS, Supervision, folds_of_group
from engine.ranking.table import holding_table_inputs
from engine.ranking.tabular import FoldModels, FoldTable, fit_prior, labels_are_a_fair_sample
from engine.workers import workers

# The detectors' own scores rank all accounts, so they must have met the crowd even where normals are plenty.
DETECTOR_CROWD = 0.2
PRIOR_CROWD = 1.0
_TREE_EPOCHS = 3  # what a fold's trees count for in the progress


def fit_models(
    graph: Graph,
    supervision: Supervision,
    settings: Settings,
    folder: Path,
    device: str,
    pool: Executor,
    progress: Progress,
) -> bool:
    """Save the models in `folder`, and return whether the labels are a fair sample of all accounts.

    Fitting always runs on this machine; `pool` serves the passes over all accounts.
    """
    progress("Taking a first guess", 0)
    fair_sample = labels_are_a_fair_sample(graph, supervision, settings.trees)
    with workers() as threads:
        least_crowd = 0 if fair_sample else PRIOR_CROWD
        priors = threads.map(
            lambda group: fit_prior(graph, supervision, group, least_crowd, settings.trees), range(GROUPS)
        )
        save_state(folder / "priors.safetensors", {str(group): prior for group, prior in enumerate(priors)})
        prepare_exposure(graph, supervision, folder, pool)

        with holding_table_inputs(graph) as exposure:
            tables = list(
                threads.map(partial(FoldTable.of, graph, exposure, supervision, fair_sample), range(FOLDS))
            )
        examples = [
            supervision.examples(
                folds_of_group(group), graph.kept["priors"][:, group], 0 if fair_sample else DETECTOR_CROWD
            )
            for group in range(GROUPS)
        ]
        del exposure
        epochs = GROUPS * (settings.contrastive.epochs + settings.temporal.epochs) + _TREE_EPOCHS * FOLDS
        ticks = count(1)

        def tick(steps: int = 1) -> None:
            done = max(next(ticks) for _ in range(steps))
            progress("Training the detectors", 0.1 + 0.9 * min(done / epochs, 1))

        def contrastive(subgraphs: Subgraphs, group: int) -> None:
            seed = settings.seed + group
            Contrastive.fit(subgraphs, examples[group], settings, seed, device, tick).save(folder, group)

        def temporal(snapshots: Snapshots, group: int) -> None:
            network = fit_temporal(
                snapshots, examples[group], settings.temporal, settings.seed + group, device, tick
            )
            save_temporal(network, folder, group)

        def tabular(fold: int) -> None:
            FoldModels.fit(tables[fold], supervision, settings.trees, supervision.seed + fold).save(
                folder, fold
            )
            tick(_TREE_EPOCHS)

        def side_by_side(network: Callable[[int], None], folds: range) -> None:
            """Small networks keep Python busy and trees do not, so taking turns shares the cores well."""
            tasks: list[Callable[[], object]] = [partial(tabular, fold) for fold in folds]
            if device == "cpu":
                for group in range(GROUPS):
                    tasks.insert(2 * group, partial(network, group))
            else:  # While a GPU records a step, no other thread may use it.
                tasks.insert(0, partial(list, map(network, range(GROUPS))))
            list(threads.map(lambda task: task(), tasks))

        # One detector's arrays at a time, mapped once for all threads: a training touches nearly every page.
        side_by_side(partial(temporal, graph.snapshots), range(FOLDS // 2 + 1))
        side_by_side(partial(contrastive, graph.subgraphs), range(FOLDS // 2 + 1, FOLDS))
    gc.collect()  # Fitting leaves reference cycles that would keep those arrays mapped through the scoring.
    return fair_sample


def prepare_exposure(graph: Graph, supervision: Supervision, folder: Path, pool: Executor) -> None:
    states = load_state(folder / "priors.safetensors")
    models = [BoostedTrees.restore(states[str(group)]) for group in range(GROUPS)]
    priors = np.concatenate(list(pool.map(partial(_priors, graph, models), graph.chunks())))
    Exposure.prepare(graph.links, graph.kept, supervision.exposed_labels, supervision.folds, priors)


def _priors(graph: Graph, models: list[BoostedTrees], chunk: slice) -> np.ndarray:
    return np.array([expit(model.score(graph.features[chunk])) for model in models], np.float32).T
