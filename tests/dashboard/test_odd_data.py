"""Tiny and odd data gets a result or a plain message from every page and command."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from dashboard.resources import PACKAGE
from engine.cli.app import app as commands
from engine.errors import LedgerhoundError
from engine.ingest import ingest
from engine.ranking import Settings, train
from engine.store import Casebook, Workspace
from tests.builders import transfer

RING = [transfer("nan", "b", 5), transfer("b", "c", 4, minute=1), transfer("c", "nan", 3, minute=2)]
ODD = {
    "no rows": ([], {"nan": 1}),
    "one account, paying itself": ([transfer("nan", "nan")], {}),
    "one timestamp, one class": ([transfer("nan", name) for name in "bcd"], {"nan": 1, "b": 1}),
    "three labels": (RING, {"nan": 1, "b": 0, "absent": 1}),
    "only zero amounts": ([row | {"amount": 0} for row in RING], {"nan": 1}),
    "only NFTs": ([row | {"amount": 1, "nft_id": "7"} for row in RING], {"nan": 0}),
}
PAGES = sorted(script.parent.name for script in (PACKAGE / "views").glob("*/page.py"))
TAB_KEYS = {"account": "tab", "trace": "view", "cases": "part", "groups": "part"}


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group("maps")) for name in ODD]
)
def workspace(request, tmp_path_factory):
    folder, (rows, labels) = tmp_path_factory.mktemp("odd"), ODD[request.param]
    pd.DataFrame(rows or None, columns=None if rows else list(RING[0])).to_csv(folder / "a.csv", index=False)
    pd.DataFrame(labels.items(), columns=["account", "label"]).to_csv(folder / "labels.csv", index=False)
    ingest(folder / "ws", [folder / "a.csv", folder / "labels.csv"])
    workspace = Workspace.open(folder / "ws")
    Casebook(workspace).open_case("Odd", ["nan"])
    if rows:
        train(workspace, Settings.quick(), maps=True)
    return workspace


def test_every_tab_of_every_page(visit, workspace):
    app = visit(workspace, "cases")
    for page in PAGES:
        app.switch_page(f"views/{page}/page.py").query_params = {"account": "nan", "q": "nan, b", "case": "1"}
        app.run()
        assert not app.exception and not app.error, page
        for label in [tab.label for tab in app.tabs[1:]]:
            key = TAB_KEYS.get(page, "section")
            app.session_state[key] = app.query_params[key] = label
            app.run()
            shown = next(tab for tab in app.tabs if tab.label == label)
            assert shown.children and not app.exception and not app.error, (page, label)


def test_every_command(workspace, tmp_path):
    out = tmp_path / "out.csv"
    for name, *arguments in [
        ["info"],
        ["score"],
        ["evaluate"],
        *(["export", out, "--what", what] for what in ("ranking", "cases", "transfers")),
        ["trace", "nan", out, "--endings", tmp_path / "ends.csv", "--requests", tmp_path / "requests"],
        ["trace", "nan", out, "--backward"],
        ["check"],
        ["backup", tmp_path / "backup"],
        ["prune"],
    ]:
        result = CliRunner().invoke(commands, [name, str(workspace.root), *map(str, arguments)])
        if result.exit_code and not isinstance(result.exception, LedgerhoundError):
            raise AssertionError(f"{name}: {result.output}") from result.exception
