"""Columns of amounts and shares, in words."""

from typing import Any

import pandas as pd
import streamlit as st

from engine import wording


def amounts(values: pd.Series, assets: pd.Series) -> list[str]:
    return [
        wording.amount(value, wording.short_asset(asset)) for value, asset in zip(values, assets, strict=True)
    ]


def percent(share: float) -> str:
    """A little is never written as none, nor nearly all as all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def share_column(title: str = "Share") -> Any:
    return st.column_config.ProgressColumn(title, format="percent", min_value=0, max_value=1, width=130)


def service_label(name: str, kind: str, inferred: bool) -> str:
    if inferred and kind == "deposit address":
        return f"Deposit address at {wording.short(name)} (inferred)"
    return f"{wording.short(name)} ({'inferred ' * inferred}{kind})"
