"""The `ledgerhound` command. Each command imports the engine when it runs, so that `--help` is instant."""

import sys

from engine.cli.app import app
from engine.errors import LedgerhoundError


def main() -> None:
    try:
        app()
    except (LedgerhoundError, OSError) as error:
        sys.exit(f"Error: {error}")
