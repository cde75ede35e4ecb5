"""Adding and changing features and parts. A test that passes here shows all that such a change takes."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.graph.features import BEHAVIOUR, COUNTERPARTIES, EXPOSURE
from engine.ranking import PARTS, Settings, explain, parts, score, stored_evaluation, train
from engine.ranking.parts.base import Part
from engine.store import keys_of

pytestmark = pytest.mark.xdist_group("ranking")


@pytest.fixture(autouse=True)
def catalogue_is_put_back():
    before = [(family, dict(family.features)) for family in (BEHAVIOUR, COUNTERPARTIES, EXPOSURE)]
    yield
    for family, features in before:
        family.features.clear()
        family.features.update(features)


def card(run):
    return json.loads((run.folder / "models" / "card.json").read_text())


def test_a_feature_takes_one_declaration_and_a_part_one_class_and_one_line(own_copy, economy, monkeypatch):
    fraud, before = economy[1].index[economy[1] == 1], own_copy.latest_run()

    def tell_tale(behaviour):
        return np.isin(behaviour.legs.keys, keys_of(fraud)) * 7.0

    class Busy(Part):
        name, title, usual_weight = "busy", "Busyness", 0.1

        def score(self, scoring):
            return np.log1p(scoring.graph.feature("transfers"))

    BEHAVIOUR.add("tell_tale", tell_tale, "tells", "gave itself away {:#time}")
    monkeypatch.setattr(parts, "PARTS", [*PARTS, Busy()])

    applied = score(own_copy)
    run = train(own_copy, Settings.quick())

    assert applied.summary["kind"] == "score" and applied.scores["score"] == before.scores["score"]
    assert card(run)["inputs"]["tell_tale"] == card(run)["parts"]["busy"] == 1
    assert run.scores_of(fraud).reasons.str.contains("gave itself away 7 times").mean() > 0.5
    assert (
        "busy" in explain(own_copy, fraud[0]).shares and "busy" in stored_evaluation(run)["held_out"]["rows"]
    )


def test_reordering_the_catalogue_changes_no_score(own_copy):
    before = own_copy.latest_run().scores.to_pandas()
    for family in (BEHAVIOUR, COUNTERPARTIES, EXPOSURE):
        for name in reversed(list(family.features)):
            family.features[name] = family.features.pop(name)

    for run in (score(own_copy), train(own_copy, Settings.quick())):
        pd.testing.assert_frame_equal(run.scores.to_pandas(), before, check_exact=True)


def test_a_changed_revision_leads_to_retraining_and_the_old_run_still_opens(own_copy):
    old = own_copy.latest_run()
    first = old.scores.to_pandas().nsmallest(1, "rank").iloc[0]
    lifespan = BEHAVIOUR.features["lifespan"]
    BEHAVIOUR.features["lifespan"] = replace(
        lifespan, measure=lambda b: lifespan.measure(b) / 60, revision=99
    )

    run = score(own_copy)

    assert run.summary["kind"] == "train" and run.summary["settings"] == old.summary["settings"]
    assert "trained again" in run.summary["notes"][0] and "lifespan" in run.summary["notes"][0]
    assert card(run)["inputs"]["lifespan"] == 99
    assert "; ".join(reason.text for reason in explain(own_copy, first.account, old).reasons) == first.reasons
