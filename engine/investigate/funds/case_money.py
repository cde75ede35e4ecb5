"""A case's funds as one trace, its victims, and the requests to the services that the funds reached."""

from dataclasses import replace
from functools import lru_cache
from itertools import compress

import numpy as np
import pandas as pd

from engine.arrays import Mask, ascending
from engine.errors import LedgerhoundError
from engine.investigate.finding_victims import victims
from engine.investigate.funds.compliance import compliance_requests
from engine.investigate.funds.following import run_trace
from engine.investigate.funds.query import Start, TraceQuery
from engine.investigate.funds.result import Trace
from engine.investigate.funds.solution import NEGLIGIBLE_SHARE
from engine.investigate.legs import account_names
from engine.investigate.standings import Standing, standing
from engine.parties.roles import MULE, SERVICE, VICTIM
from engine.store import NOT_FRAUD_VERDICTS, REQUEST_STATES, Casebook, Keys, WorkspaceLike, key_of, keys_of

SAVED, APPARENT, WITHDRAWAL, STARTING = "recorded", "apparent", "through an exchange", "start of the trace"
BASIS_MEANINGS = {
    APPARENT: "An apparent victim paid a suspect and was not paid back. Nobody has confirmed the loss.",
    WITHDRAWAL: "What came through an exchange is its own loss or a customer's, whom only it can name.",
    STARTING: "The sender at the start of the trace is taken for a victim. Nobody has confirmed the loss.",
}
_BASES = {"victim": APPARENT, "exchange withdrawal": WITHDRAWAL}
_VICTIM_COLUMNS = [
    "account",
    "name",
    "paid",
    "asset",
    "sent",
    "returned",
    "value_usd",
    "first",
    "last",
    "evidence",
    "basis",
]
# A case of hundreds of accounts holds the mules too, whose payers are seldom victims.
SEARCHED_FOR_VICTIMS = 50


def save_trace(book: Casebook, case: int, trace: Trace) -> None:
    """Keep the trace's question in the case, which then answers it from the data as it grows."""
    if trace.empty:
        raise LedgerhoundError("This trace has no transfers, so there is nothing to save.")
    book.keep_trace(case, trace.query.to_json(), trace.summary()[0], trace.query.accounts)


def saved_queries(workspace: WorkspaceLike, case: int) -> dict[int, TraceQuery]:
    """Those of the saved traces that can still be answered, by id, oldest first."""
    state, saved = standing(workspace), Casebook(workspace).saved_traces(case)
    queries = zip(saved.id.tolist(), map(TraceQuery.from_json, saved["query"]), strict=True)
    return {
        id: replace(query, starts=kept) for id, query in queries if (kept := _present(state, query.starts))
    }


def case_trace(workspace: WorkspaceLike, case: int) -> Trace | None:
    """The saved forward traces and the saved victims' payments as one trace, in which no money counts twice.

    Where the case has neither, all that its suspects received and sent. None if there is nothing to follow.
    """
    return _case_trace(standing(workspace), case)


@lru_cache(maxsize=16)
def _case_trace(state: Standing, case: int) -> Trace | None:
    accounts = Casebook(state.workspace).case(case).accounts
    if not state.ledger.kind.has_amounts:
        return None
    saved = [query for query in saved_queries(state.workspace, case).values() if not query.backward]
    starts = [start for query in saved for start in query.starts]
    for paid, lost in _saved_victims(state, case).groupby("paid"):
        starts.append(Start((str(paid),), True, tuple(int(id) for ids in lost.evidence for id in ids)))
    roles = state.parties.roles(keys_of(accounts), state.flagged_keys).to_pylist()
    others = [account for account, role in zip(accounts, roles, strict=True) if role != VICTIM]
    if not starts and (suspects := tuple(_suspects(state, others))):
        starts = [Start(suspects, received=True), Start(suspects)]
    if not starts:
        return None
    query = TraceQuery(tuple(dict.fromkeys(starts)))
    if saved:
        query = replace(query, method=saved[-1].method, breadth=max(each.breadth for each in [query, *saved]))
    found = run_trace(state.workspace, query)
    return None if found.empty else found


