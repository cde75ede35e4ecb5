"""The models that are fitted by a library and kept as arrays."""

import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from benchmarks.detectors.generated import examples_by_first_feature
from engine.detectors import (
    AnomalyModels,
    BoostedTrees,
    Examples,
    Forest,
    Linear,
    TreeSettings,
    load_state,
    save_state,
)
from engine.detectors.anomaly import fit_pyod
from engine.errors import LedgerhoundError

RANDOM = np.random.default_rng(0)
ROWS, NEW = RANDOM.standard_normal((2, 300, 6), np.float32)
ROWS[:12, 1:] += 6  # a small cluster, which CBLOF treats apart
NEW[:12, 1:] += 6
EXAMPLES = examples_by_first_feature(ROWS, 1, 0.3)


@pytest.fixture(scope="module")
def anomaly():
    return AnomalyModels.fit(ROWS[12:], ROWS, seed=0)


def test_a_forest_of_arrays_equals_scikit_learns():
    fitted = RandomForestClassifier(10, min_samples_leaf=3, random_state=0).fit(ROWS, EXAMPLES.labels)
    trees = [estimator.tree_ for estimator in fitted.estimators_]

    forest = Forest.mean_of(trees, [tree.value[:, 0, 1] for tree in trees])

    np.testing.assert_allclose(forest.score(NEW), fitted.predict_proba(NEW)[:, 1])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [2, 2500], ids=["no split", "several batches"])
def test_boosted_trees_score_as_lightgbm_does(seed, rows):
    random = np.random.default_rng(seed)
    features, new = random.standard_normal((2, rows, 8), np.float32).round(seed)
    features[:, :4][random.random((rows, 4)) < 0.3] = np.nan
    new[random.random(new.shape) < 0.2] = np.nan
    labels = (np.isnan(features[:, 0]) ^ (np.nansum(features, axis=1) > 0)).astype(np.int8)
    examples = Examples(np.arange(rows), labels, np.ones(rows))
    settings = TreeSettings(rounds=40, feature_share=0.5, random_cuts=seed % 2 == 0)

    trees = BoostedTrees.fit(features, examples, settings, seed)

    booster = lightgbm.Booster(model_str=trees.text.decode())
    np.testing.assert_allclose(trees.score(new), booster.predict(new, raw_score=True), atol=1e-12)


def test_a_forest_whose_nodes_point_outside_is_an_error():
    forest = Forest.fit(ROWS, EXAMPLES, trees=1, seed=0)

    for broken in (
        {"features": forest.features + 6},
        {"children": forest.children + 999},
        {"children": -forest.children},
        {"bounds": forest.bounds + 999},
        {"values": forest.values[1:]},
    ):
        with pytest.raises(IndexError):
            Forest(**forest.state() | broken).score(NEW)


def test_anomaly_models_of_arrays_equal_pyods():
    isolation, cblof, autoencoder = fit_pyod(ROWS, seed=0)
    expected = [
        isolation.decision_function(NEW) - isolation.detector_.offset_,
        cblof.decision_function(NEW),
        autoencoder.decision_function(NEW),
    ]

    found = AnomalyModels.fit(ROWS, ROWS, seed=0).raw_scores(NEW)

    assert len(cblof.small_cluster_labels_) > 0
    np.testing.assert_allclose(found.T, expected, rtol=1e-4)


def test_the_anomaly_score_is_the_mean_of_three_scores_from_0_to_1(anomaly):
    each = anomaly.each_score(ROWS)

    np.testing.assert_allclose([each.min(axis=0), each.max(axis=0)], [[0] * 3, [1] * 3], atol=1e-6)
    np.testing.assert_allclose(anomaly.score(ROWS), each.sum(axis=1) / 3)
    assert anomaly.score(NEW[:12]).min() > anomaly.score(NEW[12:]).max()
    assert anomaly.score(NEW * 100).max() <= 1


@pytest.mark.parametrize("normal", [ROWS[:1], np.ones((40, 6), np.float32)], ids=["one row", "equal rows"])
def test_anomaly_models_fit_rows_that_form_no_clusters(normal):
    scores = AnomalyModels.fit(normal, np.r_[normal, NEW], seed=0).score(np.r_[normal[:1], NEW[:1]])

    assert 0 <= scores[0] < scores[1] <= 1


def test_scores_are_the_same_after_saving_and_loading(anomaly, tmp_path):
    models = {
        "anomaly": anomaly,
        "forest": Forest.fit(ROWS, EXAMPLES, trees=5, seed=0),
        "trees": BoostedTrees.fit(ROWS, EXAMPLES, TreeSettings(rounds=10), seed=0),
        "linear": Linear.fit(ROWS, EXAMPLES),
    }

    save_state(tmp_path / "models", models)

    for name, state in load_state(tmp_path / "models").items():
        loaded = Forest(**state) if name == "forest" else type(models[name]).restore(state)
        np.testing.assert_array_equal(loaded.score(NEW), models.pop(name).score(NEW))
    assert models == {}


def test_a_damaged_model_file_is_named(tmp_path):
    (tmp_path / "models").write_bytes(b"not a model")

    with pytest.raises(LedgerhoundError, match="models is damaged"):
        load_state(tmp_path / "models")
