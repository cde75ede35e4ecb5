"""The commands that follow the money and report on it."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.shared import WorkspaceArgument, progress_bar, say
from engine.errors import LedgerhoundError

if TYPE_CHECKING:
    from engine.investigate import Trace
    from engine.store import WorkspaceLike

CASE_PREFIX = "case:"


def trace(
    workspace: WorkspaceArgument,
    account: Annotated[
        str,
        typer.Argument(metavar="ACCOUNT", help="The account or transaction to start from, or case:N."),
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The file for the traced transfers.")],
    also: Annotated[
        list[str] | None, typer.Option(metavar="ACCOUNT", help="Start from this account too. Repeatable.")
    ] = None,
    received: Annotated[
        bool, typer.Option("--received", help="Follow what it was paid, instead of what it sent.")
    ] = False,
    backward: Annotated[bool, typer.Option("--backward", help="Find where its funds came from.")] = False,
    method: Annotated[
        Literal["proportional", "fifo"] | None,
        typer.Option(
            help="How an account's receipts are shared among its payments.  [default: proportional]"
        ),
    ] = None,
    hops: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop this many transfers deep, not at the end.")
    ] = None,
    asset: Annotated[str | None, typer.Option(metavar="NAME", help="Start from this asset only.")] = None,
    since: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Start from this UTC time on.")
    ] = None,
    before: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Start only before this time.")
    ] = None,
    breadth: Annotated[
        int, typer.Option(metavar="N", min=1, help="Past this many accounts, follow only large branches.")
    ] = 10_000,
    endings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write where the funds end, and why, as CSV.")
    ] = None,
    graphml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the trace as GraphML.")
    ] = None,
    requests: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write a request and a letter for each exchange reached."),
    ] = None,
    save_to: Annotated[
        str | None,
        typer.Option(metavar="CASE", help="Save the trace to a case: its number or title, old or new."),
    ] = None,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Fetch the histories that the trace needs. Run again to go on.")
    ] = False,
    chain: Annotated[str | None, typer.Option(help="For --fetch: ethereum, tron, wax, base, ...")] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="ACCOUNTS", min=1, help="The most to fetch.  [default: 100]")
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="An Etherscan-like, TronGrid or Hyperion API.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="N", help="Requests a second.  [default: the free limit]")
    ] = None,
) -> None:
    """Follow an account's funds to their end. Writes every transfer that carried them."""
    from engine import investigate
    from engine.chains.addresses import normalise_account
    from engine.store import check_output

    if fetch and not chain:
        raise LedgerhoundError("Say where to fetch from, as in --chain ethereum.")
    if not fetch and (chain or budget or endpoint or rate):
        raise LedgerhoundError("--chain, --budget, --endpoint and --rate need --fetch.")
    for path in filter(None, (out, endings, graphml, requests)):
        check_output(path, workspace)
    if account.startswith(CASE_PREFIX) and account.removeprefix(CASE_PREFIX).isdecimal():
        if also or received or backward or asset or since or before:
            raise LedgerhoundError(
                "A case says where its trace starts, so only the method and limits can be set."
            )
        whole = investigate.case_trace(workspace, int(account.removeprefix(CASE_PREFIX)))
        if whole is None:
            raise LedgerhoundError("That case has no saved trace, victim or suspect with payments to follow.")
        query = whole.query
    else:
        accounts = tuple(map(normalise_account, [account, *(also or [])]))
        start = investigate.Start(accounts, received or backward, (), since, before, asset)
        query = investigate.TraceQuery((start,), backward)
    query = replace(query, hops=hops, breadth=breadth, method=method or query.method)
    if chain:
        budget = budget or investigate.DEFAULT_BUDGET
        with progress_bar() as progress:
            fetched = investigate.fetch_and_trace(
                workspace, query, chain, budget=budget, endpoint=endpoint, rate=rate, progress=progress
            )
        say(fetched.lines(), err=True)
        found = fetched.trace
    else:
        found = investigate.run_trace(workspace, investigate.held_query(workspace, query) or query)
    _deliver(found, out, endings, graphml, requests, save_to)


def _deliver(
    found: "Trace",
    out: Path,
    endings: Path | None,
    graphml: Path | None,
    requests: Path | None,
    case: str | None,
) -> None:
    from engine import investigate, wording
    from engine.store import Casebook, output_file

    workspace = found.state.workspace
    if requests:
        written = investigate.export_compliance(found, requests)
        typer.echo(f"Wrote {wording.counted(len(written), 'request')} to {requests}.", err=True)
    typer.echo(f"Wrote {wording.counted(found.export(out), 'row')} to {out}.", err=True)
    if endings:
        investigate.write_csv(endings, found.endings(), workspace)
    if graphml:
        with output_file(graphml, workspace) as file:
            file.write(investigate.trace_graphml(found))
    if case and not found.empty:
        book = Casebook(workspace)
        number = _case_named(workspace, case) or (int(case) if case.isdecimal() else book.open_case(case))
        investigate.save_trace(book, number, found)
        typer.echo(f"Saved the trace to case {number}.", err=True)
    say(found.summary(whole_addresses=True), err=True)


def report(
    workspace: WorkspaceArgument,
    case: Annotated[str, typer.Argument(metavar="CASE", help="The case's number or title.")],
    out: Annotated[Path, typer.Argument(metavar="OUT.html", help="The file to write.")],
    share: Annotated[
        bool, typer.Option("--share", help="Leave out scores, ranks, notes and analysts' names.")
    ] = False,
) -> None:
    """Write a case's report: who lost what, where it went, and whom to contact."""
    from engine.investigate import case_report
    from engine.store import output_file

    if not (number := _case_named(workspace, case)):
        raise LedgerhoundError(f"This workspace has no case {case}. `trace --save-to TITLE` opens one.")
    with output_file(out, workspace) as file:
        file.write(case_report(workspace, number, notes=not share).encode())
    typer.echo(f"Wrote the report on case {number} to {out}.", err=True)


def _case_named(workspace: "WorkspaceLike", name: str) -> int | None:
    """The case with this number, or else with this title."""
    from engine.store import Casebook

    cases = Casebook(workspace).cases()
    found = cases.id[cases.id.astype(str) == name].tolist() or cases.id[cases.title == name.strip()].tolist()
    if len(found) > 1:
        raise LedgerhoundError(f"Cases {', '.join(map(str, found))} have that title. Give one's number.")
    return next(iter(found), None)
