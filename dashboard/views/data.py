"""Bring data: workspaces, files and training."""

import streamlit as st

from dashboard.components.adding_files import add_files
from dashboard.components.collecting import fetch_accounts
from dashboard.components.controls import lazy_tabs
from dashboard.components.coverage import coverage, files_read
from dashboard.components.jobs import job_panel
from dashboard.components.messages import page_header
from dashboard.components.text import plain
from dashboard.components.training import training
from dashboard.components.workspaces import workspace_buttons
from dashboard.state import current_workspace

COUNTS = {"transfers": "Transfers", "accounts": "Accounts", "fraud": "Known fraud", "normal": "Known normal"}

workspace = current_workspace()
with st.container(horizontal=True, vertical_alignment="center"):
    page_header("Bring data", f"Kept in {plain(workspace.root)}")
    workspace_buttons()

info = workspace.info()
with st.container(horizontal=True):
    for name, title in COUNTS.items():
        st.metric(title, f"{info[name]:,}", border=True)

job_panel(workspace, ["ingest", "collect", "train", "score"])
lazy_tabs(
    {
        "Add files": lambda: add_files(workspace),
        "Fetch from a chain": lambda: fetch_accounts(workspace),
        "Train": lambda: training(workspace),
        "Coverage": lambda: coverage(workspace),
        "Files read": lambda: files_read(workspace),
    }
)
