"""The command that follows the money."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.shared import WorkspaceArgument


def trace(
    workspace: WorkspaceArgument,
    account: Annotated[str, typer.Argument(metavar="ACCOUNT", help="The account to start from.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The file for the traced transfers.")],
    backward: Annotated[bool, typer.Option("--backward", help="Find where its funds came from.")] = False,
    hops: Annotated[int, typer.Option(metavar="N", min=1, help="How many transfers deep to go.")] = 5,
    asset: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this asset only.")] = None,
    since: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Start from this UTC time on.")
    ] = None,
    before: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Start only before this time.")
    ] = None,
    breadth: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most accounts to follow in one hop.")
    ] = 10_000,
    endings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write where the funds end, and why, as CSV.")
    ] = None,
    requests: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Also write a file for the compliance desk of each service reached."
        ),
    ] = None,
) -> None:
    """Follow an account's funds. Writes every transfer that carried them."""
    from engine import investigate, wording
    from engine.ingest import normalise_account

    found = investigate.trace(
        workspace,
        normalise_account(account),
        backward=backward,
        hops=hops,
        asset=asset,
        start=since,
        end=before,
        breadth=breadth,
    )
    if requests:
        investigate.export_compliance(found, requests)
    typer.echo(f"Wrote {wording.counted(found.export(out), 'row')} to {out}.", err=True)
    if endings:
        investigate.write_csv(endings, found.endings())
    for total in found.totals.head(20).to_dict("records"):
        where = wording.counted(total["accounts"], "account")
        typer.echo(
            f"{total['reason']}: {wording.amount(total['amount'], total['asset'])} at {where}", err=True
        )
    if len(found.totals) > 20:
        typer.echo(f"And {len(found.totals) - 20:,} smaller totals. --endings writes them all.", err=True)