def untraced_accounts(trace: Trace, accounts: list[str]) -> list[str]:
    """A case's possible suspects that its trace does not touch: saved traces and victims narrow it."""
    state, keys = trace.state, keys_of(accounts)
    settled = ascending(state.parties.with_verdict(*NOT_FRAUD_VERDICTS), trace.steps.account, trace.steps.far)
    roles = state.parties.roles(keys, state.flagged_keys).to_pandas()
    untraced = (state.ledger.rows(keys) >= 0) & ~np.isin(keys, settled) & ~roles.isin([VICTIM, SERVICE])
    return list(compress(accounts, untraced))


def case_victims(workspace: WorkspaceLike, case: int) -> pd.DataFrame:
    """A row for each victim, account paid and asset: those saved to the case, or else its `apparent_victims`.

    Columns: account, name, paid, asset, sent, returned, loss, value_usd (lost), first, last, evidence, basis.
    """
    return _case_victims(standing(workspace), case)


@lru_cache(maxsize=4)
def _case_victims(state: Standing, case: int) -> pd.DataFrame:
    found = _case_trace(state, case)
    if found is None or len(Casebook(state.workspace).saved_victims(case)):
        return _saved_victims(state, case)
    # A famous theft's address gets small payments from onlookers.
    payers = apparent_victims(found)
    least = NEGLIGIBLE_SHARE * payers.groupby("asset").loss.transform("sum")
    return payers[(payers.loss >= least) | (payers.basis == SAVED)]


def apparent_victims(trace: Trace, untraced: bool = False) -> pd.DataFrame:
    """Who paid the suspects that a forward trace starts from, and is not paid by the trace in turn.

    Where it starts from some of an account's receipts, the other payers count only with `untraced`. Where it
    starts from a victim, or from chosen transfers of an account that nobody suspects, that sender is listed.
    """
    state, first = trace.state, trace.starting_steps
    by_id = keys_of(account for start in trace.query.starts if start.transfers for account in start.accounts)
    inward = first.far == first.account
    unsuspected = first.account.isin(by_id[~_is_in_doubt(state, by_id)])
    from_victim = ~inward & (unsuspected | first.account.isin(state.parties.known_victims))
    first = first.assign(paid=first.far.where(from_victim, first.account), listed=inward | from_victim)
    largest = first.groupby("paid").share.sum().nlargest(SEARCHED_FOR_VICTIMS).index
    suspects = _suspects(state, list(account_names(state.ledger, largest)))
    reached, parts = account_names(state.ledger, trace.arrivals.far.unique()), []
    for account in suspects:
        own, payers = first[first.paid == key_of(account)], victims(state.workspace, account)
        basis = payers.role.map(_BASES).astype("str")
        basis = basis.mask(payers.account.isin(suspects))
        if not own.listed.all():
            basis = basis.mask(payers.account.isin(reached) & (basis == APPARENT))
        senders = account_names(state.ledger, own.near[from_victim[own.index]])
        basis = basis.mask(payers.account.isin(senders) & (basis != WITHDRAWAL), STARTING)
        basis = basis.mask(
            basis.notna() & np.isin(keys_of(payers.account), state.parties.known_victims), SAVED
        )
        if own.listed.all() and not untraced:
            basis = basis.where(payers.account.isin(account_names(state.ledger, own.near)))
        parts.append(payers.assign(paid=account, basis=basis).dropna(subset="basis"))
    chosen = first[from_victim & first.account.isin(by_id) & first.far.isin(state.parties.declared.index)]
    return _with_losses(state, parts + [_paid_into_services(trace, chosen)] * bool(len(chosen)))


