"""A trace's answer in a few sentences: what reached whom, what is still held, and what is unknown."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import wording
from engine.arrays import sum_by, with_columns
from engine.investigate.funds.result import Ending, Outcome, Trace
from engine.investigate.legs import account_names
from engine.parties import DEPOSIT_ADDRESS, rests_on_download
from engine.parties.payments import period
from engine.wording import counted, listed

SERVICES_NAMED = 3
_WHY_UNKNOWN = {
    Ending.NOT_COLLECTED: "the trail ends at {} whose whole history is not in the data",
    Ending.BEFORE_THE_DATA: "it was in {} before the data begins",
    Ending.HOP_LIMIT: "the limit of hops stopped the trace at {}",
    Ending.NOT_FOLLOWED: "the trace reached its limit of accounts, and did not follow {}",
}


@dataclass(frozen=True)
class Sentences:
    trace: Trace
    whole_addresses: bool = False

    def all(self) -> list[str]:
        trace = self.trace
        gone = trace.missing_transfers
        lost = [f"This workspace no longer holds {counted(gone, 'chosen transfer')}."] * bool(gone)
        if trace.empty:
            return ["There is no payment to trace.", *lost]
        return [self.start(), *lost, *self.outcomes()]

    def start(self) -> str:
        trace, first = self.trace, self.trace.starting_steps
        funds = trace.in_words(with_columns(first, traced=first.fresh), most_assets=3)
        worth = trace.started.value_usd.sum(skipna=False)
        funds += f" ({wording.usd(worth)} at the time)" if worth > 0 and not funds.endswith(" USD") else ""
        keys = first.account.unique()
        whose = self._name(keys[0]) if len(keys) == 1 else counted(len(keys), "account")
        sent = (first.near == first.account).to_numpy() != trace.backward
        verb = "sent" if sent.all() else "sent or received" if sent.any() else "received"
        reach = (
            f"{counted(trace.arrivals.far.nunique(), 'account')} and {counted(trace.steps.hop.max(), 'hop')}"
        )
        way = "back " * trace.backward
        return f"The {funds} that {whose} {verb} {_when(first)} was followed {way}over {reach}."

    def outcomes(self) -> Iterator[str]:
        trace = self.trace

        def ended(outcome: Outcome) -> pd.DataFrame:
            return trace.outcomes.iloc[np.flatnonzero(trace.outcomes.outcome == outcome)]

        reached, entered = ("came from",) * 2 if trace.backward else ("reached", "went into")
        if len(custody := ended(Outcome.CUSTODY)):
            yield f"{self._part(custody)} {reached} {self._services(custody, 'exchange or custodian')}."
        else:
            way = "come from" if trace.backward else "reach"
            yield f"None of it is seen to {way} an exchange that keeps customers' money."
        if len(held := ended(Outcome.HELD)):
            yield f"{self._part(held)} is still held in {self._places(held)}."
            if rests_on_download(trace.state.ledger, held.account.to_numpy()).any():
                yield "That rests on a download, which cannot show that later dates were left out."
        if len(mixed := ended(Outcome.MIXED)):
            yield f"{self._part(mixed)} {entered} {self._services(mixed, 'mixer or bridge')}."
        if len(other := ended(Outcome.OTHER_SERVICE)):
            yield f"{self._part(other)} {entered} {self._services(other, 'other service')}."
        for reason, why in _WHY_UNKNOWN.items():
            if len(unknown := trace.ends[trace.ends.reason == reason]):
                places = why.format(counted(unknown.account.nunique(), "account"))
                yield f"{self._part(unknown)} is unknown: {places}. {self._largest(unknown)}"
        spent = {
            Ending.FEES: "was spent on fees",
            Ending.NEGLIGIBLE: "moved on in amounts too small to follow",
        }
        parts = ((trace.ends[trace.ends.reason == reason], fate) for reason, fate in spent.items())
        if small := [f"{trace.in_words(part)} {fate}" for part, fate in parts if len(part)]:
            yield f"{listed(small)}."

    def _part(self, ends: pd.DataFrame) -> str:
        share = f" ({wording.percent(ends.share.sum())})" if self.trace.has_true_shares else ""
        return self.trace.in_words(ends) + share

    def _name(self, key: int) -> str:
        account = account_names(self.trace.state.ledger, np.array([key]))[0]
        return account if self.whole_addresses else wording.short(account)

    def _places(self, ends: pd.DataFrame) -> str:
        count = ends.account.nunique()
        if count == 1:
            return self._name(ends.account.iloc[0])
        return f"{counted(count, 'account')}. {self._largest(ends)}".removesuffix(".")

    def _largest(self, ends: pd.DataFrame) -> str:
        each = sum_by(ends, ["account"], ["share"])
        key = each.account[each.share == each.share.max()].min()
        own = ends[ends.account == key]
        if len(own) == len(ends):
            return f"That account is {self._name(key)}."
        return f"The largest is {self._name(key)}, with {self.trace.in_words(own)}."

    def _services(self, ends: pd.DataFrame, noun: str) -> str:
        operators = ends.groupby("operator").share.sum().sort_values(ascending=False, kind="stable").index
        parts = [ends[ends.operator == operator] for operator in operators[:SERVICES_NAMED]]
        if len(operators) == 1:
            return self._service(ends)
        told = [f"{self.trace.in_words(part)} at {self._service(part)}" for part in parts]
        if len(rest := ends[ends.operator.isin(operators[SERVICES_NAMED:])]):
            told.append(f"{self.trace.in_words(rest)} at {len(operators) - SERVICES_NAMED:,} more")
        plural = " or ".join(f"{word}s" for word in noun.split(" or "))
        return f"{counted(len(operators), noun, plural)}: {'; '.join(told)}"

    def _service(self, ends: pd.DataFrame) -> str:
        """Who it is, through which deposit address, and when."""
        trace, main = self.trace, ends.iloc[ends.share.argmax()]
        name = main.operator if main.is_named else f"the unnamed {main.kind} {self._name(main.account)}"
        name = f"the {main.kind} {name}" if main.is_named and main.kind in ("mixer", "bridge") else name
        own = trace.services[trace.services.operator == main.operator]
        steps = trace.payments[trace.payments.far.isin(own.index)]
        deposits = steps[steps.far.map(own.kind) == DEPOSIT_ADDRESS].groupby("far").share.sum()
        if len(deposits):
            address, others = self._name(deposits.nlargest(1).index[0]), len(deposits) - 1
            way = "partly through" if len(deposits) < steps.far.nunique() else "through"
            name += f", {way} deposit address {address}" + f" and {others:,} more" * bool(others) + ","
        return f"{name} {_when(steps)}" if len(steps) else name


def _when(steps: pd.DataFrame) -> str:
    return period(pd.Series([steps.time.min(), steps.until.max()]))
