import streamlit as st

from dashboard.components import tables
from dashboard.components.controls import choice
from dashboard.components.downloads import csv_button
from dashboard.components.messages import (
    empty_state,
    link_to_training,
    nothing_here,
    page_header,
    require_run,
)
from dashboard.components.review import account_columns, review_table
from dashboard.state import current_kind, current_workspace
from engine import wording
from engine.investigate import CHANGES, COMPARED_TOP, compare_runs
from engine.investigate.comparison import LEAST_MOVE

ICON = ":material/compare_arrows:"

require_run()
actions = page_header("Compare runs", "What new data, or training on your verdicts, changed in the ranking.")
runs = {run.id: run for run in current_workspace().runs()}
if len(runs) < 2:
    with empty_state("Only one run so far", "Add data and score it, or give verdicts and train again.", ICON):
        link_to_training()
    st.stop()


def describe(run: str) -> str:
    summary = runs[run].summary
    kind = "Trained" if summary["kind"] == "train" else "Scored"
    return f"{kind} {wording.utc(summary['created'])} ({run[-6:]})"


with st.container(horizontal=True, gap="xsmall"):
    before, after = (
        st.selectbox(side.capitalize(), runs, len(runs) - back, describe, key=side, bind="query-params")
        for side, back in (("before", 2), ("after", 1))
    )
if list(runs).index(before) >= list(runs).index(after):
    nothing_here("Choose two runs", "Before must be older than After.", ICON)
    st.stop()
comparison = compare_runs(runs[before], runs[after])
with actions:
    csv_button("Export CSV", "changes", lambda: comparison.changes)
with st.container(horizontal=True, gap="xsmall"):
    st.metric("Labels added or changed", f"{comparison.relabelled:,}", border=True)
    st.metric("Newly flagged", f"{comparison.newly_flagged:,}", border=True)
    st.metric("No longer flagged", f"{comparison.no_longer_flagged:,}", border=True)
    st.metric(f"Still in the top {COMPARED_TOP}", f"{comparison.top_kept:,}", border=True)
if comparison.changes.empty:
    nothing_here(
        "The ranking is much the same", f"No flag changed, and no score moved by {LEAST_MOVE}.", ICON
    )
    st.stop()

present = set(comparison.changes.change.unique())
with st.container(horizontal=True, vertical_alignment="center"):
    change = choice("Change", {name: name.capitalize() for name in CHANGES if name in present}, "change")
    st.caption(
        f"The largest moves first. New {current_kind().nouns} have no score before. "
        f"A move of under {LEAST_MOVE} is listed only if it changed a flag."
    )
changes = comparison.changes[comparison.changes.change == change].set_index("account")
scores = {
    "account": tables.Account(),
    "score_before": tables.score_column("Score before"),
    "score_after": tables.score_column("Score after"),
}
usual = account_columns(
    rank_before=tables.count_column("Rank before"), rank_after=tables.count_column("Rank after")
)
del usual["score"]
review_table(changes.index, "compare", columns=scores | usual, details=changes)
