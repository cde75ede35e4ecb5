import json
import re
import shutil

import pandas as pd
import pytest

from engine import investigate
from engine.errors import LedgerhoundError
from engine.ranking import draw_maps, evaluate
from engine.store import Casebook, Workspace
from tests.elliptic.graphs import EDGES, FEATURES

LINKED, LONE = "2080", "1029"
WRONG_WORDS = re.compile(r"\b1970\b|\baccounts?\b(?!_)|\btransfers?\b|unpriced", re.IGNORECASE)


@pytest.fixture(scope="module")
def workspace(trained, tmp_path_factory):
    copy = Workspace.open(shutil.copytree(trained.root, tmp_path_factory.mktemp("browsed") / "ws"))
    book = Casebook(copy, "analyst")
    book.add_to_case(book.open_case("A ring"), [LINKED, LONE])
    evaluate(copy)
    run = copy.latest_run()
    # Three steps show as much as 49, whose maps take long.
    sample = run.table("map_sample")
    run.put_table("map_sample", sample.filter(sample["step"].fill_null(0).to_numpy() == 3).combine_chunks())
    draw_maps(run)
    return copy


def shown_text(app):
    kinds = ("title", "subheader", "markdown", "caption", "info", "metric", "tabs", "button", "text_input")
    elements = [element for kind in kinds for element in getattr(app.main, kind)]
    texts = [str(getattr(each, name, "")) for each in elements for name in ("label", "body", "placeholder")]
    for table in app.dataframe:
        texts += [column.get("label", "") for column in json.loads(table.proto.columns).values()]
        texts.append(table.value.to_csv(header=False))
    return " ".join(texts)


@pytest.mark.parametrize(
    ("page", "parameters", "tabs"),
    [
        ("queue", {}, None),
        ("search", {"q": "20"}, None),
        ("account", {"account": LINKED}, "tab"),
        ("account", {"account": LONE}, "tab"),
        ("cases", {"case": "1"}, "part"),
        ("models", {}, "section"),
        ("maps", {}, None),
    ],
)
def test_pages_speak_of_transactions_and_steps(visit, workspace, page, parameters, tabs):
    app = visit(workspace, page, **parameters)
    texts = [shown_text(app)]
    for label in [tab.label for tab in app.tabs] if tabs else []:
        app.session_state[tabs] = label
        app.run()
        assert not app.exception and not app.error, label
        texts.append(shown_text(app))

    assert "transaction" in texts[0].lower()
    assert not [
        text[found.start() - 40 : found.end()] for text in texts for found in WRONG_WORDS.finditer(text)
    ]


@pytest.mark.parametrize("page", ["trace", "leads", "groups"])
def test_pages_that_need_amounts_say_so(visit, workspace, page):
    assert "needs amounts" in shown_text(visit(workspace, page))


@pytest.mark.parametrize("name", ["trace", "exposure", "victims", "red_flags", "asset_flows", "groups_of"])
def test_calls_that_need_amounts_say_so(workspace, name):
    with pytest.raises(LedgerhoundError, match="needs amounts"):
        getattr(investigate, name)(workspace, LINKED)


def test_the_queue_is_filtered_by_step(workspace):
    queue = investigate.review_queue(workspace, investigate.QueueFilter("all", step=2))

    assert sorted(queue.accounts()) == [str(number) for number in range(1030, 1060)]


def test_exports_have_transaction_ids_and_steps(workspace, frames, tmp_path):
    for what in ("ranking", "cases", "transfers"):
        investigate.export(workspace, tmp_path / what, what)
    ranking, cases, edges = (pd.read_csv(tmp_path / what) for what in ("ranking", "cases", "transfers"))

    steps = frames[FEATURES].set_index("txId")["Time step"]
    assert ranking.set_index("account").step.to_dict() == steps.to_dict()
    assert cases.set_index("account").step.to_dict() == {int(LINKED): 37, int(LONE): 1}
    assert list(edges) == ["sender", "receiver", "step"]
    assert sorted(edges.values.tolist()) == sorted(
        [*edge, steps[edge[1]]] for edge in frames[EDGES].values.tolist()
    )


def test_the_graph_and_the_report_invent_no_amounts_or_dates(workspace):
    drawing = investigate.draw_graph(
        investigate.ego_graph(workspace, investigate.GraphView((LINKED,), hops=2))
    )
    report = re.sub(r"<(script|style).*?</\1>", "", investigate.case_report(workspace, 1), flags=re.DOTALL)

    lines = [line for part in drawing["nodes"] + drawing["edges"] for line in part.get("sections", [[]])[0]]
    assert drawing["edges"] and "Step 37" in lines and "Step 37" in report
    assert not any(edge.get("label") for edge in drawing["edges"])
    assert not WRONG_WORDS.findall(" ".join([*lines, *drawing["notes"], report]))
