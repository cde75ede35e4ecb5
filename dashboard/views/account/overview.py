"""What speaks against an account: red flags and reasons, each with the transfers that show it."""

from contextlib import suppress

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard.components.charts import show_chart
from dashboard.components.errors import plain_errors
from dashboard.components.messages import link_to_training
from dashboard.components.text import plain
from dashboard.components.transfers import transfer_table
from dashboard.links import link
from dashboard.state import current_kind
from dashboard.views.account import Subject
from engine import palette, wording
from engine.errors import LedgerhoundError
from engine.investigate import (
    Finding,
    activity,
    coverage,
    red_flags,
    score_by_period,
    score_history,
    transfers_by_id,
)
from engine.ranking import Reason, explain, first_flag


def show(subject: Subject) -> None:
    has_history = current_kind().has_amounts
    grounds, context = st.columns([3, 2], gap="medium")
    with grounds, st.container(gap="xsmall"):
        if has_history:
            _red_flags(subject)
        st.subheader("Why it was flagged" if subject.facts.flagged else "What stands out", anchor=False)
        with plain_errors():  # Without its reasons, the rest of the page is still of use.
            _reasons(subject)
        if not has_history:
            st.caption(
                "Red flags, victims and exposure need amounts and histories, which this workspace lacks."
            )
    with context, st.container(gap="xsmall"):
        if has_history:
            _activity(subject)
        _scores(subject)
        if has_history:
            link("groups", "Accounts linked to it", ":material/hub:", account=subject.account)
    # Last, since it scores the account several times over. The reasons have said if the run is damaged.
    with grounds, suppress(LedgerhoundError, OSError):
        if subject.facts.flagged and (first := first_flag(subject.workspace, subject.account)):
            st.caption(
                f"It would probably have been flagged after {wording.counted(first.transfers, 'transfer')}, "
                f"on {plain(first.time.date())}. It has had {first.later:,} more since."
            )


def _reasons(subject: Subject) -> None:
    explanation = explain(subject.workspace, subject.account)
    if explanation is None:
        link_to_training("It has no score yet. Train or score this workspace.")
        return
    if not explanation.reasons:
        st.caption("No reason can be given. The Models tab shows what its score is made of.")
        return
    with st.container(border=True, gap="xsmall"):
        for number, reason in enumerate(explanation.reasons):
            _ground(subject, f"reason_{number}", plain(reason.text[:1].upper() + reason.text[1:]), reason)
    if any("(usual: " in reason.text for reason in explanation.reasons):
        st.caption("Usual is the median of accounts here that have a whole history and no fraud label.")


def _red_flags(subject: Subject) -> None:
    flags = red_flags(subject.workspace, subject.account)
    st.subheader("Red flags", anchor=False)
    for number, finding in enumerate(flags.found):
        icon = ":blue[:material/info:]" if finding.benign else ":red[:material/flag:]"
        with st.container(border=True):
            label = f"{icon} **{plain(finding.title)}.** {plain(finding.text)}"
            _ground(subject, f"flag_{number}", label, finding)
    if all(finding.benign for finding in flags.found):
        st.caption("None found.")
    if flags.unchecked:
        with st.expander("What could not be checked", type="compact"):
            for title, lack in flags.unchecked.items():
                st.caption(f"**{plain(title)}.** {plain(lack)}")


def _ground(subject: Subject, key: str, label: str, ground: Reason | Finding) -> None:
    """A statement, and a button that shows all the transfers behind it."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(label, width="stretch")
        offer = wording.counted(len(ground.evidence), "transfer")
        if ground.evidence and st.button(offer, key=f"account_{key}", size="small"):
            holders = subject.workspace.ledger().names(np.array(ground.holders, np.int64)).to_pylist()
            transfers = transfers_by_id(subject.workspace, dict(zip(ground.evidence, holders, strict=True)))
            _evidence(subject.account, label, transfers)


@st.dialog("Evidence", width="large")
def _evidence(account: str, label: str, transfers: pd.DataFrame) -> None:
    st.markdown(label)
    transfer_table(transfers, "evidence", account=account, most_rows=10)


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
    runs, periods = (read(subject.workspace, subject.account) for read in (score_history, score_by_period))
    if runs.empty:
        return
    st.subheader("Score over time", anchor=False)
    if len(periods) > 1:
        st.caption("How each period of its activity looks. This is only one part of its score.")
        _score_chart(periods.start, periods.score, "Period from (UTC)")
    if len(runs) > 1:
        st.caption("Its whole score in each ranking.")
        _score_chart(runs.created, runs.score, "Ranked at (UTC)")
    elif len(periods) < 2:
        st.caption(
            plain(f"{runs.score[0]:.3f} on {wording.utc(runs.created[0])}. Later rankings add points.")
        )


def _score_chart(times: pd.Series, scores: pd.Series, axis: str) -> None:
    line = go.Scatter(x=times, y=scores, mode="lines+markers", line_color=palette.BLUE)
    layout = {
        "yaxis_range": [-0.05, 1.05],
        "xaxis_title": axis,
        "xaxis_tickformat": "%Y-%m-%d",
        "xaxis_nticks": 4,
    }
    show_chart(go.Figure(line, layout), height=180)
