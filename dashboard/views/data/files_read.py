"""What became of every row that was read, and taking a file back."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.components import tables
from dashboard.components.actions import action
from dashboard.components.messages import nothing_here
from dashboard.components.text import plain
from engine.ingest import ingest_log
from engine.jobs import name_uploads, start_job
from engine.store import Workspace
from engine.wording import counted, utc

_KEY = "files_read"


def files_read(workspace: Workspace) -> None:
    log = ingest_log(workspace).query("kind != 'empty'")
    if log.empty:
        nothing_here("No files read yet", "Each file that is added is listed here, with its rows.")
        return
    places = [name_uploads(workspace, file) for file in log.file]
    rows = log.assign(place=places, name=[_last_part(place) for place in places], remove="Remove")
    # A click is by position, so a row's index must change when another file takes its place.
    rows.index = pd.Index(log["at"].astype(str) + log.index.astype(str))
    counts = {"read": "Rows", "added": "Added", "duplicate": "Duplicates", "skipped": "Left out"}
    columns = {
        "remove": tables.Button("Take back", partial(_confirm, workspace), width=90, by="at"),
        "name": "File",
        "at": tables.time_column("Added at"),
        "format": "Understood as",
        **{name: tables.count_column(title) for name, title in counts.items()},
        "reasons": "Why left out",
        "place": "Read from",
    }
    tables.show_table(rows, columns, _KEY, most_rows=12)


def _last_part(place: str) -> str:
    return place.replace("\\", "/").rpartition("/")[2]


@st.dialog("Remove this file?")
def _confirm(workspace: Workspace, file: Any) -> None:
    st.markdown(f"**{plain(file['name'])}**")
    facts = [plain(f"{counted(file['read'], 'row')} of {file['format']}, added {utc(file['at'])}")]
    facts += [f"From {plain(file['place'])}"] * (file["place"] != file["name"])
    facts += [f"SHA-256 {file['sha256']}"] * pd.notna(file["sha256"])
    st.caption("  \n".join(facts))
    st.markdown(
        "The transfers, labels, tags and prices that only this file brought are taken out of the workspace. "
        "Verdicts, names, cases and pins stay."
    )
    if pd.isna(file["path"]) and pd.notna(file["reading"]):
        st.markdown("The workspace keeps no copy, so undoing this means uploading or fetching it again.")

    def start() -> str:
        start_job(
            workspace, "remove", files=[file["file"] if pd.isna(file["reading"]) else int(file["reading"])]
        )
        return f"Removing {file['name']}."

    with st.container(horizontal=True):
        action("Remove", "remove_file", start, type="primary", icon=":material/delete:")
        if st.button("Keep it"):
            st.rerun()
