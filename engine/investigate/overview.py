"""What a workspace's data covers, and what it lacks."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd
import pyarrow.compute as pc

from engine.store import Workspace, WorkspaceLike, keys_of

ASSETS_LISTED = 200


@dataclass(frozen=True)
class Overview:
    first: datetime | None
    last: datetime | None
    asset_count: int
    assets: pd.DataFrame  # the commonest, with `is_priced`: whether there is a price file for it
    complete: int  # accounts whose whole history a collector fetched
    incomplete: pd.DataFrame  # account and note, where it fetched only a part
    thin: int | None  # accounts that the latest run found too thin to judge
    unmatched_labels: list[str]


def data_overview(workspace: WorkspaceLike) -> Overview:
    workspace = Workspace.open(workspace)
    ledger, run = workspace.ledger(), workspace.latest_run()
    assets = ledger.assets.nlargest(ASSETS_LISTED, "transfers")
    coverage = ledger.table("coverage")
    incomplete = coverage.filter(pc.invert(coverage["complete"])).select(["account", "note"])
    labelled = ledger.labels.index
    return Overview(
        first=pc.min(ledger.accounts["first_seen"]).as_py(),
        last=pc.max(ledger.accounts["last_seen"]).as_py(),
        asset_count=len(ledger.assets),
        assets=assets.assign(
            is_priced=assets.index.isin(ledger.table("prices")["asset"].unique().to_pylist())
        ),
        complete=len(coverage) - len(incomplete),
        incomplete=incomplete.to_pandas(),
        thin=pc.sum(run.scores["thin"], min_count=0).as_py() if run else None,
        unmatched_labels=labelled[ledger.rows(keys_of(labelled)) < 0].tolist(),
    )
