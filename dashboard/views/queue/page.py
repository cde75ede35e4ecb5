import streamlit as st

from dashboard.components.casework import undo_menu
from dashboard.components.downloads import csv_button
from dashboard.components.messages import empty_state, page_header, require_run
from dashboard.components.review import account_columns, review_pages
from dashboard.components.text import plain
from dashboard.links import link
from dashboard.state import current_kind, current_workspace
from dashboard.views.queue.filters import KEY, SORTABLE, in_chosen_order, offer_checking_more, queue_filter
from dashboard.warming import wait_for_preparation
from engine import wording
from engine.investigate import QueueFilter, queue_counts, review_queue, standing

run, workspace = require_run(), current_workspace()
counts = queue_counts(workspace)
actions = page_header(
    "Queue",
    f"**{wording.counted(counts['flagged'], f'flagged {current_kind().noun}')}** to review · "
    f"{wording.counted(len(standing(workspace).verdicts), 'verdict')} given · "
    f"ranked {plain(wording.utc(run.summary['created']))}",
)
if run.summary["mode"] == "unlabelled":
    # The run's first two notes say what orders the queue, and where that came from.
    st.info(plain(" ".join(run.summary["notes"][:2])), icon=":material/info:")
for warning in run.summary["drift"]:
    st.warning(plain(warning), icon=":material/warning:")

only = queue_filter(workspace)
queue = review_queue(workspace, in_chosen_order(only))
if queue.unchecked:
    offer_checking_more(only, queue.unchecked)
with actions:
    if run.summary["notes"]:
        with st.popover("About this ranking", icon=":material/info:"):
            for note in run.summary["notes"]:
                st.markdown(plain(note))
    csv_button("Export CSV", "queue", queue.chunks)

if not len(queue):
    filtered = only != QueueFilter()
    advice = (
        "Loosen the filters, or set the status to All."
        if filtered
        else "Set the status to All, or try the leads."
    )
    with (
        empty_state(f"No {current_kind().noun} matches" if filtered else "Nothing is left to review", advice),
        st.container(horizontal=True, horizontal_alignment="center"),
    ):
        undo_menu(KEY)
        if "leads" not in current_kind().lacks:
            link("leads", "Go to the leads", ":material/flag:")
    st.stop()

columns = {
    "place": st.column_config.NumberColumn(
        "Rank", format="localized", width=48, help="Its place in this list."
    ),
    **account_columns(),
}
wait_for_preparation()  # Last, so that the browser draws the rest meanwhile.
review_pages(queue, KEY, columns, sortable=SORTABLE)
