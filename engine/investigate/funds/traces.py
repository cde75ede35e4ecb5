"""A finished trace, and the tables that people read from it."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from engine.investigate.arrays import sum_by
from engine.investigate.exports import transfer_list
from engine.investigate.funds.moves import as_times
from engine.investigate.legs import account_names, asset_names, described
from engine.investigate.parties.histories import collected
from engine.investigate.parties.tags import CHAIN_KINDS
from engine.investigate.spreadsheet import write_csv
from engine.investigate.standings import Standing


class Role(IntEnum):
    TRANSFER = 0
    SWAPPED = 1  # the side of a swap that carried the funds into it
    PROCEEDS = 2  # its other side


class Ending(StrEnum):
    SERVICE = "service"
    HELD = "still held"
    BEFORE_THE_DATA = "held before the data begins"
    NOT_COLLECTED = "history not collected"
    HOP_LIMIT = "hop limit"
    RETURNED = "returned to the start"
    NOT_FOLLOWED = "not followed"
    KNOWN_FRAUD = "known fraud"


ENDING_MEANINGS = {
    Ending.SERVICE: "An exchange, hub or contract mixes many people's money, so the trace stops there.",
    Ending.HELD: "The account's history was collected, and shows no later payment of these funds.",
    Ending.BEFORE_THE_DATA: "The account paid more than the data shows it receiving.",
    Ending.NOT_COLLECTED: "A dead end in the data, not a cash-out. Collect these accounts to see more.",
    Ending.HOP_LIMIT: "The funds moved on. Allow more hops to follow them.",
    Ending.RETURNED: "The funds came round to a starting transfer, which is already traced in full.",
    Ending.NOT_FOLLOWED: "The smallest branches of a hop that reached too many accounts.",
    Ending.KNOWN_FRAUD: "The account is known fraud.",
}


@dataclass(frozen=True, eq=False)
class Trace:
    """For each asset, what started and what swaps brought equals what ended and what swaps took.

    A `share` is a part of the starting funds, also after a swap. Where those are several assets, they are
    weighed in USD, or as multiples of a typical transfer if unpriced. The fields hold keys, not names.
    """

    state: Standing
    account: str
    backward: bool
    hops: int
    step_parts: list[pd.DataFrame]  # the first holds the starting transfers
    links: pd.DataFrame  # the steps added up by hop, near, far, role and asset
    ends: pd.DataFrame
    services: pd.DataFrame

    @property
    def empty(self) -> bool:
        return self.links.empty

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each traced transfer and hop."""
        return pd.concat(self.step_parts, ignore_index=True)

    @cached_property
    def started(self) -> pd.DataFrame:
        """Columns: asset, amount, transfers, value_usd (NaN unless all are priced)."""
        sums = sum_by(self.step_parts[0], ["asset"], ["amount", "share", "value_usd"])
        return self._named(sums.rename(columns={"rows": "transfers"})).drop(columns="share")

    @cached_property
    def totals(self) -> pd.DataFrame:
        """How much ended for each reason. Columns: reason, asset, amount, share, accounts."""
        totals = self.ends.groupby(["reason", "asset"], as_index=False).agg(
            amount=("traced", "sum"), share=("share", "sum"), accounts=("account", "nunique")
        )
        return self._named(totals)

    def endings(self, limit: int | None = None) -> pd.DataFrame:
        """Largest first: account, asset, reason, hop (the nearest), amount, share, and `services`."""
        endings = self.ends.groupby(["account", "asset", "reason"], as_index=False, sort=False).agg(
            hop=("hop", "min"), amount=("traced", "sum"), share=("share", "sum")
        )
        return self._named(endings.join(self.services, on="account"), limit)

    @cached_property
    def cash_out_steps(self) -> pd.DataFrame:
        """The steps that reach a service, apart from swaps, mints and burns."""
        reached = self.services.index[~self.services.kind.isin(CHAIN_KINDS)]
        return self.steps[(self.steps.role == Role.TRANSFER) & self.steps.far.isin(reached)]

    @cached_property
    def cash_outs(self) -> pd.DataFrame:
        """The services that the funds reached, or came from, with a row for each asset, largest first."""
        reached = _by_account_and_asset(self.cash_out_steps.rename(columns={"far": "account"}))
        return self._named(reached.join(self.services, on="account"))

    def rows(self, limit: int | None = None) -> pd.DataFrame:
        """The traced transfers by hop and time, or the `limit` largest, described, with `traced_amount`."""
        return self.describe(self.steps if limit is None else self.steps.nlargest(limit, "share"))

    def describe(self, steps: pd.DataFrame) -> pd.DataFrame:
        """`partial` marks a step out of an account whose history is incomplete, so its split is uncertain."""
        # Of a step's two accounts, this is the one whose legs the trace has read, and so never a service.
        holders = steps.near.where(steps.role != Role.PROCEEDS, steps.far).to_numpy()
        transfers = described(self.state.ledger, holders, steps.id)
        traced = steps[["hop", "id", "share", "parent"]].assign(
            role=pd.array([role.name.lower() for role in Role], "str").take(steps.role.to_numpy()),
            traced_amount=steps.traced,
            traced_usd=steps.value_usd * steps.traced / steps.amount,
            partial=(steps.hop > 1) & ~collected(self.state, holders),
            stops_at=steps.far.map(self.services.kind).where(steps.role == Role.TRANSFER).astype("str"),
        )
        return transfers.merge(traced, on="id").sort_values("hop", kind="stable", ignore_index=True)

    def table(self) -> pd.DataFrame:
        """What `ledgerhound trace` writes: the hop, the transfer's columns and its traced part."""
        rows = self.rows()
        traced = rows[["traced_amount", "traced_usd", "role", "partial", "stops_at"]]
        return pd.concat([rows.hop, transfer_list(rows), traced], axis=1)

    def export(self, path: Path | str) -> int:
        return write_csv(path, self.table())

    def _named(self, frame: pd.DataFrame, limit: int | None = None) -> pd.DataFrame:
        frame = frame.sort_values("share", ascending=False, kind="stable", ignore_index=True).iloc[:limit]
        if "account" in frame:
            frame = frame.assign(account=account_names(self.state.ledger, frame.account))
        return frame.assign(asset=asset_names(self.state.ledger, frame.asset))


def _by_account_and_asset(steps: pd.DataFrame) -> pd.DataFrame:
    valued = steps.assign(usd=(steps.value_usd * steps.traced / steps.amount).fillna(np.inf))
    sums = valued.groupby(["account", "asset"], as_index=False).agg(
        hop=("hop", "min"),
        amount=("traced", "sum"),
        share=("share", "sum"),
        value_usd=("usd", "sum"),
        transfers=("id", "nunique"),
        first=("time", "min"),
        last=("time", "max"),
    )
    return sums.assign(
        value_usd=sums.value_usd.where(np.isfinite(sums.value_usd)),
        first=as_times(sums["first"]),
        last=as_times(sums["last"]),
    )
