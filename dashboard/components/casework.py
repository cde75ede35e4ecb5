"""The controls that write to the casebook: verdicts, undo, and putting things in a case."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from dashboard.components import tables
from dashboard.components.actions import action, changed_unasked, drawn_before, fresh, typed
from dashboard.components.messages import nothing_here
from dashboard.components.text import plain
from dashboard.state import current_kind, current_user, current_workspace
from engine import wording
from engine.errors import LedgerhoundError
from engine.store import Casebook

RECENT_DECISIONS = 6
ONE_LINE = 70  # characters
_NEW_CASE = 0
_VERDICT_ICONS = {
    "fraud": ":red[:material/gavel:]",
    "cleared": ":green[:material/check_circle:]",
    "victim": ":blue[:material/heart_broken:]",
    "service": ":violet[:material/account_balance:]",
    "watch": ":yellow[:material/visibility:]",
}


def current_casebook() -> Casebook:
    return Casebook(current_workspace(), current_user())


def describe_accounts(accounts: Sequence[str]) -> str:
    return _one_or_many(accounts[0] if accounts else "", len(accounts))


def _one_or_many(first: str, count: int) -> str:
    return wording.short(first) if count == 1 else wording.counted(count, current_kind().noun)


def verdict_controls(chosen: Callable[[], Sequence[str]], key: str) -> None:
    """A reason, a button for each verdict, and "Add to case". Draw them in a horizontal container.

    `chosen` gives the accounts, and is asked again at a click, which may come with one more tick.
    """
    book, accounts = current_casebook(), chosen()
    seen = book.last_decision()
    if change := _decided_meanwhile(book, accounts, since=drawn_before(f"{key}_decisions", seen)):
        changed_unasked(change)

    def decide(verdict: str) -> str:
        accounts, reason = chosen(), (typed(f"{key}_reason") or "").strip()
        if change := _decided_meanwhile(book, accounts, since=seen):
            raise LedgerhoundError(f"{change} To overrule that, repeat it.")
        standing = book.verdicts(accounts).reindex(list(accounts))
        if accounts and (standing.verdict.eq(verdict) & (standing.reason.eq(reason) | (not reason))).all():
            raise LedgerhoundError(f"Already marked as {verdict}. Type a new reason to record it again.")
        book.give_verdict(accounts, verdict, reason)
        return f"Marked {describe_accounts(accounts)} as {verdict}."

    def add(case: int) -> str:
        book.add_to_case(case, chosen())
        return f"Added {describe_accounts(chosen())} to case {case}."

    st.text_input(
        "Reason",
        key=fresh(f"{key}_reason"),
        placeholder=f"Reason for {describe_accounts(accounts)}"
        if accounts
        else "Tick rows to decide on them",
        label_visibility="collapsed",
        disabled=not accounts,
    )
    for verdict, icon in _VERDICT_ICONS.items():
        label = f"{icon} {verdict.capitalize()}"
        action(label, f"{key}_{verdict}", partial(decide, verdict), disabled=not accounts)
    case_menu("Add to case", f"{key}_case", add, disabled=not accounts)


def _decided_meanwhile(book: Casebook, accounts: Sequence[str], since: int) -> str:
    """A sentence on the first of these accounts to get a verdict after that decision, if any."""
    if not accounts or book.last_decision() == since:
        return ""
    verdicts = book.verdicts(accounts)
    for account, given in verdicts[verdicts.decision > since].iterrows():
        return f"Meanwhile {given.analyst} marked {wording.short(str(account))} as {given.verdict}."
    return ""


def undo_menu(key: str) -> None:
    """The analyst's latest decisions, each of which can be withdrawn."""
    book = current_casebook()
    decisions = book.decisions(analyst=book.analyst, limit=RECENT_DECISIONS).to_dict("records")
    with st.popover("Undo", icon=":material/undo:", disabled=not decisions, key=fresh(f"{key}_undo")):
        for decision in decisions:
            what = f"{decision['verdict']} for {_one_or_many(decision['account'], decision['accounts'])}"
            label = f"Undo {plain(what)} :gray[{plain(wording.utc(decision['time']))}]"
            withdraw = partial(undo, decision["id"], what)
            action(label, f"{key}_undo_decision_{decision['id']}", withdraw, type="tertiary")
        if len(decisions) == RECENT_DECISIONS:
            st.caption(
                f"Your latest {RECENT_DECISIONS}. Undo an older one on its {current_kind().noun}'s page."
            )


def undo(decision: int, what: str, account: str | None = None) -> str:
    if not current_casebook().undo(decision, account):
        raise LedgerhoundError("That verdict was undone already.")
    return f"Undid {what}."


def case_menu(
    label: str,
    key: str,
    do: Callable[[int], str],
    *,
    icon: str = ":material/folder_open:",
    disabled: bool = False,
) -> None:
    """A menu of the open cases, or a new one. `do` is an `action` that gets the chosen case's id."""
    book, last = current_casebook(), st.session_state.get("casework_case")
    cases = book.cases()
    # A choice whose option goes, or is reworded, would silently fall to another. So none does.
    titles: dict[int, str] = st.session_state.setdefault(fresh("casework_titles"), {})
    for case in cases[cases.status != "closed"].to_dict("records"):
        titles.setdefault(case["id"], case["title"])
    options = [*sorted(titles, reverse=True), _NEW_CASE]

    def confirm() -> str:
        case = typed(f"{key}_choice")
        if case and book.case(case).status == "closed":
            raise LedgerhoundError(f"Case {case} is closed now. Open it again, or choose another.")
        st.session_state["casework_case"] = case = case or book.open_case(typed(f"{key}_title") or "")
        return do(case)

    with st.popover(label, icon=icon, disabled=disabled, key=fresh(key)):
        if not st.selectbox(
            "Case",
            options,
            index=options.index(last) if last in titles else 0,
            format_func=lambda case: f"{case}. {titles[case]}" if case else "New case",
            key=fresh(f"{key}_choice"),
            width=320,
        ):
            st.text_input("Title of the new case", key=fresh(f"{key}_title"), width=320)
        action("Confirm", f"{key}_confirm", confirm, type="primary", disabled=disabled)


def show_record(*, case: int | None = None, account: str | None = None) -> None:
    """Who did what and when, for a case, an account or the whole workspace."""
    record = current_casebook().record(case=case, account=account)
    if record.empty:
        nothing_here(
            "Nothing recorded yet", "Verdicts and changes to cases appear here.", ":material/history:"
        )
        return
    columns = {
        "time": tables.time_column("When", seconds=True),
        "analyst": "Who",
        "action": "What",
        **({} if account else {"account": tables.Account()}),
        **({} if case else {"case_id": "Case"}),
        "detail": tables.Prose("Detail", 480) if record.detail.str.len().max() > ONE_LINE else "Detail",
    }
    tables.show_table(
        record.assign(action=record.action.str.replace("account", current_kind().noun)),
        columns,
        "record",
        most_rows=12,
    )
