"""Why an account stands where it does: reasons and red flags with their transfers, and what it resembles."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit import column_config

from dashboard.components import tables
from dashboard.components.account import Subject
from dashboard.components.charts import show_chart
from dashboard.components.text import plain
from dashboard.components.transfers import transfer_table
from dashboard.links import link
from engine import palette, wording
from engine.investigate import activity, coverage, red_flags, score_history, transfers_by_id
from engine.ranking import Explanation, explain

EVIDENCE_ROWS = 200
_PARTS = {
    "trees": "its behaviour",
    "contrastive": "the accounts around it",
    "temporal": "how it changed over time",
    "anomaly": "how unusual it is",
}


def show(subject: Subject) -> None:
    explanation = explain(subject.workspace, subject.account) if pd.notna(subject.facts.score) else None
    grounds, context = st.columns([3, 2], gap="medium")
    with grounds, st.container(gap="xsmall"):
        _reasons(subject, explanation)
        _red_flags(subject)
        if explanation:
            _weighed_most(explanation)
    with context, st.container(gap="xsmall"):
        _activity(subject)
        if explanation and len(explanation.similar):
            st.subheader("Similar known fraud", anchor=False)
            columns = {"account": tables.Account(), "similarity": _share_column("Similarity")}
            tables.show_table(
                explanation.similar.set_index("account", drop=False), columns, "account_similar"
            )
        _scores(subject)
        link("groups", "Accounts linked to it", ":material/hub:", account=subject.account)


def _reasons(subject: Subject, explanation: Explanation | None) -> None:
    st.subheader("Why it was flagged" if subject.facts.flagged else "What raises its score", anchor=False)
    if explanation is None:
        link("data", "It has no score yet. Train or score this workspace.", ":material/play_arrow:")
        return
    for number, reason in enumerate(explanation.reasons):
        evidence = dict.fromkeys(reason.evidence[:EVIDENCE_ROWS], subject.account)
        read = partial(transfers_by_id, subject.workspace, evidence)
        _ground(
            subject,
            f"reason_{number}",
            plain(reason.text[:1].upper() + reason.text[1:]),
            len(reason.evidence),
            read,
        )
    if not explanation.reasons:
        st.caption("Nothing in its history points to fraud.")
    elif shares := sorted(explanation.shares.items(), key=lambda part: -part[1]):
        st.caption(
            "The score rests on " + ", ".join(f"{_PARTS[p]} ({s:.0%})" for p, s in shares if s >= 0.005) + "."
        )


def _red_flags(subject: Subject) -> None:
    flags = red_flags(subject.workspace, subject.account)
    st.subheader("Red flags", anchor=False)
    for number, finding in enumerate(flags.found):
        icon = ":blue[:material/info:]" if finding.benign else ":red[:material/flag:]"
        label = f"{icon} **{plain(finding.title)}.** {plain(finding.text)}"
        read = partial(finding.transfers, subject.workspace, EVIDENCE_ROWS)
        _ground(subject, f"flag_{number}", label, len(finding.evidence), read)
    if all(finding.benign for finding in flags.found):
        st.caption("None found.")
    if flags.unchecked:
        with st.expander(f"{len(flags.unchecked)} could not be checked", type="compact"):
            for title, lack in flags.unchecked.items():
                st.caption(f"**{plain(title)}.** {plain(lack)}")


def _ground(subject: Subject, key: str, label: str, count: int, read: Callable[[], pd.DataFrame]) -> None:
    """A statement, and a button that shows the transfers behind it."""
    with st.container(
        border=True, horizontal=True, vertical_alignment="center", wrap=False, key=f"ground_{key}"
    ):
        st.markdown(label, width="stretch")
        if count and st.button(wording.counted(count, "transfer"), key=f"account_{key}", size="small"):
            _evidence(subject.account, label, count, read())


@st.dialog("Evidence", width="large")
def _evidence(account: str, label: str, count: int, transfers: pd.DataFrame) -> None:
    st.markdown(label)
    if count > len(transfers):
        st.caption(f"{len(transfers):,} of the {count:,} transfers.")
    transfer_table(transfers, "evidence", account=account, most_rows=10)


def _weighed_most(explanation: Explanation) -> None:
    others, slices = explanation.counterparties, explanation.slices
    if others.empty and slices.empty:
        return
    st.subheader("What weighed most", anchor=False)
    columns = {"account": tables.Account("Counterparty"), "weight": _share_column("Weight")}
    tables.show_table(others.set_index("account", drop=False), columns, "account_weighed")
    columns = {
        "start": tables.time_column("Period from"),
        "end": tables.time_column("To"),
        "transfers": tables.count_column("Transfers"),
        "weight": _share_column("Weight"),
    }
    tables.show_table(slices, columns, "account_slices")


def _activity(subject: Subject) -> None:
    period, counts = activity(subject.workspace, subject.account)
    st.subheader("Activity", anchor=False)
    if len(counts):
        bars = [
            go.Bar(x=counts.start, y=counts[name], name=name.capitalize(), marker_color=colour)
            for name, colour in (("received", palette.BLUE), ("sent", palette.ORANGE))
        ]
        layout = {
            "barmode": "stack",
            "yaxis_title": f"Payments per {period} (UTC)",
            "legend_traceorder": "normal",
        }
        show_chart(go.Figure(bars, layout), height=210)
    st.caption(plain(coverage(subject.workspace, subject.account).text))


def _scores(subject: Subject) -> None:
    history = score_history(subject.workspace, subject.account)
    if history.empty:
        return
    st.subheader("Score over time", anchor=False)
    if len(history) == 1:
        only = history.iloc[0]
        st.caption(
            f"{only.score:.3f} on {plain(wording.utc(only.created))}. Each later ranking adds a point."
        )
        return
    lines = [
        go.Scatter(x=history.created, y=history.score, name="Score", line_color=palette.BLUE),
        go.Scatter(
            x=history.created, y=history.threshold, name="Flagged above", mode="lines", line_dash="dot"
        ),
    ]
    show_chart(go.Figure(lines, {"yaxis_range": [0, 1.05], "xaxis_title": "Ranked at (UTC)"}), height=210)


def _share_column(title: str) -> object:
    return column_config.ProgressColumn(title, format="%.2f", min_value=0, max_value=1)
