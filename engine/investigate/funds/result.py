"""A finished trace, and the tables that people read from it."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from engine import wording
from engine.arrays import rows_where, sum_by, with_columns
from engine.errors import LedgerhoundError
from engine.investigate.exports import transfer_list
from engine.investigate.funds.query import TraceQuery
from engine.investigate.funds.wrapping import wrappers
from engine.investigate.legs import account_names, described
from engine.investigate.spreadsheet import write_csv
from engine.investigate.standings import Standing
from engine.parties import CHAIN_KINDS, DEPOSIT_ADDRESS, complete
from engine.parties.payments import as_times
from engine.store import Keys


class Role(IntEnum):
    TRANSFER = 0
    SWAPPED = 1  # the side of a swap that carried the funds into it
    PROCEEDS = 2  # its other side


class Ending(StrEnum):
    SERVICE = "service"
    HELD = "still held"
    BEFORE_THE_DATA = "held before the data begins"
    NOT_COLLECTED = "history not collected"
    FEES = "spent on fees"
    NEGLIGIBLE = "negligible"
    HOP_LIMIT = "hop limit"
    NOT_FOLLOWED = "not followed"
    KNOWN_FRAUD = "known fraud"


class Outcome(StrEnum):
    """What an ending means for getting the money back."""

    CUSTODY = "Exchanges and custodians"
    HELD = "Still held"
    MIXED = "Mixers and bridges"
    OTHER_SERVICE = "Other services"
    UNKNOWN = "Unknown"
    SPENT = "Fees and specks"


OUTCOME_MEANINGS = {
    Outcome.CUSTODY: "Somebody there keeps customers' money, and so can freeze it and say whose it is.",
    Outcome.HELD: "A complete history shows no later payment of these funds.",
    Outcome.MIXED: "What leaves a mixer or crosses a bridge cannot be tied to what went in.",
    Outcome.OTHER_SERVICE: "A contract or a part of the chain, where there is nobody to ask.",
    Outcome.UNKNOWN: "The trail ends here, and the funds may have moved on.",
    Outcome.SPENT: "Fees, and payments that each carry under a millionth of the funds.",
}
_OUTCOMES = {
    Ending.HELD: Outcome.HELD,
    Ending.FEES: Outcome.SPENT,
    Ending.NEGLIGIBLE: Outcome.SPENT,
}


@dataclass(frozen=True, eq=False)
class Trace:
    """For each asset, what started and what swaps brought equals what ended and what swaps took.

    A `share` is a part of the starting funds, also after a swap. Where those are several assets, they are
    weighed in USD, or as multiples of a typical transfer if unpriced. The fields hold keys, not names.
    """

    state: Standing
    query: TraceQuery
    steps: pd.DataFrame
    """A row for each traced transfer, which is a leg of `account` and goes from the `near` account, closer to
    the start, to the `far` one: id, asset, amount, value_usd, time, implied, role, hop, traced, share, fresh
    (the amount that starts here) and parent (the step before it on the route that brought it most, or -1).
    If the query is `summed`, a row may be several `transfers`, from its time `until` that of the last."""
    ends: pd.DataFrame
    """Columns: account, asset, reason, hop, traced, share."""
    services: pd.DataFrame
    missing_transfers: int  # of those chosen by id, how many the workspace no longer holds

    @property
    def account(self) -> str:
        """The first of those that it starts from."""
        return self.query.accounts[0]

    @property
    def backward(self) -> bool:
        return self.query.backward

    @property
    def empty(self) -> bool:
        return self.steps.empty

    @cached_property
    def starting_steps(self) -> pd.DataFrame:
        return rows_where(self.steps, self.steps.fresh.to_numpy() > 0)

    @cached_property
    def started(self) -> pd.DataFrame:
        """Columns: asset, amount, transfers, value_usd (NaN unless all are priced)."""
        first = self.starting_steps
        part = first.fresh / first.amount
        first = with_columns(
            first, amount=first.fresh, value_usd=first.value_usd * part, share=first.share * part
        )
        sums = sum_by(first, ["asset"], ["amount", "share", "transfers", "value_usd"])
        return self._named(sums.astype({"transfers": int})).drop(columns=["share", "rows"])

    @property
    def has_true_shares(self) -> bool:
        """False if it starts from several assets that cannot be weighed against each other in USD."""
        return len(self.started) == 1 or bool(self.started.value_usd.notna().all())

    @cached_property
    def totals(self) -> pd.DataFrame:
        """How much ended for each reason. Columns: reason, asset, amount, share, accounts."""
        totals = self.ends.groupby(["reason", "asset"], as_index=False).agg(
            amount=("traced", "sum"), share=("share", "sum"), accounts=("account", "nunique")
        )
        return self._named(totals)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """`ends` over all hops, with each one's `outcome` and the columns of `services`."""
        ends = self.ends.groupby(["account", "asset", "reason"], as_index=False, sort=False).agg(
            hop=("hop", "min"), traced=("traced", "sum"), share=("share", "sum")
        )
        services = self.services
        at_service = np.select(
            [services.kind.isin(["mixer", "bridge"]), services.custodial],
            [Outcome.MIXED, Outcome.CUSTODY],
            Outcome.OTHER_SERVICE,
        )
        codes, reasons = pd.factorize(ends.reason)
        outcomes = pd.array(
            [*(_OUTCOMES.get(reason, Outcome.UNKNOWN) for reason in reasons), *at_service], "str"
        )
        rows = np.flatnonzero(ends.reason == Ending.SERVICE)
        codes[rows] = len(reasons) + services.index.get_indexer(pd.Index(ends.account.iloc[rows]))
        return ends.join(services, on="account").assign(outcome=outcomes.take(codes))

    def endings(self, limit: int | None = None) -> pd.DataFrame:
        """Largest first: account, asset, reason, hop (the least), amount, share, outcome and `services`."""
        return self._named(self.outcomes.drop(columns="is_named").rename(columns={"traced": "amount"}), limit)

    def holdings(self) -> pd.DataFrame:
        """Where the funds were last seen outside services, largest first: account, asset, amount, reason."""
        stays = self.outcomes[self.outcomes.outcome.isin([Outcome.HELD, Outcome.UNKNOWN])]
        return self._named(stays.rename(columns={"traced": "amount"}))[
            ["account", "asset", "amount", "reason"]
        ]

    def dead_ends(self) -> pd.DataFrame:
        """The accounts reached that are no service, and whose history is not known to be whole.

        Columns: account, share (that reached it), left (the share that the data shows no way on for), hop.
        """
        reached = self.arrivals[~self.arrivals.far.isin(self.services.index)]
        reached = reached[
            ~complete(self.state.ledger, reached.far.to_numpy(), assets=reached.asset.to_numpy())
        ]
        each = reached.groupby("far").agg(share=("share", "sum"), hop=("hop", "min")).rename_axis("account")
        left = self.ends[self.ends.reason == Ending.NOT_COLLECTED].groupby("account").share.sum()
        each = each.assign(share=each.share.clip(upper=1), left=left.reindex(each.index, fill_value=0))
        return self._named(each.reset_index())

    @cached_property
    def arrivals(self) -> pd.DataFrame:
        """The steps that bring funds to their `far` account."""
        return self.steps[self.steps.role != Role.SWAPPED]

    @cached_property
    def cash_out_steps(self) -> pd.DataFrame:
        """The steps that reach a service, apart from swaps, mints, burns and sweeps."""
        reached = self.services.index[~self.services.kind.isin(CHAIN_KINDS)]
        return self.payments[self.payments.far.isin(reached)]

    @cached_property
    def is_sweep(self) -> pd.Series:
        """For each step, whether a deposit address passes on to its own service what the trace brought it."""
        deposits = self.services.index[self.services.kind == DEPOSIT_ADDRESS]
        return (
            self.steps.near.isin(deposits) & self.steps.far.isin(self.services.index) & (self.steps.hop > 1)
        )

    @cached_property
    def payments(self) -> pd.DataFrame:
        """The steps in which the funds change hands."""
        return self.steps[(self.steps.role == Role.TRANSFER) & ~self.is_sweep]

    @cached_property
    def cash_outs(self) -> pd.DataFrame:
        """The services that the funds reached, or came from, with a row for each asset, largest first."""
        reached = _by_account_and_asset(self.cash_out_steps)
        return self._named(reached.join(self.services, on="account"))

    def routes(self, last: pd.DataFrame) -> list[list[int]]:
        """For each of these steps, the steps that brought it most, from the start up to itself."""
        parents, routes = self.steps.parent.to_numpy(), []
        for step in last.index:
            route = [step]
            while (step := parents[step]) >= 0:
                route.append(step)
            routes.append(route[::-1])
        return routes

    def rows(self, limit: int | None = None) -> pd.DataFrame:
        """The traced transfers by hop and time, or the `limit` largest, described, with `traced_amount`."""
        steps = self.steps if limit is None else self.steps.nlargest(limit, "share")
        order = ["hop", "timestamp", "block", "position", "step"]
        return self.describe(steps).reset_index().sort_values(order, ignore_index=True).drop(columns="step")

    def describe(self, steps: pd.DataFrame) -> pd.DataFrame:
        """By step. `partial` marks those out of a history that is not known to be whole."""
        if self.query.summed:
            raise LedgerhoundError("A summed trace has no single transfers to list.")
        ledger = self.state.ledger
        transfers = described(ledger, steps.account.to_numpy(), steps.id).set_index("id", drop=False)
        transfers = transfers.loc[steps.id].set_axis(steps.index.rename("step"))
        if steps.implied.any():
            sides = {
                "sender": transfers.receiver,
                "receiver": transfers.sender,
                "outgoing": ~transfers.outgoing,
            }
            token = wrappers(ledger).reindex(transfers.asset_key).set_axis(transfers.index)
            sides |= {"asset": token["name"], "symbol": token["name"], "asset_contract": token.contract}
            for name, values in sides.items():
                transfers[name] = transfers[name].mask(steps.implied, values)
        reached = self.services.reindex(steps.far).set_axis(steps.index).where(steps.role == Role.TRANSFER)
        whole = complete(ledger, steps.account.to_numpy(), assets=steps.asset.to_numpy())
        return transfers.assign(
            hop=steps.hop,
            share=steps.share,
            role=pd.array([role.name.lower() for role in Role], "str").take(steps.role.to_numpy()),
            traced_amount=steps.traced,
            starting_amount=steps.fresh,
            traced_usd=steps.value_usd * steps.traced / steps.amount,
            partial=(steps.hop > 1) & ~whole,
            stops_at=reached.kind.astype("str"),
            service=reached.operator.astype("str"),
        )

    def table(self) -> pd.DataFrame:
        """What `ledgerhound trace` writes: the hop, the transfer's columns and its traced part."""
        rows = self.rows()
        traced = rows[["traced_amount", "traced_usd", "role", "partial", "stops_at", "service"]]
        # An export that a limit cut short must say so itself.
        cut = self.ends[self.ends.reason.isin([Ending.HOP_LIMIT, Ending.NOT_FOLLOWED])].drop_duplicates(
            "account"
        )
        reasons = cut.reason.set_axis(account_names(self.state.ledger, cut.account))
        cut_short = (rows.sender if self.backward else rows.receiver).map(reasons).astype("str")
        return pd.concat([rows.hop, transfer_list(rows), traced, cut_short.rename("cut_short")], axis=1)

    def export(self, path: Path | str) -> int:
        return write_csv(path, self.table(), self.state.workspace)

    def summary(self, whole_addresses: bool = False) -> list[str]:
        """The answer in a few sentences."""
        from engine.investigate.funds.sentences import Sentences

        return Sentences(self, whole_addresses).all()

    def in_words(self, funds: pd.DataFrame, most_assets: int = 2) -> str:
        """The sum of rows with an `asset`, a `traced` amount and a `share`, as in "2 ETH and 50 DAI"."""
        sums = sum_by(funds, ["asset"], ["traced", "share"]).sort_values(
            "share", ascending=False, kind="stable"
        )
        names = map(wording.short_asset, self.asset_names(sums.asset[:most_assets]))
        parts = list(map(wording.amount, sums.traced, names))
        if len(sums) > most_assets:
            parts.append(wording.counted(len(sums) - most_assets, "more asset"))
        return wording.listed(parts)

    def asset_names(self, keys: Keys | pd.Series | pd.Index) -> pd.api.extensions.ExtensionArray:
        return self._asset_names.reindex(pd.Index(keys)).array

    @cached_property
    def _asset_names(self) -> pd.Series:
        """A wrapped coin may be in no transfer, and so not among the ledger's assets."""
        names = pd.concat(
            [self.state.ledger.assets.name, wrappers(self.state.ledger).set_index("token")["name"]]
        )
        return names[~names.index.duplicated()]

    def _named(self, frame: pd.DataFrame, limit: int | None = None) -> pd.DataFrame:
        frame = frame.sort_values("share", ascending=False, kind="stable", ignore_index=True).iloc[:limit]
        if "account" in frame:
            frame = frame.assign(account=account_names(self.state.ledger, frame.account))
        return frame.assign(asset=self.asset_names(frame.asset)) if "asset" in frame else frame


def _by_account_and_asset(steps: pd.DataFrame) -> pd.DataFrame:
    valued = steps.assign(account=steps.far, value_usd=steps.value_usd * steps.traced / steps.amount)
    each = valued.groupby(["account", "asset"])
    sums = each.agg(hop=("hop", "min"), amount=("traced", "sum"), share=("share", "sum"))
    return sums.assign(
        value_usd=each.value_usd.sum(skipna=False),
        transfers=each.transfers.sum(),
        first=as_times(each.time.min()),
        last=as_times(each.until.max()),
    ).reset_index()
