"""The review pages on small and odd workspaces, without a browser."""

import pytest

from engine.investigate import case_report
from engine.store import Casebook, Workspace
from tests.builders import make_workspace, transfer
from tests.run_builder import make_run


@pytest.fixture
def workspace(tmp_path):
    rows = [transfer("payer", "thief", 90), transfer("thief", "mule", 80, minute=1)]
    workspace = make_workspace(tmp_path / "ws", rows, {"thief": 1})
    make_run(workspace, {"thief": 0.9, "payer": 0.1}, thin=["mule"])
    return workspace


def open_each_tab(app, key):
    assert app.tabs
    for number, label in enumerate([tab.label for tab in app.tabs]):
        app.session_state[key] = label
        app.run()
        assert app.tabs[number].children and not app.exception and not app.error, label


def headings(app):
    return " ".join(heading.value for heading in app.subheader)


def test_empty_states_say_what_is_missing(visit, tmp_path):
    workspace = Workspace.create(tmp_path / "ws")
    assert "No transfers yet" in headings(visit(workspace, "queue"))
    assert "No such case" in headings(visit(workspace, "cases", case="1; x"))
    make_workspace(workspace, [transfer("a", "b")])
    assert "No ranking yet" in headings(visit(workspace, "queue"))
    assert "No leads" in headings(visit(workspace, "leads"))
    assert "Not in this workspace" in headings(visit(workspace, "account", account="c"))
    assert "Nothing matches" in headings(visit(workspace, "search", q="c"))


def test_leads_victims_and_pasted_lists(visit, workspace):
    assert visit(workspace, "leads").dataframe[0].value.paid.tolist() == ["80 WAX"]
    victims = visit(workspace, "account", account="thief", tab="Victims").dataframe[0].value
    assert victims.lost.tolist() == ["90 WAX"]
    assert "2 accounts 1 not in" in headings(visit(workspace, "search", q="mule, payer, nobody"))


def test_a_case_is_edited_field_by_field(visit, workspace):
    book = Casebook(workspace)
    case = book.open_case("Case", ["thief", "absent"])
    app = visit(workspace, "cases", case="1")
    open_each_tab(app, "part")
    book.update_case(case, assignee="colleague")

    app.selectbox(key="case_1_status_open").select("closed").run()

    assert (book.case(case).status, book.case(case).assignee) == ("closed", "colleague")


def test_runs_are_compared(visit, workspace):
    assert "Only one run" in headings(visit(workspace, "compare"))
    make_run(workspace, {"thief": 0.9, "mule": 0.7})
    app = visit(workspace, "compare")
    assert [metric.value for metric in app.metric] == ["0", "1", "0", "3"]
    assert app.dataframe[0].value.score_after.tolist() == [0.7]


def test_a_damaged_run_costs_only_the_reasons(visit, workspace):
    models = workspace.latest_run().folder / "models"
    models.mkdir()
    (models / "recipe.json").write_text("{}")
    app = visit(workspace, "account", account="thief", tab="Record")

    app.session_state["tab"] = app.query_params["tab"] = "Overview"
    app.run()

    assert not app.exception and "damaged" in app.error[0].value
    assert "Red flags" in headings(app)
    assert "cannot be read" in case_report(workspace, Casebook(workspace).open_case("Case", ["thief"]))
