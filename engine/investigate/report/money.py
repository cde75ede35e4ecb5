"""What a report says about a case's money: who lost it, where it went, and whom to contact."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import wording
from engine.investigate.funds.case_money import (
    BASIS_MEANINGS,
    SEARCHED_FOR_VICTIMS,
    WITHDRAWAL,
    apparent_victims,
    case_requests,
    case_trace,
    case_victims,
    saved_queries,
    untraced_accounts,
)
from engine.investigate.funds.compliance import SPECKS, ComplianceRequest, method_in_words
from engine.investigate.funds.folding import fold_trace
from engine.investigate.funds.following import run_trace
from engine.investigate.funds.methods import compare_methods
from engine.investigate.funds.picture import flow_svg
from engine.investigate.funds.result import OUTCOME_MEANINGS, Ending, Outcome, Trace
from engine.investigate.funds.sentences import Sentences
from engine.investigate.legs import account_names
from engine.investigate.report.evidence import Evidence
from engine.store import Casebook, Workspace, key_of

PLACES_LISTED = 15
PRINTED_COLUMNS = 5
_SOURCE_ASSETS = 3


@dataclass(frozen=True)
class Money:
    trace: Trace
    start: str
    untraced: list[str]
    loss: str
    victims: pd.DataFrame
    victim_notes: list[str]
    outcomes: list[dict]
    requests: list[dict]
    places: dict[Outcome, pd.DataFrame]  # the largest endings that no request covers
    compared: pd.DataFrame
    picture: str
    picture_notes: list[str]
    origins: list[list[str]]  # the answer of each saved backward trace
    method: str
    specks: str = SPECKS

    @property
    def accounts(self) -> list[str]:
        """Those that the report says something about."""
        requested = (request["request"].addresses for request in self.requests if request["request"])
        return [name for table in (self.victims, *requested, *self.places.values()) for name in table.account]


def case_money(workspace: Workspace, case: int, evidence: Evidence) -> Money | None:
    trace = case_trace(workspace, case)
    if trace is None:
        return None
    victims = case_victims(workspace, case)
    for paid, ids in zip(victims.paid, victims.evidence, strict=True):
        evidence.cite(ids, key_of(paid))
    requests = case_requests(workspace, case).reset_index().to_dict("records")
    for row in requests:
        row["deposits"] = _deposits(row["request"], evidence) if row["request"] else []
    folded = fold_trace(trace, columns=PRINTED_COLUMNS)
    backward = (query for query in saved_queries(workspace, case).values() if query.backward)
    return Money(
        trace,
        start=Sentences(trace, whole_addresses=True).start(),
        untraced=untraced_accounts(trace, Casebook(workspace).case(case).accounts),
        loss=_loss(victims),
        victims=victims,
        victim_notes=list(_victim_notes(trace, victims, Casebook(workspace).saved_victims(case))),
        outcomes=[_outcome(trace, outcome) for outcome in Outcome if outcome in set(trace.outcomes.outcome)],
        requests=requests,
        places=_places(trace, evidence),
        compared=compare_methods(trace),
        picture=flow_svg(folded),
        picture_notes=folded.notes,
        origins=[run_trace(workspace, query).summary(whole_addresses=True) for query in backward],
        method=method_in_words(trace),
    )


def _loss(victims: pd.DataFrame) -> str:
    if victims.empty:
        return ""
    sums = victims.groupby("asset", sort=False).loss.sum()
    parts = list(map(wording.amount, sums[:_SOURCE_ASSETS], map(wording.short_asset, sums.index)))
    more = len(sums) - len(parts)
    total = wording.listed(parts + [wording.counted(more, "more asset")] * bool(more))
    worth = victims.value_usd.sum(skipna=False)
    total += f" ({wording.usd(worth)} at the time)" if worth > 0 and not total.endswith(" USD") else ""
    who, taker = (
        _one_or_many(
            victims["name"].fillna(victims.account) if victims.account.nunique() == 1 else victims.account
        ),
        _one_or_many(victims.paid),
    )
    verb = "paid" if (victims.basis == WITHDRAWAL).any() else "lost"
    return f"{who} {verb} {total} to {taker} {wording.period(victims['first'].min(), victims['last'].max())}."


def _victim_notes(trace: Trace, victims: pd.DataFrame, saved: pd.DataFrame) -> Iterator[str]:
    yield from (meaning for basis, meaning in BASIS_MEANINGS.items() if (victims.basis == basis).any())
    if absent := len(set(saved.account) - set(victims.account)):
        yield f"The data no longer holds the payments of {wording.counted(absent, 'recorded victim')}."
    if saved.empty and (specks := len(set(apparent_victims(trace).account) - set(victims.account))):
        yield f"Left out: {wording.counted(specks, 'payer')} of under a millionth of the total each."
    if saved.empty and trace.starting_steps.account.nunique() > SEARCHED_FOR_VICTIMS:
        yield f"Only the {SEARCHED_FOR_VICTIMS} accounts with most of the funds were searched for victims."


def _one_or_many(accounts: pd.Series) -> str:
    return accounts.iloc[0] if accounts.nunique() == 1 else wording.counted(accounts.nunique(), "account")


def _outcome(trace: Trace, outcome: Outcome) -> dict:
    ends = trace.outcomes[trace.outcomes.outcome == outcome]
    where = OUTCOME_MEANINGS[outcome]
    if (ends.reason == Ending.SERVICE).all():
        names = ends.groupby("operator").share.sum().sort_values(ascending=False, kind="stable").index
        more = [f"{len(names) - 3:,} more"] * (len(names) > 3)
        where = wording.listed([*map(_brief, names[:3]), *more]) + "."
    elif outcome != Outcome.SPENT:
        where = f"At {wording.counted(ends.account.nunique(), 'account')}. {where}"
    return {"outcome": outcome, "funds": trace.in_words(ends), "share": ends.share.sum(), "where": where}


def _brief(name: str) -> str:
    return name if " " in name else wording.short(name)


def _deposits(request: ComplianceRequest, evidence: Evidence) -> list[dict]:
    """Oldest first, each with the ids of the transfers that brought it most."""
    trace, steps = request.trace, request.steps.sort_values("time", kind="stable")
    routes = [_cited(trace, route, evidence) for route in trace.routes(steps)]
    swept = zip(request.sweeps(steps).id, steps.far.tolist(), strict=True)
    sweeps = [evidence.cite([] if pd.isna(id) else [id], address) for id, address in swept]
    return (
        trace.describe(steps)
        .assign(route=pd.Series(routes, steps.index), sweep=pd.Series(sweeps, steps.index))
        .to_dict("records")
    )


def _places(trace: Trace, evidence: Evidence) -> dict[Outcome, pd.DataFrame]:
    largest_arrival = trace.arrivals.groupby("far").share.idxmax()
    places = {}
    for outcome in (Outcome.HELD, Outcome.UNKNOWN, Outcome.MIXED, Outcome.OTHER_SERVICE):
        every = trace.outcomes[trace.outcomes.outcome == outcome]
        if len(ends := every.nlargest(PLACES_LISTED, "share")):
            last = trace.steps.loc[largest_arrival.reindex(ends.account).dropna().astype(np.int64)]
            routes = dict(
                zip(last.far, (_cited(trace, r, evidence) for r in trace.routes(last)), strict=True)
            )
            places[outcome] = ends.assign(
                route=pd.Series([routes.get(key, []) for key in ends.account], ends.index),
                account=account_names(trace.state.ledger, ends.account),
                asset=trace.asset_names(ends.asset),
                more=len(every) - len(ends),
                rest=trace.in_words(every.drop(ends.index)),
            )
    return places


def _cited(trace: Trace, route: list[int], evidence: Evidence) -> list[int]:
    return evidence.cite(trace.steps.id.to_numpy()[route], trace.steps.account.to_numpy()[route].tolist())
