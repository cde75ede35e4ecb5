"""Doing the pages' slow starts early: the first's while the browser loads, the others' while it is read."""

import gc
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from threading import Event, Lock, Thread

from dashboard.state import launched_workspace
from engine import investigate
from engine.errors import LedgerhoundError
from engine.store import Workspace

# The first page comes first, but a server that nobody opens has time to spare.
FIRST_PAGE_WAIT_SECONDS = 4
DRAWING_SECONDS = 1  # for which the browser needs a core after a page was sent

first_page_shown = Event()
_preparing = Lock()


@asynccontextmanager
async def warm_up_in_background(app: object) -> AsyncIterator[None]:
    """The server's lifespan. Begun any sooner, it would delay the browser's own start."""
    Thread(target=_warm_up, daemon=True).start()
    yield


def wait_for_preparation() -> None:
    """Two threads would both do the work, each at half the speed."""
    with _preparing:
        pass


def _warm_up() -> None:
    # The pages say what is wrong with a workspace.
    with _preparing, suppress(LedgerhoundError, OSError):
        _prepare_first_page()
    if first_page_shown.wait(FIRST_PAGE_WAIT_SECONDS):
        time.sleep(DRAWING_SECONDS)
    import_module("plotly.graph_objects").Figure().add_bar().add_scatter().to_json()
    with suppress(LedgerhoundError, OSError):
        investigate.warm_up(launched_workspace())


def _prepare_first_page() -> None:
    try:
        # The router begins with this module too, so it waits for it instead of importing pandas alongside.
        import_module("dashboard.frame")
        from dashboard.arrival import DEMO_CASE, is_untouched_demo
        from dashboard.components.review import PAGE_ROWS

        workspace = Workspace.open(launched_workspace())
        if is_demo := is_untouched_demo(workspace):
            import_module("dashboard.views.cases.case")
    finally:
        gc.freeze()
        gc.enable()
    if is_demo:
        investigate.case_trace(workspace, DEMO_CASE)
    else:
        investigate.summarise(workspace, investigate.review_queue(workspace).accounts(limit=PAGE_ROWS))
