"""Starting the web server: its port, its links and the browser."""

import socket
import threading
import webbrowser
from contextlib import suppress

from dashboard.serving.connections import can_tell_users_apart
from dashboard.serving.host_guard import is_loopback
from dashboard.serving.owner_guard import PARAMETER, Secrets
from dashboard.team import current_team
from engine.errors import LedgerhoundError

USUAL_PORT = 8501


def serve(address: str, port: int, browser: bool = True) -> None:
    """Serve until interrupted. Port 0 means the usual port, or any other if that is taken."""
    team = current_team()
    if team is None and not is_loopback(address):
        raise LedgerhoundError(
            f"Other machines could reach {address}, so it needs sign-in: give --team with a settings file."
        )
    listener = _listen(address, port)
    # Without it each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    links = Secrets()
    if team:
        opened, welcome = team.url, _welcome(team.url)
    else:
        url = f"http://{f'[{address}]' if ':' in address else address}:{listener.getsockname()[1]}"
        lasting, opened = (f"{url}/?{PARAMETER}={secret}" for secret in (links.lasting, links.single_use))
        welcome = _welcome(url, lasting) if can_tell_users_apart() else _welcome(lasting)
    with suppress(KeyboardInterrupt):
        print(welcome, end="", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[opened], daemon=True).start()
        # The browser starts while Streamlit loads, and its request waits at the socket.
        from dashboard.serving.application import run

        run(listener, team, links)


def _welcome(url: str, link_for_others: str | None = None) -> str:
    others = f"Only you get in there. Anyone else needs {link_for_others}\n" if link_for_others else ""
    return f"Ledgerhound is at {url} (Ctrl+C stops it)\n{others}"


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    if not port:
        with suppress(OSError):
            return socket.create_server((address, USUAL_PORT), family=family)
    try:
        return socket.create_server((address, port), family=family)
    except OSError as error:
        raise LedgerhoundError(f"Cannot listen on {address}, port {port}: {error.strerror}") from error
