"""Handing a table to the browser as a file."""

from collections.abc import Callable

import streamlit as st

from engine.investigate import csv_bytes


def csv_button(label: str, name: str, rows: Callable[[], object], key: str | None = None) -> None:
    """`rows` is called only on a click, away from the page, and returns what `csv_bytes` takes."""
    st.download_button(
        label,
        lambda: csv_bytes(rows()),
        file_name=f"{name}.csv",
        mime="text/csv",
        icon=":material/download:",
        on_click="ignore",
        key=key,
    )
