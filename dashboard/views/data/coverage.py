"""What the workspace holds: whose histories, and which assets."""

import pandas as pd
import streamlit as st

from dashboard.components import tables
from dashboard.components.messages import nothing_here
from dashboard.components.text import plain
from engine.investigate import data_overview
from engine.store import Workspace
from engine.wording import counted, utc

_ROWS = 6


def coverage(workspace: Workspace) -> None:
    overview = data_overview(workspace)
    if overview.first is None or overview.last is None:
        nothing_here("No transfers yet", "Add files, or fetch accounts from a chain.")
        return
    histories, assets = st.columns(2)
    with histories.card("Histories"):
        facts = [f"Transfers run from **{plain(utc(overview.first))}** to **{plain(utc(overview.last))}**."]
        if overview.complete:
            whole = counted(overview.complete, "history", "histories")
            facts.append(f"**{whole}** fetched, downloaded for one address or declared complete.")
        else:
            facts.append("No history is recorded as complete, so no funds are called still held.")
        if overview.thin is not None:
            facts.append(
                f"**{counted(overview.thin, 'account')}** too thinly covered to judge, so never flagged."
            )
        st.markdown("\n".join(f"- {fact}" for fact in facts))
        if len(overview.incomplete):
            with st.expander(
                f"{counted(len(overview.incomplete), 'history', 'histories')} here only in part"
            ):
                reasons = {"account": tables.Account(), "note": "Why"}
                tables.show_table(overview.incomplete, reasons, "partial_histories", most_rows=_ROWS)
        if labelled := overview.unmatched_labels:
            with st.expander(f"{counted(len(labelled), 'labelled account')} with no transfers"):
                rows = pd.DataFrame({"account": labelled})
                tables.show_table(rows, {"account": "Account"}, "unmatched_labels", most_rows=_ROWS)
    with assets.card(counted(overview.asset_count, "asset")):
        columns = {
            "name": st.column_config.TextColumn("Asset", width="medium"),
            "transfers": tables.count_column("Transfers"),
            "is_priced": "Priced",
            "is_spam": "Spam",
        }
        tables.show_table(overview.assets, columns, "assets", most_rows=_ROWS)
