"""Payments as arrays, in which different assets can be weighed against each other."""

from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine import wording
from engine.arrays import Mask, rows_where
from engine.store import NUMBER_COLUMNS, Keys, Kind, Ledger

# A token without a price may be worthless, so no amount of it outweighs a large payment in the main coin.
LARGEST_UNPRICED_TOKEN_SIZE = 10.0
SAMPLED_ACCOUNTS = 1_000
LATEST_TRANSFERS = 20_000
"""All that is read of a hub where a pattern is sought. Of a neighbour that has so many, nothing is."""
HOUR = 3_600_000_000
DAY = 24 * HOUR


def read_legs(ledger: Ledger, keys: Keys, latest: int | None = None) -> pd.DataFrame:
    """These accounts' legs with others, in ledger order. See `as_frame`."""
    return with_others(as_frame(ledger, ledger.legs(keys, NUMBER_COLUMNS, latest=latest)))


def as_frame(ledger: Ledger, legs: pa.Table) -> pd.DataFrame:
    """The `NUMBER_COLUMNS`, with `size` (see `sizes`), and `time` in microseconds for the timestamp."""
    columns = {name: legs[name].to_numpy() for name in NUMBER_COLUMNS}
    columns["time"] = columns.pop("timestamp").view(np.int64)
    return pd.DataFrame(columns | {"size": sizes(ledger, columns)}, copy=False)


def with_others(legs: pd.DataFrame) -> pd.DataFrame:
    """Without transfers to oneself, numbered afresh."""
    return rows_where(legs, legs.account.to_numpy() != legs.counterparty.to_numpy())


def payments(legs: pd.DataFrame) -> pd.DataFrame:
    """Without calls, dust and spam, which anyone can send to anyone."""
    paid = legs.kind.to_numpy() == Kind.PAYMENT
    return legs if paid.all() else legs[paid]


def read_payments(ledger: Ledger, keys: Keys, latest: int | None = None) -> pd.DataFrame:
    """Those of `read_legs` that cost their sender something."""
    legs = as_frame(ledger, ledger.legs(keys, NUMBER_COLUMNS, latest=latest))
    return rows_where(legs, is_real_payment(ledger, legs))


def is_real_payment(ledger: Ledger, legs: pd.DataFrame) -> Mask:
    """Anyone can make a token that moves between any accounts."""
    is_with_other = legs.account.to_numpy() != legs.counterparty.to_numpy()
    return is_with_other & (legs.kind.to_numpy() == Kind.PAYMENT) & is_real(ledger, legs)


def as_times(microseconds: pd.Series) -> pd.Series:
    return pd.to_datetime(microseconds, unit="us", utc=True)


def period(times: pd.Series) -> str:
    """`wording.period` for times in microseconds."""
    return wording.period(*(pd.Timestamp(time, unit="us", tz="UTC") for time in (times.min(), times.max())))


def is_real(ledger: Ledger, legs: pd.DataFrame) -> Mask:
    """Whether each has a price, or is of a coin, the main asset or a known token."""
    is_money = ledger.assets.is_money.to_numpy() | ledger.assets.is_main.to_numpy()
    real = legs.value_usd.to_numpy() > 0
    real[~real] = is_money[ledger.asset_rows(legs.asset.to_numpy()[~real])]
    return real


def sizes(ledger: Ledger, rows: pa.Table | pd.DataFrame | dict[str, NDArray]) -> NDArray[np.float64]:
    """How many typical transfers each row of `asset` (keys), `amount` and `value_usd` is worth.

    This is for ordering and line widths, never for showing. Priced rows keep their order in USD.
    """
    size = np.asarray(rows["value_usd"], np.float64) / _typical_usd(ledger)
    unpriced = np.flatnonzero(np.isnan(size))
    assets, positions = ledger.assets, ledger.asset_rows(np.asarray(rows["asset"])[unpriced])
    largest = np.where(assets.is_main, np.inf, LARGEST_UNPRICED_TOKEN_SIZE)[positions]
    typical = assets.typical_amount.to_numpy()[positions]
    size[unpriced] = np.minimum(np.asarray(rows["amount"])[unpriced] / typical, largest)
    return size


@lru_cache(maxsize=4)
def _typical_usd(ledger: Ledger) -> float:
    # Keys are hashes, so the first accounts are a fair sample, and they are stored side by side.
    values = ledger.legs(ledger.keys[:SAMPLED_ACCOUNTS], ["value_usd"])["value_usd"].to_numpy()
    return float(np.median(values[values > 0])) if (values > 0).any() else 1.0
