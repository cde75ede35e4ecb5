"""The first page of a visit to the plain address."""

import streamlit as st

from dashboard.links import go
from dashboard.state import can_fetch, current_workspace
from engine.home import DEMO_ANALYST, demo_folder
from engine.store import Casebook, Workspace

DEMO_CASE = 1


def go_to_the_first_page(is_home_page: bool) -> None:
    """The queue, unless there is no ranking for it to show. The demo opens on its case, until work begins."""
    is_arriving = "has_arrived" not in st.session_state
    st.session_state["has_arrived"] = True
    if not (is_arriving and is_home_page) or set(st.query_params) - {"workspace"}:
        return
    workspace = current_workspace()
    if not workspace.manifest.runs and can_fetch():
        go("start")
    if is_untouched_demo(workspace):
        go("cases", case=DEMO_CASE, part="Money")


def is_untouched_demo(workspace: Workspace) -> bool:
    return workspace.root == demo_folder() and DEMO_ANALYST in set(
        Casebook(workspace).record(limit=1).analyst
    )
