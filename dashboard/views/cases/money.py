"""A case's money: where it went, the requests to services, the victims and the saved traces."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard.components import tables
from dashboard.components.actions import action
from dashboard.components.messages import nothing_here
from dashboard.components.text import plain
from dashboard.components.trace_answer import request_buttons, show_answer
from dashboard.components.trace_picture import show_picture
from dashboard.links import link
from dashboard.warming import wait_for_preparation
from engine import wording
from engine.errors import LedgerhoundError
from engine.investigate import (
    Trace,
    apparent_victims,
    case_requests,
    case_trace,
    case_victims,
    untraced_accounts,
)
from engine.store import REQUEST_STATES, Case, Casebook

_ACCOUNTS_IN_A_LINK = 100
_STATE_COLOURS = dict(zip(REQUEST_STATES, ("gray", "orange", "green"), strict=True))


def show_money(book: Casebook, case: Case) -> None:
    wait_for_preparation()
    trace = case_trace(book.workspace, case.id)
    if trace is None:
        advice = "Add a suspect's account, or follow the money from one and choose Save to case."
        nothing_here("No money to follow yet", advice, ":material/route:")
    else:
        show_answer(trace)
        _offer_the_rest(untraced_accounts(trace, case.accounts))
        show_picture(trace)
        link("trace", "Open the whole trace", ":material/route:", case=case.id)
    _requests(book, case)
    if trace:
        _victims(book, case, trace)
    _saved_traces(book, case)


def _offer_the_rest(untraced: list[str]) -> None:
    if not untraced:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.warning(
            "This and the report follow only the recorded victims' payments and the saved traces. They leave "
            f"out the money of {wording.counted(len(untraced), 'other account')} in the case.",
            icon=":material/warning:",
        )
        label = "Follow it" if len(untraced) <= _ACCOUNTS_IN_A_LINK else f"Follow {_ACCOUNTS_IN_A_LINK} more"
        link("trace", label, ":material/route:", account=untraced[:_ACCOUNTS_IN_A_LINK])


def _requests(book: Casebook, case: Case) -> None:
    def mark(service: str, state: str) -> str:
        book.mark_request(case.id, service, state)
        return f"Marked the request to {service} as {state}."

    requests = case_requests(book.workspace, case.id)
    if len(requests):
        st.subheader("Requests", anchor=False)
    for service, row in requests.to_dict("index").items():
        request, state = row["request"], row["state"]
        with st.container(border=True, horizontal=True, vertical_alignment="center", gap="xsmall"):
            facts = f"{request.traced}, {request.period}" if request else "The funds no longer reach it"
            when = f" {row['time']:%Y-%m-%d}" if pd.notna(row["time"]) else ""
            badge = f":{_STATE_COLOURS[state]}-badge[{state}{when}]"
            st.markdown(f"**{plain(service)}** {badge}  \n:gray[{plain(facts)}]", width="stretch")
            if request:
                request_buttons(request)
            for other in (other for other in REQUEST_STATES if other != state):
                action(f"Mark {other}", f"request_{service}_{other}", partial(mark, str(service), other))


def _victims(book: Casebook, case: Case, trace: Trace) -> None:
    st.subheader("Victims", anchor=False)
    saved = book.saved_victims(case.id)
    possible = apparent_victims(trace, untraced=True)
    possible = _by_payment(possible[~possible.account.isin(saved.account)])

    def remove() -> str:
        accounts = tables.selected(recorded, "case_victims").account.unique()
        book.remove_victims(case.id, accounts)
        return f"Removed {wording.counted(len(accounts), 'victim')} from the case."

    def record(ticked_only: bool) -> str:
        rows = tables.selected(possible, "case_payers") if ticked_only else possible
        if rows.empty:
            raise LedgerhoundError("No row is ticked.")
        for paid, payers in rows.groupby("paid"):
            book.save_victims(case.id, payers.account, str(paid))
        return f"Recorded {wording.counted(rows.account.nunique(), 'victim')}."

    if len(saved):
        recorded = _by_payment(case_victims(book.workspace, case.id))
        _victim_table(recorded, "case_victims")
        action(
            "Remove from victims",
            "victims_remove",
            remove,
            disabled=tables.selected(recorded, "case_victims").empty,
        )
    if len(possible):
        lead = (
            "Others paid its suspects too."
            if len(saved)
            else "Until some are recorded, the report lists those whose payments are traced, but no specks."
        )
        st.caption(f"{lead} Nobody has confirmed that they are victims.")
        _victim_table(possible, "case_payers")
        with st.container(horizontal=True, gap="xsmall"):
            nothing_ticked = tables.selected(possible, "case_payers").empty
            action("Record as victims", "victims_ticked", partial(record, True), disabled=nothing_ticked)
            action(f"Record all {possible.account.nunique():,}", "victims_all", partial(record, False))
    elif saved.empty:
        st.caption("The transfers show nobody who paid the case's suspects and looks like a victim.")


def _by_payment(victims: pd.DataFrame) -> pd.DataFrame:
    """A sender can have several roles, and so several rows for one asset."""
    parts = victims[["account", "paid", "asset", "first"]].itertuples(index=False)
    return victims.set_axis([" ".join(map(str, part)) for part in parts])


def _victim_table(victims: pd.DataFrame, key: str) -> None:
    rows = victims.assign(
        lost=tables.amounts(victims.loss, victims.asset), worth=victims.value_usd.map(wording.usd)
    )
    worth = (
        {"worth": tables.amount_column("Value", by="value_usd")} if victims.value_usd.notna().any() else {}
    )
    columns = {
        "account": tables.Account(),
        "lost": tables.amount_column("Loss", by="loss"),
        **worth,
        "paid": tables.Account("Paid to"),
        "first": tables.time_column("First"),
        "basis": "Basis",
    }
    tables.show_table(rows, columns, key, selectable=True, most_rows=8)


def _saved_traces(book: Casebook, case: Case) -> None:
    def remove(query: str) -> str:
        book.remove_trace(case.id, query)
        return "Removed the trace from the case."

    traces = book.saved_traces(case.id).to_dict("records")
    if traces:
        st.subheader("Saved traces", anchor=False)
    for saved in traces:
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            who = plain(f"Saved by {saved['analyst']}, {wording.utc(saved['time'])}")
            st.markdown(f"{plain(saved['description'])}  \n:gray[{who}]", width="stretch")
            link("trace", "Open", ":material/route:", case=case.id, saved=saved["id"])
            action("Remove", f"trace_remove_{saved['id']}", partial(remove, saved["query"]))
