"""What the first page may cost, told by the libraries that it loads."""

import os
import subprocess
import sys

from tests.builders import make_workspace, transfer
from tests.run_builder import make_run

SCRIPT = """
import sys
import dashboard.serving.server
assert "streamlit" not in sys.modules, "The browser would open late"
import dashboard.serving.application
assert "pandas" not in sys.modules, "The server would answer late"
from streamlit.testing.v1 import AppTest
from dashboard.resources import PACKAGE
assert AppTest.from_file(PACKAGE / "app.py", default_timeout=60).run().dataframe
print(*sys.modules)
"""


def test_the_queue_loads_no_library_that_only_other_pages_need(tmp_path):
    workspace = make_workspace(tmp_path / "ws", [transfer("ann", "thief", 5)], {"thief": 1})
    make_run(workspace)
    settings = {"LEDGERHOUND_WORKSPACE": str(workspace.root), "LEDGERHOUND_HOME": str(tmp_path / "home")}
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | settings, text=True)
    assert not {"scipy", "numba", "torch", "httpx"} & set(loaded.split())


def test_a_case_loads_no_library_that_only_the_models_need():
    script = "import sys, dashboard.views.cases.case; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert not {"sklearn", "numba", "lightgbm", "torch", "httpx"} & set(loaded.split())
