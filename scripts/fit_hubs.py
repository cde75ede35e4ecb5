"""Fit the model that tells a glimpsed exchange from other accounts, and print how it does on held-out ones.

    python scripts/fit_hubs.py DATA/eth-2018 DATA/eth-2017 --check DATA/xblock

Each folder holds transfers.parquet and labels.csv, and was collected around its labelled accounts. The
directory's wallets are the positives. All other accounts are negatives, the labelled ones as they would look
had they not been collected. About half of all exchanges are unnamed and so among the negatives, which lowers
the fitted odds but keeps their order. So the cut is set by how much held-out fraud passes it.
"""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from engine.ingest import ingest
from engine.parties import CHAIN_KINDS, hubs, parties_of
from engine.parties.payments import read_payments

FRAUD_LET_THROUGH = 0.001  # A cut that let none through would rest on a single account.
FRAUD_WEIGHT = 5  # Unlike an unlabelled account, it is sure to be no exchange.
FOLDS = 5
REPEATS = 20  # An account's odds vary with how the folds fall.


def fit_hubs(sets: list[Path], check: Annotated[list[Path] | None, typer.Option()] = None) -> None:
    everyone = pd.concat(map(_examples, sets), ignore_index=True)
    rows = everyone[everyone.judged]
    repeats = pd.concat([_held_out_odds(rows, seed) for seed in range(REPEATS)], axis=1)
    odds = repeats.mean(axis=1).reindex(everyone.index, fill_value=-np.inf)
    fraud = odds[everyone.is_fraud].sort_values(ascending=False)
    cut = fraud.iloc[int(FRAUD_LET_THROUGH * len(fraud))]

    weights = _fit(rows)
    weights["intercept"] -= cut
    hubs.WEIGHTS_FILE.write_text(json.dumps(weights.round(3).to_dict(), indent=1) + "\n")
    results = [everyone.assign(found=odds > cut)]
    results += [
        rows.assign(found=rows.judged & (_odds(weights, rows) > 0)) for rows in map(_examples, check or [])
    ]
    typer.echo("| Set | Named exchanges found | With 3 counterparties | Fraud found | Unnamed hubs |")
    for name, rows in pd.concat(results).groupby("set", sort=False):
        exchanges = rows[rows.is_exchange]
        parts = (exchanges, exchanges[exchanges.parties >= hubs.MIN_GLIMPSED_PARTIES], rows[rows.is_fraud])
        shares = " | ".join(f"{part.found.sum()} of {len(part):,}" for part in parts)
        typer.echo(f"| {name} | {shares} | {(rows.found & ~rows.is_named & ~rows.is_fraud).sum()} |")


def _held_out_odds(rows: pd.DataFrame, seed: int) -> pd.Series:
    """An operator's wallets are alike, so they are held out together."""
    folds = GroupKFold(FOLDS, shuffle=True, random_state=seed).split(rows, groups=rows.group)
    return pd.concat(_odds(_fit(rows.iloc[fitted]), rows.iloc[held_out]) for fitted, held_out in folds)


def _examples(folder: Path) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        ingest(scratch, [folder / "transfers.parquet"], labels=[folder / "labels.csv"])
        parties = parties_of(scratch)
        ledger, labels = parties.ledger, parties.labels
        paid = read_payments(ledger, ledger.keys)
        seen = hubs.profiles(paid[~paid.account.isin(labels.index) | paid.counterparty.isin(labels.index)])
        seen = seen.reindex(seen.index.union(labels.index), fill_value=0)
        named = parties.declared.reindex(seen.index)
    rows = seen.assign(
        set=folder.name,
        judged=hubs.can_be_judged(seen),
        is_named=named.kind.notna(),
        is_exchange=named.kind == "exchange",
        is_fraud=labels.reindex(seen.index) == 1,
        group=named.operator.fillna(seen.index.to_series().astype("str")),
    )
    return rows[~named.kind.isin(["token", *CHAIN_KINDS])]


def _fit(rows: pd.DataFrame) -> pd.Series:
    traits = hubs.traits(rows)
    mean, spread = traits.mean(), traits.std()
    model = LogisticRegression(C=0.3)
    model.fit((traits - mean) / spread, rows.is_named, np.where(rows.is_fraud, FRAUD_WEIGHT, 1))
    weights = model.coef_[0] / spread
    weights["intercept"] = model.intercept_[0] - weights @ mean
    return weights


def _odds(weights: pd.Series, rows: pd.DataFrame) -> pd.Series:
    return hubs.traits(rows).assign(intercept=1.0) @ weights


if __name__ == "__main__":
    typer.run(fit_hubs)
