"""What an account and each of its counterparties paid each other, leaving out what was no real dealing."""

from functools import lru_cache

import numpy as np
import pandas as pd

from engine.arrays import Mask, per, rows_where, sum_by, with_columns
from engine.parties.batches import in_batches
from engine.parties.payments import HOUR, is_real, read_legs, sizes
from engine.parties.remembering import Remembered
from engine.store import Keys, Kind, Ledger

TOP_UP_SHARE_OF_TYPICAL = 0.25
TOP_UP_HOURS = 6
# An unlisted token with no price should not outweigh money.
UNLISTED_TOKEN_WEIGHT = 0.01


def dealings(ledger: Ledger, legs: pd.DataFrame) -> pd.DataFrame:
    """From `as_frame`: by ascending key, a row for each counterparty, direction and asset.

    Columns: counterparty, outgoing, asset, amount, value_usd (NaN unless all is priced), size, transfers,
    first and last (microseconds), and `is_gift`, which is false for gas top-ups and trades.
    """
    marked = with_columns(legs, is_gift=~top_ups(ledger, legs)).drop(columns=["id", "kind", "size"])
    paid = rows_where(marked, (legs.kind == Kind.PAYMENT) & (legs.account != legs.counterparty))
    paid = rows_where(paid, ~airdrops(ledger, paid))
    paid = with_columns(paid, is_gift=paid.is_gift & ~_unpriced_trades(paid))
    by = ["account", "counterparty", "outgoing", "asset"]
    rows = sum_by(paid, by, ["amount", "value_usd", "is_gift"], period=("time", "time"))
    rows = rows.rename(columns={"rows": "transfers"}).set_index("account").rename_axis(None)
    weight = np.where(_has_worth(ledger, rows), 1, UNLISTED_TOKEN_WEIGHT)
    return with_columns(rows, is_gift=rows.is_gift > 0, size=sizes(ledger, rows) * weight)


@lru_cache(maxsize=2)
def remembered_dealings(ledger: Ledger) -> Remembered:
    """For suspects, whose histories are asked about again after every verdict."""

    def search(keys: Keys) -> pd.DataFrame:
        return in_batches(ledger, keys, lambda batch: dealings(ledger, read_legs(ledger, batch)))

    return Remembered(ledger, search, "dealings")


def airdrops(ledger: Ledger, paid: pd.DataFrame) -> pd.Series:
    """Which of these accounts' payments are receipts that nothing shows to be worth anything.

    The token is unlisted and unpriced, the account never passed it on, and its sender paid in nothing better.
    """
    doubtful = ~paid.outgoing & ~_has_worth(ledger, paid)
    if not doubtful.any():
        return doubtful
    doubtful &= per(paid, ["account", "asset"], "outgoing", "sum") == 0
    marked = with_columns(paid, is_better=~doubtful & ~paid.outgoing)
    return doubtful & (per(marked, ["account", "counterparty"], "is_better", "sum") == 0)


def top_ups(ledger: Ledger, legs: pd.DataFrame) -> pd.Series:
    """A little of the chain's own coin, soon after which the account sends a token or calls a contract."""
    assets = ledger.assets
    is_coin = (assets.contract.isna() & assets.is_main).to_numpy()
    if not is_coin.any():
        return pd.Series(False, legs.index)
    account, amount, time = (legs[name].to_numpy() for name in ("account", "amount", "time"))
    rows, sent = ledger.asset_rows(legs.asset.to_numpy()), np.flatnonzero(legs.outgoing)
    small = np.flatnonzero(
        is_coin[rows] & (amount <= TOP_UP_SHARE_OF_TYPICAL * assets.typical_amount.to_numpy()[rows])
    )
    small = small[small <= sent.max(initial=-1)]
    following = sent[np.searchsorted(sent, small)]
    needs_gas = (legs.kind.to_numpy()[following] == Kind.CALL) | (
        ~is_coin[rows[following]] & (amount[following] > 0)
    )
    is_soon = (account[following] == account[small]) & (time[following] - time[small] <= TOP_UP_HOURS * HOUR)
    found = np.zeros(len(legs), bool)
    found[small] = needs_gas & is_soon
    return pd.Series(found, legs.index)


def _has_worth(ledger: Ledger, rows: pd.DataFrame) -> Mask:
    """Money, NFTs and all that has a price."""
    worth = is_real(ledger, rows)
    worth[~worth] = ledger.assets.is_nft.to_numpy(bool)[ledger.asset_rows(rows.asset.to_numpy()[~worth])]
    return worth


def _unpriced_trades(paid: pd.DataFrame) -> Mask:
    """Where both sides have a price, their sums show whether the trade was fair."""
    is_unpriced = paid.value_usd.isna().to_numpy()
    instant = np.cumsum(np.diff(paid.time.to_numpy(), prepend=0) != 0)
    rows = np.flatnonzero((np.bincount(instant, is_unpriced) > 0)[instant])
    near, by = paid.iloc[rows].assign(is_unpriced=is_unpriced[rows]), ["account", "counterparty", "time"]
    found = np.zeros(len(paid), bool)
    found[rows] = per(near, by, "outgoing", "nunique").eq(2) & (per(near, by, "is_unpriced", "sum") > 0)
    return found
