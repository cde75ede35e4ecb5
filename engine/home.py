"""The user's own folder of workspaces, which holds the demo and those made in the dashboard."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_folder() -> Path:
    return Path(
        os.environ.get("LEDGERHOUND_HOME") or user_data_path("ledgerhound", appauthor=False)
    ).resolve()
