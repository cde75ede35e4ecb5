"""What the account page says about one account: flows, counterparties, activity, coverage and scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import largest_first
from engine.chains.addresses import fold_case
from engine.investigate.legs import brief_legs
from engine.investigate.sizes import asset_totals, counterparty_sizes, group_totals
from engine.investigate.transfers import PAYMENTS, TransferFilter
from engine.parties import collected, complete, parties_of, was_asked_for
from engine.store import Workspace, WorkspaceLike, is_among, key_of, keys_of, latest_training

ROUNDING_SHARE = 1e-9
_PERIODS = {"minute": "m", "hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}


@dataclass(frozen=True)
class Coverage:
    complete: bool  # a download or the user vouches for the whole history
    text: str


@dataclass(frozen=True)
class Counterparties:
    largest: pd.DataFrame  # account, name, moved (in words), value_usd, size, transfers, first, last
    total: int


def coverage(workspace: WorkspaceLike, account: str) -> Coverage:
    """How much of the account's own history the workspace holds: recorded if collected, else inferred."""
    ledger, key = Workspace.open(workspace).ledger(), keys_of([account])
    if was_asked_for(ledger, key)[0]:
        is_complete, records = bool(complete(ledger, key)[0]), ledger.table("coverage")
        text = "Its whole history is here." if is_complete else "Only part of its history is here."
        note = records.filter(pc.equal(records["account"], fold_case(account)))["note"][0].as_py()
        return Coverage(is_complete, f"{text} {note or ''}".strip())
    if collected(ledger, key)[0]:
        return Coverage(False, "Its own history seems to be here, though nothing confirms that it is whole.")
    return Coverage(
        False, "Its history seems partial: it may be seen only through other accounts' transfers."
    )


def asset_flows(workspace: WorkspaceLike, account: str) -> pd.DataFrame:
    """For each asset, largest first: received, sent, net, their USD values, transfers, is_spam, is_balance.

    The net flow is a balance only if the whole history was collected and never spends more than it has.
    A chain's own coin that was ever spent never reconciles, since failed transactions cost it unseen fees.
    """
    ledger = Workspace.open(workspace).ledger()
    ledger.require_amounts("Adding up flows")
    every = brief_legs(ledger, key_of(account))
    legs = every.filter(pc.greater(every["amount"], 0))
    totals = asset_totals(ledger, legs, ["outgoing"])
    assets = ledger.assets.loc[totals.asset.unique()]
    flows = pd.DataFrame({"asset": assets.name})
    for name, outgoing in (("received", False), ("sent", True)):
        side = totals[totals.outgoing == outgoing].set_index("asset")
        flows[name] = side.amount.reindex(flows.index, fill_value=0)
        flows[f"{name}_usd"] = side.value_usd
    rounding = ROUNDING_SHARE * flows.received
    net = flows.received - flows.sent
    keys = np.full(len(flows), key_of(account))
    reconciles = complete(ledger, keys, flows.index.to_numpy())
    if reconciles.any():
        paid_fees = assets.contract.isna() & bool(pc.any(every["outgoing"]).as_py())
        reconciles &= ((_lowest_holding(legs).reindex(flows.index) >= -rounding) & ~paid_fees).to_numpy()
    return flows.assign(
        net=net.mask(net.abs() <= rounding, 0),
        transfers=totals.groupby("asset").transfers.sum(),
        is_spam=assets.is_spam,
        is_balance=reconciles,
    ).reset_index(drop=True)


def assets_moved(workspace: WorkspaceLike, account: str) -> pd.DataFrame:
    """What a filter can offer, commonest first: asset, is_spam, is_priced (if any transfer of it is)."""
    ledger = Workspace.open(workspace).ledger()
    legs = brief_legs(ledger, key_of(account))
    rows, assets = ledger.asset_rows(legs["asset"].to_numpy()), ledger.assets
    is_priced = np.zeros(len(assets), bool)
    is_priced[rows[legs["value_usd"].is_valid().to_numpy()]] = True
    counts = np.bincount(rows, minlength=len(assets))
    moved = pd.DataFrame({"asset": assets.name, "is_spam": assets.is_spam, "is_priced": is_priced})
    return moved.iloc[largest_first(counts, int(np.count_nonzero(counts)))].reset_index(drop=True)


