"""Switching, creating and opening workspaces."""

from pathlib import Path
from typing import NoReturn

import streamlit as st

from dashboard.components.errors import plain_errors
from dashboard.components.messages import empty_state
from dashboard.links import HOME_PAGE, go
from dashboard.state import launched_workspace, server_path, workspace_named, workspaces_folder
from engine.home import new_workspace, workspace_names

LAUNCHED = ""


def workspace_switcher() -> None:
    folder, launched = workspaces_folder(), launched_workspace()
    current = st.query_params.get("workspace", LAUNCHED)
    if folder / current == launched:
        current = LAUNCHED
    others = [name for name in workspace_names(folder) if folder / name != launched]
    labels = {LAUNCHED: launched.name} | {
        name: f"{Path(name).name} (in {(folder / name).parent.name})"
        if launched.name == name or Path(name).name != name
        else name
        for name in [*others, current]
        if name
    }
    chosen = st.selectbox(
        "Workspace",
        labels,
        index=list(labels).index(current),
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        icon=":material/database:",
    )
    if chosen != current:
        _switch(HOME_PAGE, chosen)


def workspace_buttons() -> None:
    with st.popover("New workspace", icon=":material/add:"):
        _creation_form("new-workspace")
    with st.popover("Open a workspace", icon=":material/folder_open:"), st.form("open", border=False):
        path = st.text_input("Its folder", width=320).strip()
        if st.form_submit_button("Open", type="primary") and path:
            with plain_errors():
                _switch("data", str(workspace_named(str(server_path(path))).root))


def keep_real_data_apart() -> None:
    advice = "Real transfers mixed with these would spoil both. Give your data a workspace of its own."
    with empty_state("This workspace is simulated", advice, ":material/science:"):
        _creation_form("own-workspace")


def _creation_form(key: str) -> None:
    with st.form(key, border=False, width=380), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", placeholder="One investigation or chain").strip()
        if st.form_submit_button("Create", type="primary"):
            with plain_errors():
                new_workspace(workspaces_folder(), name)
                _switch("start", name)


def _switch(page: str, name: str) -> NoReturn:
    go(page, workspace=name or None)
