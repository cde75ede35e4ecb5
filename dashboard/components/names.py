"""How an account is called on a page."""

import pandas as pd

from dashboard.state import current_workspace
from engine.parties import parties_of
from engine.store import keys_of
from engine.wording import clipped, short

LONGEST_NAME = 28


def account_labels(accounts: pd.Series) -> pd.Series:
    """Each account shortened, after its name if it has one. Names repeat, so one never stands alone."""
    distinct = accounts.dropna().unique().tolist()
    parties, keys = parties_of(current_workspace()), keys_of(distinct)
    labels = map(_label, distinct, parties.names(keys).to_pylist(), parties.is_sanctioned(keys))
    return accounts.map(dict(zip(distinct, labels, strict=True))).astype("str")


def _label(account: str, name: str | None, is_sanctioned: bool) -> str:
    called = clipped(name, LONGEST_NAME) if name and name != account else ""
    return " · ".join(filter(None, ["Sanctioned" if is_sanctioned else "", called, short(account)]))
