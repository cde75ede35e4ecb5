"""Choosing files, checking what is understood of them, and adding them to the workspace."""

from dataclasses import asdict
from pathlib import Path

import streamlit as st

from dashboard.components.jobs import job_button
from dashboard.components.messages import plain_errors
from dashboard.components.reading_options import column_mapping, reading_options
from dashboard.components.text import plain
from dashboard.state import current_workspace, server_files
from engine.ingest import MAX_UPLOAD_MB, Options, Preview, preview
from engine.jobs import discard_uploads, name_uploads, save_upload, waiting_uploads
from engine.store import Workspace
from engine.wording import counted

ROLES = {"any": "Tell by its columns", "labels": "Labels or a blacklist", "prices": "Prices"}


def add_files(workspace: Workspace) -> None:
    uploads = waiting_uploads(workspace)
    named = _choose_files()
    inputs = {path: path.name for path in uploads} | {path: str(path) for path in named}
    if not inputs:
        st.caption(
            "Transfers need a time, a sender, a receiver and an amount. Labels need an account and 1 for "
            "fraud or 0 for normal; a plain list of accounts is a blacklist. Explorer downloads, prices and "
            "tags are told by their columns. Adding a file twice changes nothing."
        )
        return
    # What the analyst said each file holds, and for prices, of what.
    roles: dict[Path, tuple[str, str]] = st.session_state.setdefault("data-roles", {})
    with st.container(border=True):
        toolbar = st.container(horizontal=True, vertical_alignment="bottom")
        with toolbar:
            path = st.selectbox("Preview", inputs, format_func=inputs.__getitem__)
            roles[path] = _choose_role(path, *roles.get(path, ("any", "")))
            if path in uploads:
                st.button(
                    "Remove", on_click=discard_uploads, args=(workspace, [path]), icon=":material/delete:"
                )
        options = _check(workspace, path, as_labels=roles[path][0] == "labels")
        by_role = {role: [path for path in inputs if roles.get(path, ("any",))[0] == role] for role in ROLES}
        arguments = {
            "paths": by_role["any"],
            "labels": by_role["labels"],
            "prices": [(roles[path][1], path) for path in by_role["prices"]],
            "options": asdict(options),
        }
        with toolbar:
            label = "Add to the workspace" if len(inputs) == 1 else f"Add all {len(inputs)} to the workspace"
            job_button(label, "ingest", arguments, type="primary", icon=":material/add:")


def _choose_files() -> list[Path]:
    upload, name = st.columns(2)
    key = f"data-upload-{st.session_state.get('data-uploads', 0)}"
    upload.file_uploader(
        "Upload files",
        accept_multiple_files=True,
        max_upload_size=MAX_UPLOAD_MB,
        key=key,
        on_change=_keep,
        args=(key,),
    )
    with name, plain_errors():
        typed = st.text_input(
            "Or name a file or folder on the server", key="path", bind="query-params"
        ).strip()
        return [server_files(typed)] if typed else []
    return []


def _keep(key: str) -> None:
    """Move uploads to the workspace, where a refresh cannot lose them. A new key empties the uploader."""
    for file in st.session_state[key]:
        save_upload(current_workspace(), file.name, file)
    st.session_state["data-uploads"] = st.session_state.get("data-uploads", 0) + 1


def _choose_role(path: Path, role: str, asset: str) -> tuple[str, str]:
    role = st.selectbox(
        "It holds", ROLES, list(ROLES).index(role), ROLES.__getitem__, key=f"data-role-{path}", width=200
    )
    if role == "prices":
        asset = st.text_input(
            "Of asset", asset, placeholder="ETH", key=f"data-asset-{path}", width=110
        ).strip()
    return role, asset


def _check(workspace: Workspace, path: Path, as_labels: bool) -> Options:
    """Show the preview, with the options that change it, and return those."""
    verdict, version = st.container(), path.stat().st_mtime_ns
    unaided = _preview(path, version, Options(), as_labels)
    with st.expander("Columns and formats", expanded=bool(unaided.problems), icon=":material/tune:"):
        mapping = st.container()
        settings = reading_options()
        unmapped = _preview(path, version, Options(**settings), as_labels)
        with mapping:
            options = Options(columns=column_mapping(unmapped, as_labels), **settings)
    found = _preview(path, version, options, as_labels)
    with verdict:
        for problem in found.problems:
            st.warning(plain(name_uploads(workspace, problem)), icon=":material/warning:")
        if found.format and not found.problems:
            st.markdown(f":green[:material/check_circle:] Understood as **{plain(found.format)}**.")
        for note in found.notes:
            st.caption(plain(name_uploads(workspace, note)))
    rows, form = (found.rows, "understood, with UTC times") if len(found.rows) else (found.raw, "written")
    if len(rows):
        st.caption(f"The first {counted(len(rows), 'row')}, as {form}.")
        st.dataframe(rows, hide_index=True, height=min(250, 38 + 35 * len(rows)), placeholder="")
    return options


@st.cache_data(max_entries=32, show_spinner="Reading the file", hash_funcs={Options: repr})
def _preview(path: Path, version: int, options: Options, as_labels: bool) -> Preview:
    return preview(path, options=options, as_labels=as_labels)
