"""The pages and the screening endpoint behind their guards, served on a socket that is listening already."""

import socket
import tomllib
from contextlib import chdir
from typing import Any

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from streamlit.web.bootstrap import load_config_options

from dashboard.components.errors import show_error
from dashboard.resources import PACKAGE, STREAMLIT_CONFIG
from dashboard.serving.host_guard import HostGuard
from dashboard.serving.member_guard import MemberGuard
from dashboard.serving.owner_guard import OwnerGuard, Secrets
from dashboard.serving.screening_api import ROUTES
from dashboard.team import Team
from dashboard.warming import warm_up_in_background
from engine import palette
from engine.ingest import MAX_UPLOAD_MB


def run(listener: socket.socket, team: Team | None, links: Secrets) -> None:
    """A team's members sign in. With no team, `links` let others in."""
    _configure(listener.getsockname()[1], team)
    app = st.App(
        PACKAGE / "app.py",
        lifespan=warm_up_in_background,
        routes=ROUTES,
        middleware=[
            Middleware(HostGuard, public_host=team.host if team else None),
            Middleware(MemberGuard) if team else Middleware(OwnerGuard, links),
        ],
        on_script_error=show_error,
    )
    # With `proxy_headers`, a request could name another's connection as its own, and pass for the owner.
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, proxy_headers=bool(team))
    uvicorn.Server(config).run([listener])


def _configure(port: int, team: Team | None) -> None:
    options = _flatten(tomllib.loads(STREAMLIT_CONFIG.read_text())) | {
        "server.port": port,
        "server.baseUrlPath": "",  # The guards know routes by their paths.
        "server.maxUploadSize": MAX_UPLOAD_MB,
        "theme.chartCategoricalColors": palette.SERIES,
        "secrets.files": [str(team.file)] if team else [],
        "client.showErrorDetails": "type" if team else "full",
    }
    # Streamlit also reads settings from the current folder, which may be someone else's workspace.
    with chdir(PACKAGE):
        load_config_options(options)


def _flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in table.items():
        options |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return options
