"""Commands that train, apply and judge the models."""

import json
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.cli.shared import JsonOption, SchedulerOption, WorkspaceArgument, progress_bar

if TYPE_CHECKING:
    from engine.store import Run

CHANGES_SHOWN = 20
MEASURES = {"precision": "precision", "recall": "recall", "f1": "F1", "ap": "avg. precision"}
MEASURES |= {"normal_flagged": "normal flagged", "precision_if_rare": "prec. if 1% fraud"}
MEASURES |= {f"top_{top}": f"top {top}" for top in (50, 100, 500)}


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


DeviceOption = Annotated[
    Device, typer.Option(help="Where the detectors run. auto picks CUDA if there is one.")
]


def train(
    workspace: WorkspaceArgument,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**30, help="Seed of every random choice. [default: 0]")
    ] = None,
    device: DeviceOption = Device.AUTO,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Settings, as TOML.")] = None,
    scheduler: SchedulerOption = None,
    maps: Annotated[
        bool, typer.Option(help="Draw the t-SNE and UMAP maps now, not when first opened.")
    ] = False,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="STEPS",
            help="For Elliptic: 1-30/31-35/36-49 (train, validate, test; the default), 1-34/35-49, or folds.",
        ),
    ] = None,
    starter: Annotated[
        bool, typer.Option(help="Use the starter model on EVM chains, while there are few labels or none.")
    ] = True,
    starter_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A starter model of your own, in place of the shipped one."),
    ] = None,
) -> None:
    """Train the detectors and rank every account."""
    from engine import ranking
    from engine.store import Workspace

    opened = Workspace.open(workspace)
    settings = ranking.Settings.from_file(config) if config else ranking.Settings()
    settings = settings if seed is None else replace(settings, seed=seed)
    settings = settings if split is None else settings.changed({"split": split})
    settings = settings if starter_file is None else replace(settings, starter=str(starter_file.resolve()))
    settings = settings if starter else replace(settings, starter="none")
    with progress_bar() as progress:
        run = ranking.train(
            opened, settings, device=device, scheduler=scheduler, maps=maps, progress=progress
        )
    _report(run, opened.kind.noun)


def score(
    workspace: WorkspaceArgument,
    new_only: Annotated[
        bool, typer.Option("--new-only", help="Quicker: score only the accounts that have new transfers.")
    ] = False,
    device: DeviceOption = Device.AUTO,
    scheduler: SchedulerOption = None,
) -> None:
    """Apply the saved models to the transfers now in the workspace, or retrain them if they are outdated."""
    from engine import ranking
    from engine.investigate import CHANGES, compare_runs
    from engine.store import Workspace

    opened = Workspace.open(workspace)
    before = opened.latest_run()
    with progress_bar() as progress:
        run = ranking.score(opened, new_only=new_only, device=device, scheduler=scheduler, progress=progress)
    _report(run, opened.kind.noun)
    changes = compare_runs(before or run, run).changes
    counts = (f"{sum(changes.change == change):,} {change}" for change in CHANGES)
    typer.echo(f"Since the last run: {', '.join(counts)}.")
    for change in changes.head(CHANGES_SHOWN).itertuples():
        typer.echo(f"  {change.change:<18}{change.score_after:6.3f}  {change.account!r}")
    if len(changes) > CHANGES_SHOWN:
        typer.echo(f"  and {len(changes) - CHANGES_SHOWN:,} more, on the dashboard's Compare runs page.")
    for warning in run.summary["drift"]:
        typer.echo(f"Warning: {warning}", err=True)


def evaluate(
    workspace: WorkspaceArgument,
    as_json: JsonOption = False,
    forward: Annotated[
        bool,
        typer.Option(help="Also go forward in time, which trains once more (Elliptic: before each step)."),
    ] = True,
    by_step: Annotated[
        bool,
        typer.Option(help="Also score each time step from what was known then, which scores once a step."),
    ] = False,
    cutoff: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Train on what was known before (UTC).")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(metavar="DATE", help="Going forward, ignore what came later.")
    ] = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Measure the latest training on held-out accounts."""
    from engine import ranking
    from engine.store import Workspace

    with progress_bar() as progress:
        figures = ranking.evaluate(
            workspace,
            forward=forward,
            by_step=by_step,
            cutoff=cutoff,
            until=until,
            device=device,
            progress=progress,
        )
    if as_json:
        typer.echo(json.dumps(figures))
        return
    noun = Workspace.open(workspace).kind.noun
    typer.echo(f"{figures['flagged_share']:.2%} of all {noun}s are flagged.")
    _print_table(f"Across held-out {noun}s", figures["held_out"], figures["note"])
    if by_step and figures["at_the_time"]:
        typer.echo("\nEach step from what was known then:")
        _print_steps({name: figures["at_the_time"][name] for name in ("score", "contrastive", "temporal")})
    if later := figures["forward"]:
        since = f" from {later['cutoff']}" if later["cutoff"] else ""
        _print_table(f"Forward in time{since}", later["table"], later["note"])
        if "per_step" in later:
            _print_steps({"score": figures["per_step"], **later["per_step"]})


def _print_steps(by_ranking: dict[str, list[dict[str, Any]]]) -> None:
    typer.echo(f"\n{'F1 in step':<12}" + "".join(f"{name:>12}" for name in by_ranking))
    for steps in zip(*by_ranking.values(), strict=True):
        cells = ("-" if step["f1"] is None else f"{step['f1']:.3f}" for step in steps)
        typer.echo(f"{steps[0]['step']:<12}" + "".join(f"{cell:>12}" for cell in cells))


def _report(run: "Run", noun: str) -> None:
    summary = run.summary
    typer.echo(
        f"Ranked {summary['accounts']:,} {noun}s and flagged {summary['flagged']:,} "
        f"({summary['flagged_share']:.2%})."
    )
    for note in summary["notes"]:
        typer.echo(note)


def _print_table(title: str, table: dict[str, Any] | None, note: str) -> None:
    typer.echo(
        f"\n{title}"
        + (f": {table['fraud']:,} fraud among {table['accounts']:,}, 95% intervals" if table else "")
    )
    if table:
        typer.echo(f"{'':<12}" + "".join(f"{heading:<18}" for heading in MEASURES.values()).rstrip())
        for name, row in table["rows"].items():
            cells = (
                "{value:.3f} {low:.2f}-{high:.2f}".format(**row[key]) if row.get(key) else "-"
                for key in MEASURES
            )
            typer.echo(f"{name:<12}" + "".join(f"{cell:<18}" for cell in cells).rstrip())
    typer.echo(note)
