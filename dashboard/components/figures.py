"""Amounts and shares, in words."""

import pandas as pd

from engine import wording


def amounts(values: pd.Series, assets: pd.Series | pd.Index) -> list[str]:
    return [
        wording.amount(value, wording.short_asset(asset)) for value, asset in zip(values, assets, strict=True)
    ]


def percent(share: float) -> str:
    """A little is never written as none, nor nearly all as all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 - 1e-9 else f"{share:.0%}"
