"""The review pages on small and odd workspaces, without a browser."""

import pytest

from engine.investigate import case_list, case_report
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
    def queue():  # From another page, since a session without a ranking begins at Start a case.
        return visit(workspace, "cases").switch_page("views/queue/page.py").run()

    workspace = Workspace.create(tmp_path / "ws")
    assert "No transfers yet" in headings(queue())
    assert "No such case" in headings(visit(workspace, "cases", case="1; x"))
    make_workspace(workspace, [transfer("a", "b")])
    assert "No ranking yet" in headings(queue())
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
    earlier = app.selectbox(key="before").value
    assert "Choose two runs" in headings(app.selectbox(key="after").select(earlier).run())


def test_a_comparison_opens_on_what_changed(visit, workspace):
    make_run(workspace, {"thief": 0.7})
    make_run(workspace, {"thief": 0.9})
    [risen] = visit(workspace, "compare").dataframe[0].value.to_dict("records")
    assert (risen["score_before"], risen["score_after"]) == (0.7, 0.9)
    make_run(workspace, {"thief": 0.9})
    assert "much the same" in headings(visit(workspace, "compare"))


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


@pytest.mark.parametrize("page", ["queue", "search", "cases", "account"])
def test_every_page_says_when_the_ranking_is_older_than_the_data(visit, workspace, page):
    def offers_scoring():
        return "Score now" in [button.label for button in visit(workspace, page).button]

    assert not offers_scoring()
    make_workspace(workspace, [transfer("mule", "payer", minute=2)])  # No account is new.
    assert offers_scoring()


def test_the_queue_counts_from_one_and_sorts_all_of_it_by_money_at_risk(visit, tmp_path):
    payers = {f"v{number:02}": 1.43 * 1.3**number for number in range(30)}
    rows = [transfer(payer, "thief", amount) for payer, amount in payers.items()]
    workspace = make_workspace(tmp_path / "ws", rows, {"thief": 1})
    make_run(workspace, {"thief": 0.99} | {payer: 0.4 / amount for payer, amount in payers.items()})
    Casebook(workspace).name_account("v29", "Grandmother")

    assert visit(workspace, "queue").dataframe[0].value.account[0].endswith("v00")
    first = visit(workspace, "queue", queue_sort="-at_risk").dataframe[0].value.iloc[0]

    assert (first.place, first.role, first.at_risk) == (1, "victim", "2,882 WAX")
    assert first.account.endswith("Grandmother · v29") and "2,882 WAX to known fraud thief" in first.sentence


def test_transfers_sort_by_value_beyond_the_first_page(visit, tmp_path):
    amounts = [1026, 1.43, 196.9, *[50] * 120]
    rows = [transfer("a", "b", amount, minute) for minute, amount in enumerate(amounts)]
    workspace = make_workspace(tmp_path / "ws", rows)

    def first(order):
        app = visit(workspace, "account", account="a", tab="Transfers", account_transfers_sort=order)
        return app.dataframe[0].value.moved[:2].tolist()

    assert (first("-moved"), first("moved")) == (["1,026 WAX", "196.9 WAX"], ["1.43 WAX", "50 WAX"])


def test_an_account_is_named_renamed_and_unnamed_on_its_page(visit, workspace):
    app = visit(workspace, "account", account="mule", tab="Record")

    def press(label, name=None):
        if name:
            next(field for field in app.text_input if field.label == "Name").set_value(name)
        next(button for button in app.button if button.label == label).click().run()
        return Casebook(workspace).names()["name"].fillna("").tolist()

    assert (press("Save", "Cousin"), press("Save", "Uncle")) == (["Cousin"], ["Uncle"])
    assert (press("Remove name"), press("Restore")) == ([""], [])


def test_the_list_of_cases_to_share_holds_no_analysts_name_reason_or_score(workspace):
    book = Casebook(workspace, "ana")
    book.open_case("Case", ["thief"], assignee="ana")
    book.give_verdict(["thief"], "fraud", "an informant")

    internal, shared = (case_list(workspace, share=share).to_csv() for share in (False, True))

    assert ",ana," in internal and "informant" in internal
    assert "thief" in shared and "ana" not in shared and "informant" not in shared
    assert not {"rank", "score", "flagged", "reasons"} & set(case_list(workspace, share=True))