def _is_in_doubt(state: Standing, keys: Keys) -> Mask:
    """Suspects, their mules, and watched accounts."""
    is_mule = state.parties.roles(keys, state.flagged_keys).to_numpy(zero_copy_only=False) == MULE
    return state.is_suspect(keys) | is_mule | np.isin(keys, state.parties.with_verdict("watch"))


def _paid_into_services(trace: Trace, steps: pd.DataFrame) -> pd.DataFrame:
    """A scammer may have the victim pay straight into an exchange. Only the chosen transfers are lost."""
    each = trace.describe(steps).groupby(["sender", "receiver", "asset"])
    table = each.agg(
        sent=("amount", "sum"), first=("timestamp", "min"), last=("timestamp", "max"), evidence=("id", list)
    )
    table = table.assign(value_usd=each.value_usd.sum(skipna=False), returned=0.0, basis=STARTING)
    table = table.rename_axis(["account", "paid", "asset"]).reset_index()
    return table.assign(name=trace.state.parties.names(keys_of(table.account)).to_pandas())


def case_requests(workspace: WorkspaceLike, case: int) -> pd.DataFrame:
    """By service, largest first: request, state, analyst, time.

    One that was sent stays, with no `request`, if the funds are no longer seen to reach its service.
    """
    found, states = case_trace(workspace, case), Casebook(workspace).request_states(case)
    # A service is known by its address until somebody names it, often after it has answered.
    named = standing(workspace).parties.declared.operator.reindex(keys_of(states.index))
    states = states.set_axis(states.index.where(named.isna().to_numpy(), named.array))
    states = states.sort_values("time", kind="stable").groupby(level=0).tail(1)
    requests = {request.service: request for request in (compliance_requests(found) if found else [])}
    services = pd.Index([*requests, *states.index.difference(list(requests))], dtype="str", name="service")
    table = states.reindex(services).fillna({"state": REQUEST_STATES[0]})
    return table.assign(request=pd.Series([requests.get(service) for service in services], services, object))


def _present(state: Standing, starts: tuple[Start, ...]) -> tuple[Start, ...]:
    """A file that was taken back may have taken accounts and assets with it."""
    ledger = state.ledger
    kept = (replace(start, accounts=tuple(filter(ledger.__contains__, start.accounts))) for start in starts)
    return tuple(start for start in kept if start.accounts and start.asset in (None, *ledger.assets.name))


def _suspects(state: Standing, accounts: list[str]) -> list[str]:
    keys, parties = keys_of(accounts), state.parties
    others = [*parties.with_verdict(*NOT_FRAUD_VERDICTS), *parties.known_victims, *parties.declared.index]
    is_suspect = (state.ledger.rows(keys) >= 0) & ~np.isin(keys, others)
    return [account for account, suspected in zip(accounts, is_suspect, strict=True) if suspected]


def _saved_victims(state: Standing, case: int) -> pd.DataFrame:
    parts = []
    for paid, saved in Casebook(state.workspace).saved_victims(case).groupby("paid"):
        if str(paid) in state.ledger:
            payers = victims(state.workspace, str(paid))
            parts.append(payers[payers.account.isin(saved.account)].assign(paid=paid, basis=SAVED))
    return _with_losses(state, parts)


def _with_losses(state: Standing, parts: list[pd.DataFrame]) -> pd.DataFrame:
    table = (
        pd.concat([part[_VICTIM_COLUMNS] for part in parts])
        if parts
        else pd.DataFrame(columns=_VICTIM_COLUMNS)
    )
    table = table.assign(loss=(table.sent - table.returned).clip(lower=0).astype(float))
    typical = table.asset.map(state.ledger.assets.set_index("name").typical_amount).astype(float)
    order = table.assign(size=table.loss / typical).sort_values(
        ["value_usd", "size"], ascending=False, kind="stable"
    )
    return order.drop(columns="size").reset_index(drop=True)
