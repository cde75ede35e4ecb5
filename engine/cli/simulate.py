"""The command that makes simulated data."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.shared import progress_bar


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the files.")],
    accounts: Annotated[int, typer.Option(help="How many accounts.")] = 3000,
    transfers: Annotated[int, typer.Option(help="How many transfers.")] = 40_000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same files.")] = 0,
) -> None:
    """Write a simulated WAX-like economy. It has transfers, labels, buy offers and tags."""
    import engine.simulate

    with progress_bar() as progress:
        result = engine.simulate.simulate(folder, accounts, transfers, seed, progress)
    typer.echo(
        f"Wrote {transfers:,} simulated transfers among {accounts:,} accounts to {folder}. "
        f"{len(result.fraud):,} accounts are fraud, and labels.csv misses some of them."
    )
