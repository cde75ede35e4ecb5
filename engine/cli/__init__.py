"""The `ledgerhound` command. Each command imports the engine when it runs, so that `--help` is instant."""

import atexit
import gc
import sys

from engine.cli.app import app
from engine.errors import LedgerhoundError
from engine.memory import reuse_freed_memory


def main() -> None:
    # On Windows a redirected report is not UTF-8, and account names can hold any letter.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Searching the libraries' objects for garbage would only delay their import, and the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    reuse_freed_memory()
    try:
        app()
    except (LedgerhoundError, OSError) as error:
        sys.exit(f"Error: {error}")
