"""Commands that look after a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.shared import WorkspaceArgument, progress_bar
from engine.errors import LedgerhoundError


def backup(
    workspace: WorkspaceArgument,
    destination: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the copy.")],
) -> None:
    """Copy a workspace, with its cases and runs, while it is in use."""
    import engine.store

    with progress_bar() as progress:
        copy = engine.store.backup(workspace, destination, progress)
    typer.echo(f"Backed up to {copy.root} and checked. The copy opens like any workspace.")


def check(workspace: WorkspaceArgument) -> None:
    """Read every file of a workspace, and name the damaged ones."""
    import engine.store

    with progress_bar() as progress:
        problems = engine.store.check(workspace, progress)
    if problems:
        raise LedgerhoundError("\n".join(problems))
    typer.echo("No damage found.")


def prune(
    workspace: WorkspaceArgument,
    keep: Annotated[int, typer.Option(help="How many of the newest runs to keep.")] = 3,
) -> None:
    """Delete old runs. Transfers, labels, cases and the newest trained models stay."""
    import engine.store
    from engine.wording import counted

    typer.echo(f"Deleted {counted(len(engine.store.prune(workspace, keep)), 'run')}.")
