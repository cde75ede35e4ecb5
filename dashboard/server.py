"""Starting the web server."""

import socket
import threading
import tomllib
import webbrowser
from contextlib import suppress
from typing import Any

import streamlit as st
import uvicorn
from streamlit.web.bootstrap import load_config_options

from dashboard.components.messages import show_error
from dashboard.resources import PACKAGE, STREAMLIT_CONFIG
from engine import palette
from engine.errors import LedgerhoundError

USUAL_PORT = 8501


def serve(address: str, port: int, browser: bool = True) -> None:
    """Serve until interrupted. Port 0 means the usual port, or any other if that is taken."""
    if address != "127.0.0.1":
        raise LedgerhoundError("The dashboard listens only on 127.0.0.1.")
    listener = _listen(address, port)
    port = listener.getsockname()[1]
    options = _flatten(tomllib.loads(STREAMLIT_CONFIG.read_text()))
    load_config_options(options | {"server.port": port, "theme.chartCategoricalColors": palette.SERIES})
    app = st.App(PACKAGE / "app.py", on_script_error=show_error)
    url = f"http://{address}:{port}"
    print(f"Ledgerhound is at {url} (Ctrl+C stops it)", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    if not port:
        with suppress(OSError):
            return socket.create_server((address, USUAL_PORT), family=family)
    try:
        return socket.create_server((address, port), family=family)
    except OSError as error:
        raise LedgerhoundError(f"Cannot listen on {address}, port {port}: {error.strerror}") from error


def _flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in table.items():
        options |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return options
