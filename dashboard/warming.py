"""Doing the first account page's slow start while the analyst still reads the queue."""

from contextlib import suppress
from importlib import import_module
from threading import Event, Thread

from dashboard.state import launched_workspace

# The first page comes first, but a server that nobody opens has time to spare.
FIRST_PAGE_WAIT_SECONDS = 4

first_page_shown = Event()


def warm_up_in_background() -> None:
    Thread(target=_warm_up, daemon=True).start()


def _warm_up() -> None:
    first_page_shown.wait(FIRST_PAGE_WAIT_SECONDS)
    from engine.errors import LedgerhoundError
    from engine.investigate import warm_up

    import_module("plotly.graph_objects").Figure().add_bar().add_scatter().to_json()
    with suppress(LedgerhoundError, OSError):  # The pages say what is wrong with a workspace.
        warm_up(launched_workspace())
