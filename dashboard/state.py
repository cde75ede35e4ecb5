"""What a page is looking at. It comes from the URL, so a refresh or a shared link shows the same thing."""

import getpass
import os
from pathlib import Path

import streamlit as st

from engine.home import home_folder
from engine.store import Run, Workspace


def launched_workspace() -> Path:
    return Path(os.environ["LEDGERHOUND_WORKSPACE"])


def current_workspace() -> Workspace:
    name = st.query_params.get("workspace")
    return Workspace.open(home_folder() / name if name else launched_workspace())


def current_run() -> Run | None:
    return current_workspace().latest_run()


def current_user() -> str:
    """The name that goes into the case record."""
    return getpass.getuser()
