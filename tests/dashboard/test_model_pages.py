"""The data and model pages where there is little to show, without a browser."""

import pytest

from engine.investigate import data_overview
from engine.jobs import recent_jobs, start_job
from engine.ranking import Settings, train
from engine.store import Workspace
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

pytestmark = pytest.mark.xdist_group("maps")


def headings_by_tab(visit, workspace, page):
    tabs = [tab.label for tab in visit(workspace, page).tabs]
    apps = {tab: visit(workspace, page, section=tab) for tab in tabs}
    return {tab: " ".join(heading.value for heading in app.subheader) for tab, app in apps.items()}


def test_an_empty_workspace_says_what_to_do(visit, tmp_path):
    workspace = Workspace.create(tmp_path / "ws")

    headings = headings_by_tab(visit, workspace, "data")

    assert "Nothing to train on" in headings["Train"]
    assert "No transfers yet" in headings["Coverage"]
    for page in ("models", "maps"):
        assert "No transfers yet" in visit(workspace, page).subheader[0].value


def test_a_run_without_labels_then_new_transfers(visit, tmp_path):
    workspace = make_workspace(tmp_path / "ws", [transfer("a", "b"), transfer("b", "c", minute=1)])
    train(workspace, Settings.quick(), maps=True)
    assert "how unusual" in visit(workspace, "queue").info[0].value
    make_workspace(workspace.root, [transfer("c", "d", minute=2)])
    make_run(workspace, {"c": 0.9}, summary={"kind": "score", "drift": ["Amounts grew."]})

    headings = headings_by_tab(visit, workspace, "models")

    assert "Nothing to measure against" in headings["Over time"]
    assert "The data has changed" in headings["Forward in time"]
    assert "Amounts grew" in visit(workspace, "models").warning[0].value
    assert "Nothing to draw" in visit(workspace, "maps").subheader[0].value


def test_maps_are_drawn_unasked_once_for_each_training(visit, tmp_path, monkeypatch):
    workspace = make_workspace(tmp_path / "ws", [transfer("a", "b")])
    runs = []

    def cancelled_job(*arguments, **options):
        job = start_job(*arguments, **options)
        job.cancel()
        return job

    monkeypatch.setattr("engine.jobs.start_job", cancelled_job)
    for _ in range(2):
        runs.append(make_run(workspace).id)
        visit(workspace, "maps")
        assert "Draw the maps" in [button.label for button in visit(workspace, "maps").button]
    assert sorted(job.arguments["run_id"] for job in recent_jobs(workspace)) == sorted(runs)


def test_coverage_names_what_is_missing(visit, tmp_path):
    coverage = [
        {"account": "a", "complete": True, "note": None},
        {"account": "b", "complete": False, "note": "A hub"},
    ]
    workspace = make_workspace(
        tmp_path / "ws", [transfer("a", "b")], {"a": 1, "absent": 1}, coverage=coverage
    )
    make_run(workspace, thin=["b"])

    overview = data_overview(workspace)
    tables = visit(workspace, "data", section="Coverage").dataframe

    assert (overview.complete, overview.thin) == (1, 1)
    assert [table.value.iloc[0, 0].split()[-1] for table in tables] == ["b", "absent", "WAX"]
