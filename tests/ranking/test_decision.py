"""Metrics, the threshold, the stacker and settings, each apart from any training."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from engine.errors import LedgerhoundError
from engine.graph import Arrays, Known
from engine.ranking import PARTS, Settings
from engine.ranking.decision.stacker import Stacker
from engine.ranking.decision.threshold import NEVER, choose_threshold, threshold_for
from engine.ranking.labels.supervision import Supervision
from engine.ranking.metrics import area_under_roc, measure

RULES = Settings().decision
NONE = np.empty(0)


@pytest.mark.parametrize("seed", range(4))
def test_measures_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    is_fraud, weights = random.random(1500) < 0.1, random.integers(1, 4, 1500).astype(float)
    scores = (random.normal(size=1500) + 3 * is_fraud).round(1)
    figures = measure(is_fraud, scores, scores > 1.5, weights)
    assert figures["ap"]["value"] == pytest.approx(
        average_precision_score(is_fraud, scores, sample_weight=weights), 1e-5
    )
    assert figures["f1"]["value"] == pytest.approx(
        f1_score(is_fraud, scores > 1.5, sample_weight=weights), 1e-5
    )
    alarms = np.average(scores[~is_fraud] > 1.5, weights=weights[~is_fraud])
    caught = 0.01 * figures["recall"]["value"]
    assert figures["normal_flagged"]["value"] == pytest.approx(alarms, 1e-5)
    assert figures["precision_if_rare"]["value"] == pytest.approx(caught / (caught + 0.99 * alarms), 0.01)
    assert all(figure["low"] <= figure["value"] <= figure["high"] for figure in figures.values())
    assert area_under_roc(is_fraud, scores) == pytest.approx(roc_auc_score(is_fraud, scores))


def test_precision_in_the_top_counts_the_first_accounts():
    is_fraud = np.arange(120) % 4 != 0
    figures = measure(is_fraud, -np.arange(120.0), is_fraud, np.ones(120))
    assert figures["top_100"]["value"] == 0.75 and figures["top_500"] is None


def test_the_threshold_rises_where_the_crowd_would_bury_the_fraud():
    random = np.random.default_rng(0)
    fraud, normal, crowd = (
        expit(random.normal(mean, 1.5, n)) for mean, n in ((3, 300), (-3, 300), (-3, 50_000))
    )
    by_labels, with_crowd = (
        choose_threshold(fraud, normal, NONE, 0, RULES),
        choose_threshold(fraud, normal, crowd, 50_000, RULES),
    )
    assert by_labels == pytest.approx(0.5, abs=0.15) and (crowd >= by_labels).sum() > 600
    assert (crowd >= with_crowd).sum() < (fraud >= with_crowd).sum() / 2


@pytest.mark.parametrize(("doubtful_normal", "flagged"), [(10, 0), (2, 10)])
def test_doubtful_accounts_are_flagged_only_if_that_saves_mistakes(doubtful_normal, flagged):
    fraud = np.r_[np.full(500, 0.9), np.full(10, 0.3)]
    normal = np.r_[np.full(500, 0.01), np.full(doubtful_normal, 0.3)]

    threshold = choose_threshold(fraud, normal, NONE, 0, RULES)

    assert (fraud >= threshold).sum() == 500 + flagged


@pytest.mark.parametrize(("alike", "collected", "flagged"), [(60, 60, 0), (60, 100, 60), (300, 300, 300)])
def test_a_few_downloads_are_not_flagged_just_for_having_a_whole_history(alike, collected, flagged):
    random, rows = np.random.default_rng(0), np.arange(3000)
    known = Supervision(random.integers(2**62, size=3000), np.where(rows < 30, 1, -1), rows >= 0, 0)
    scores = expit(np.where(rows < alike, 5, -5) + np.tile(random.normal(size=30), 100))

    threshold = threshold_for(scores, known, rows < collected, False, [], RULES)

    assert (scores >= threshold).sum() == flagged


def test_fraud_hidden_in_the_crowd_does_not_raise_the_threshold():
    random = np.random.default_rng(0)
    known, hidden, normal = (
        expit(random.normal(mean, 1, n)) for mean, n in ((3, 100), (3, 2000), (-3, 20_000))
    )
    threshold = choose_threshold(known, NONE, np.r_[hidden, normal], 22_000, RULES)
    assert (hidden >= threshold).mean() > 0.85 and (normal >= threshold).mean() < 0.01


def test_scores_that_know_nothing_flag_no_one():
    random = np.random.default_rng(0)
    assert choose_threshold(random.random(700), random.random(300), random.random(5000), 5000, RULES) == NEVER


def test_a_part_that_misleads_gets_no_weight_and_noise_hardly_any(tmp_path):
    random, usual = (
        np.random.default_rng(0),
        {part.name: part.usual_weight for part in PARTS if part.usual_weight},
    )
    del usual["starter"]
    labels = (random.random(3000) < 0.3).astype(np.int8)
    odds = {name: random.normal(size=3000) + 2 * labels for name in usual}
    odds["temporal"], odds["anomaly"] = random.normal(size=3000), -odds["anomaly"]
    supervision, known = Supervision(np.arange(3000), labels, np.ones(3000, bool), 0), Known(Arrays(tmp_path))
    known.arrays["priors"] = np.zeros((3000, 3))

    stacker = Stacker.fit(odds, usual, supervision, known, RULES)

    shares = dict(zip(stacker.parts, stacker.shares, strict=True))
    assert shares["anomaly"] < 1e-9 and shares["temporal"] < 0.03 and shares["contrastive"] > 0.2
    assert roc_auc_score(labels, stacker.score(odds, supervision.folds)) > roc_auc_score(
        labels, odds["trees"]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[temporal]\nepsilom = 0.1", "no setting temporal.epsilom"),
        ("[trees]\nrounds = 'many'", "trees.rounds must be of type int"),
        ("[temporal]\nepsilon = 2", "temporal.epsilon cannot be 2"),
        ("preset = 'best'", "preset must be one of"),
        ("seed = ", "Invalid value"),
    ],
)
def test_a_wrong_settings_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(LedgerhoundError, match=f"s.toml.*{cause}"):
        Settings.from_file(tmp_path / "s.toml")


def test_a_settings_file_changes_its_preset(tmp_path):
    (tmp_path / "s.toml").write_text("preset = 'paper'\n[temporal]\nepsilon = 0")
    settings = Settings.from_file(tmp_path / "s.toml")
    assert settings.temporal.epsilon == 0 and settings.contrastive == Settings.paper().contrastive