def counterparties(
    workspace: WorkspaceLike, account: str, only: TransferFilter = PAYMENTS, limit: int = 100
) -> Counterparties:
    """Those that moved most with the account. Give the filter a `direction` for senders or receivers."""
    ledger = Workspace.open(workspace).ledger()
    legs = brief_legs(ledger, key_of(account))
    passed = only.passes(ledger, legs)
    others, size = counterparty_sizes(ledger, legs, passed)
    shown = legs.filter(
        passed & is_among(legs["counterparty"].to_numpy(), others[largest_first(size, limit)])
    )
    largest = group_totals(asset_totals(ledger, shown, ["counterparty"]), ["counterparty"])
    keys = largest.pop("counterparty").to_numpy()
    who = {"account": ledger.names(keys), "name": parties_of(workspace).names(keys)}
    return Counterparties(largest.join(pa.table(who).to_pandas()), len(others))


def activity(workspace: WorkspaceLike, account: str, most_periods: int = 90) -> tuple[str, pd.DataFrame]:
    """The name of a period, such as "day", and the payments in each: start, received, sent."""
    ledger = Workspace.open(workspace).ledger()
    legs = brief_legs(ledger, key_of(account))
    paid = PAYMENTS.passes(ledger, legs)
    times, outgoing = legs["timestamp"].to_numpy()[paid], legs["outgoing"].to_numpy()[paid]
    if len(times) == 0:
        return "day", pd.DataFrame(columns=["start", "received", "sent"])
    ends = {name: times[[0, -1]].astype(f"M8[{unit}]") for name, unit in _PERIODS.items()}
    period = next((name for name, (first, last) in ends.items() if last - first < most_periods), "year")
    first, last = ends[period]
    bounds = np.arange(first, last + 2).astype(times.dtype)
    rows = np.searchsorted(times, bounds)
    sent = np.diff(np.searchsorted(np.flatnonzero(outgoing), rows))
    return period, pd.DataFrame({"start": bounds[:-1], "received": np.diff(rows) - sent, "sent": sent})


def given_features(workspace: WorkspaceLike, transaction: str) -> pd.DataFrame:
    """Columns feature and value, for a node of a transaction graph. Empty for anything else."""
    ledger = Workspace.open(workspace).ledger()
    if not ledger.kind.has_given_features or transaction not in ledger:
        return pd.DataFrame(columns=["feature", "value"])
    values = ledger.given_features[ledger.rows(keys_of([transaction]))[0]]
    return pd.DataFrame({"feature": ledger.given_feature_names, "value": values})


def score_history(workspace: WorkspaceLike, account: str) -> pd.DataFrame:
    """A row for each run that scored the account, oldest first: run, created, score, rank."""
    rows = [
        (run.id, pd.Timestamp(run.summary["created"]), found["score"], found["rank"])
        for run in Workspace.open(workspace).runs()
        for found in run.scores_of([account]).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["run", "created", "score", "rank"])


def score_by_period(workspace: WorkspaceLike, account: str) -> pd.DataFrame:
    """The temporal detector's score in each period of the account's activity: start, score.

    Training keeps these for high-ranked and labelled accounts, and only if it had labels.
    """
    workspace = Workspace.open(workspace)
    run = latest_training(workspace) if workspace.latest_run() else None
    if run is None or not workspace.kind.has_dates or not (run.folder / "step_scores.arrow").exists():
        return pd.DataFrame(columns=["start", "score"])
    scores = run.table("step_scores")
    own = scores.filter(pc.equal(scores["key"], key_of(account))).to_pandas()
    starts = {step["step"]: pd.Timestamp(step["start"]) for step in run.document("steps")}
    return pd.DataFrame({"start": own.step.map(starts), "score": own.score})


def _lowest_holding(legs: pa.Table) -> pd.Series:
    amounts, assets = legs["amount"].to_numpy(), legs["asset"].to_numpy()
    change = pd.Series(np.where(legs["outgoing"].to_numpy(), -amounts, amounts))
    return change.groupby(assets).cumsum().groupby(assets).min()
