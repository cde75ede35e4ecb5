"""Replay a labelled data set's later part week by week, knowing only the labels of accounts seen before."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from engine.ingest import ingest
from engine.parties import parties_of
from engine.store import Casebook, keys_of
from engine.watch import RULES, watch_once

WEEK = pd.Timedelta(days=7)


def replay(
    transfers: pd.DataFrame, labels: pd.DataFrame, start: pd.Timestamp, out: Path, train: bool
) -> None:
    """Writes `passes.csv`: each alert, and the end of the week whose pass raised it."""
    workspace, raised = out / "workspace", []
    with TemporaryDirectory() as scratch:
        folder, earlier = Path(scratch), transfers[transfers.timestamp < start]
        earlier.to_parquet(folder / "earlier.parquet", index=False)
        seen = labels.account.isin(earlier.sender) | labels.account.isin(earlier.receiver)
        labels[seen].to_csv(folder / "labels.csv", index=False)
        ingest(workspace, folder)
        if train:
            from engine import ranking

            ranking.train(workspace)
        watch_once(workspace)
        later = transfers[transfers.timestamp >= start]
        for week, rows in later.groupby((later.timestamp - start) // WEEK):
            rows.to_parquet(folder / f"week-{week}.parquet", index=False)
            ingest(workspace, folder / f"week-{week}.parquet")
            end = start + WEEK * (int(str(week)) + 1)
            raised += [(alert, end) for alert in watch_once(workspace).raised]
    pd.DataFrame(raised, columns=["id", "week_end"]).to_csv(out / "passes.csv", index=False)


def report(transfers: pd.DataFrame, labels: pd.DataFrame, start: pd.Timestamp, out: Path) -> None:
    workspace = out / "workspace"
    passes = pd.read_csv(out / "passes.csv", parse_dates=["week_end"])
    alerts = Casebook(workspace).alerts().merge(passes)
    weeks = (transfers.timestamp.max() - start) // WEEK + 1
    hidden = labels[~labels.account.isin(Casebook(workspace).labels().index)].set_index("account").label
    alerts["label"] = alerts.account.map(hidden)

    # A loss is what an account that is neither fraud nor a service paid, in the main coin, to later fraud.
    fraud, paid = labels.account[labels.label == 1], transfers[transfers.timestamp >= start]
    paid = paid[
        paid.asset_contract.isna() & paid.receiver.isin(hidden.index[hidden == 1]) & (paid.amount > 0)
    ]
    paid = paid[~paid.sender.isin(fraud) & ~parties_of(workspace).is_service(keys_of(paid.sender.tolist()))]

    print(f"{weeks} weeks. Later known: {(hidden == 1).sum():,} as fraud, {(hidden == 0).sum():,} as normal.")
    print(f"Victims' losses: {paid.amount.sum():,.0f} in {len(paid):,} payments.\n")
    print(
        "| Rule | Alerts a week | Later fraud | Later normal | Unlabelled | Losses after | Payments after |"
    )
    print("|---" * 7 + "|")
    for name, rows in [*((rule, alerts[alerts.rule == rule]) for rule in RULES), ("All", alerts)]:
        if len(rows):
            # An alert counts from the end of its week, when the pass raised it, and not from its transfer.
            after = paid.timestamp >= rows.groupby("account").week_end.min().reindex(paid.receiver).array
            shares = [each.mean() for each in (rows.label == 1, rows.label == 0, rows.label.isna())]
            shares += [paid.amount[after].sum() / paid.amount.sum(), after.mean()]
            print(f"| {name} | {len(rows) / weeks:.1f} |", *(f"{each:.0%} |" for each in shares))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.watch_replay", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with transfers.parquet and labels.csv")
    parser.add_argument("out", type=Path, help="a new folder, or that of an earlier replay to report on")
    parser.add_argument("--start", default="2019-01-01")
    parser.add_argument("--end", default="2100-01-01")
    parser.add_argument("--train", action="store_true", help="train at the start, and score in each pass")
    options = parser.parse_args()
    transfers = pd.read_parquet(options.data / "transfers.parquet")
    transfers = transfers[transfers.timestamp < pd.Timestamp(options.end, tz="UTC")]
    labels = pd.read_csv(options.data / "labels.csv")
    labels = labels[labels.account.isin(transfers.sender) | labels.account.isin(transfers.receiver)]
    start = pd.Timestamp(options.start, tz="UTC")
    if not options.out.exists():
        replay(transfers, labels, start, options.out, options.train)
    report(transfers, labels, start, options.out)


if __name__ == "__main__":
    main()
