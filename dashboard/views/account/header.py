"""The top of the account page: who it is, where it stands, and what the analyst can do about it."""

from functools import partial
from urllib.parse import urlsplit

import pandas as pd
import streamlit as st

from dashboard.components.account_lists import AccountList, around, recall, remember
from dashboard.components.actions import action
from dashboard.components.casework import current_casebook, undo, verdict_controls
from dashboard.components.collecting import fetch_account
from dashboard.components.text import address, plain
from dashboard.links import go, link
from dashboard.state import current_kind
from dashboard.views.account import Subject
from dashboard.views.account.naming import name_menu
from engine import wording
from engine.investigate import explorer_links, review_queue, standing, summarise
from engine.parties import parties_of

_BADGE_COLOURS = {
    **{"fraud": "red", "known fraud": "red", "flagged": "orange", "watch": "yellow", "cleared": "green"},
    **{"victim": "blue", "known normal": "blue", "service": "violet", "unreviewed": "gray"},
}


def show(subject: Subject) -> None:
    flagged = standing(subject.workspace).flagged_keys
    who = parties_of(subject.workspace).describe([subject.account], flagged).fillna("").iloc[0]
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            address(subject.account)
            _badges(subject, who)
            st.space("stretch")
            if current_kind().has_dates:
                _links(subject)
            _steps(subject)
        st.markdown(" &nbsp;·&nbsp; ".join(_facts(subject)))
        if who.sanction:
            st.warning(plain(who.sanction), icon=":material/gavel:")
        if pd.notna(subject.facts.withheld) and pd.isna(subject.facts.verdict):
            st.caption(plain(f"It scores high, but is not flagged because {subject.facts.withheld}."))
        with st.container(horizontal=True, gap="xsmall"):
            verdict_controls(lambda: [subject.account], f"account_{subject.facts.key}")
            name_menu(subject)
        _decisions(subject)


def _badges(subject: Subject, who: pd.Series) -> None:
    status = subject.facts.status
    if who["name"]:
        st.markdown(f"**{plain(who['name'])}**", width="content")
    if status != "service" or not who.kind:
        st.markdown(f":{_BADGE_COLOURS[status]}-badge[{status.capitalize()}]", width="content")
    if who.kind:
        st.badge(plain(who.kind.capitalize()), color="violet", help=plain(who.why))
    elif who.role and who.role != status:
        st.badge(who.role.capitalize(), color="gray", help="Its role, from its transfers with fraud.")
    if subject.facts.thin:
        st.badge(
            "Thin history", color="gray", help="Too little of it is known to flag it, whatever its score."
        )


def _facts(subject: Subject) -> list[str]:
    facts = summarise(subject.workspace, [subject.account], sum_hubs=True).iloc[0]
    scored = pd.notna(facts.score)
    score = f"Score **{facts.score:.3f}**, rank {facts['rank']:,} among all" if scored else "Not scored yet"
    if not current_kind().has_dates:
        funding = f"Funded by {wording.counted(facts.received, 'transaction')}, funds {facts.sent:,}"
        return [score, f"Step {facts.step}", funding]
    return [
        score,
        f"Received **{plain(facts.at_stake)}**" if pd.notna(facts.at_stake) else "Received no payment",
        f"{wording.counted(facts.received, 'transfer')} in, {facts.sent:,} out",
        plain(f"Active {facts.first_seen:%Y-%m-%d} to {facts.last_seen:%Y-%m-%d} UTC"),
    ]


def _links(subject: Subject) -> None:
    link("trace", "Follow the money", ":material/route:", account=subject.account)
    for url in explorer_links(subject.workspace, subject.account).values():
        st.link_button(str(urlsplit(url).hostname), url, icon=":material/open_in_new:", type="tertiary")
    fetch_account(subject.account)


def _steps(subject: Subject) -> None:
    listed = _its_list(subject)
    names = list(listed.names) if listed else []
    if listed is None or subject.account not in names:
        st.button("Next", disabled=True, help="Open it from a list to step through that list.")
        return
    at = names.index(subject.account)
    before, after = names[max(at - 1, 0) : at], names[at + 1 : at + 2]
    if st.button(
        "", icon=":material/chevron_left:", help="Previous", key="account_previous", disabled=not before
    ):
        go("account", account=before[0], list=remember(listed))
    if "list" in st.query_params:
        total = listed.before + len(names) + listed.after
        st.caption(f"{listed.before + at + 1:,} of {total:,}", width="content")
    more = "Go back to the list for the rest." if listed.after and not after else None
    if st.button("Next", key="account_next", shortcut="N", disabled=not after, help=more):
        go("account", account=after[0], list=remember(listed))


def _its_list(subject: Subject) -> AccountList | None:
    """The list that it was opened from, or else the queue with this account at its rank."""
    if token := st.query_params.get("list"):
        return recall(token)
    if subject.workspace.latest_run() is None:
        return None
    queue = review_queue(subject.workspace)
    position = queue.position(subject.account)
    nearby = around(queue, position)
    names = [name for name in nearby.names if name != subject.account]
    names.insert(position - nearby.before, subject.account)
    return AccountList(names, nearby.before, nearby.after)


def _decisions(subject: Subject) -> None:
    book, verdicts = current_casebook(), standing(subject.workspace).verdicts
    verdicts, cases = verdicts[verdicts.index == subject.facts.key], book.cases(subject.account)
    if verdicts.empty and cases.empty:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        for verdict in verdicts.to_dict("records"):
            given = f"Marked as {verdict['verdict']} by {verdict['analyst']}, {wording.utc(verdict['time'])}"
            st.caption(
                plain(given + (f": {verdict['reason']}" if verdict["reason"] else "")), width="content"
            )
            what = f"{verdict['verdict']} for {wording.short(subject.account)}"
            do = partial(undo, verdict["decision"], what, subject.account)
            action("Undo", f"undo_{verdict['decision']}", do, icon=":material/undo:", type="tertiary")
        for case, title in zip(cases.id, cases.title, strict=True):
            link("cases", f"Case {case}: {plain(title)}", ":material/folder_open:", case=case)
