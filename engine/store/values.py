"""What a transfer was worth in USD when it happened."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from engine.store.keys import find

VALUE_COLUMNS = ["asset", "timestamp", "amount", "value_usd", "id"]


def usd_values(legs: pa.Table, prices: pa.Table, valuations: pa.Table) -> NDArray[np.float64]:
    """The source's own value, else the transfer's valuation, else the last known price. NaN if unpriced."""
    values = np.array(legs["value_usd"], np.float64)
    if len(valuations):
        rows = find(valuations["id"].to_numpy(), legs["id"].to_numpy())
        values = np.where(np.isnan(values) & (rows >= 0), valuations["usd"].to_numpy()[rows], values)
    if len(prices):
        assets, times, amounts = (legs[name].to_numpy() for name in ("asset", "timestamp", "amount"))
        prices = prices.sort_by([("asset", "ascending"), ("timestamp", "ascending")])
        priced, since, usd = (column.to_numpy() for column in prices.columns)
        for asset in np.intersect1d(priced, legs["asset"].unique()):
            rows = np.flatnonzero((assets == asset) & np.isnan(values))
            series = priced == asset
            known = np.searchsorted(since[series], times[rows], "right")
            values[rows] = amounts[rows] * np.append(np.nan, usd[series])[known]
    return values
