"""Adding up the starting transfers that a trace cannot tell apart, of which a hub has hundreds of thousands.

Each is traced in full, so their sum goes where they do. That ends once the history at either end is read,
since there each meets its own balance.
"""

import numpy as np
import pandas as pd

from engine.arrays import Mask, group_numbers, rows_where, sum_by, with_columns
from engine.store import Keys, is_among, mix

_SUMMED = ["amount", "value_usd", "size"]


class Alike:
    """Legs of one account and asset with one counterparty, or on one side of swaps of the same two assets."""

    def __init__(self, legs: pd.DataFrame) -> None:
        self._legs, self._swapped = legs, np.flatnonzero(legs.swap.to_numpy() >= 0)
        account, swap, asset, outgoing, starts = (
            legs[name].to_numpy() for name in ("account", "swap", "asset", "outgoing", "starts")
        )
        self._deals, count = group_numbers(account[self._swapped], swap[self._swapped])
        # Keys are well spread, so a weighted sum of them is too.
        side = account + asset * (1 + 2 * outgoing + 4 * starts)
        both_sides = np.zeros(count, np.int64)
        np.add.at(both_sides, self._deals, side[self._swapped])
        self._sorts_of_swap = mix(both_sides)[self._deals]
        other = legs.counterparty.to_numpy().copy()
        other[self._swapped] = self._sorts_of_swap
        self._groups, self._count = group_numbers(side + 16 * other)

    def summed(self, chosen: Mask, read: Keys) -> pd.DataFrame:
        """A sum has its first leg's id and time. Legs with an account that is `read` stay apart."""
        legs, swapped = self._legs, self._swapped
        apart = is_among(legs.counterparty.to_numpy(), read)
        # Where a swap has more than two legs, each divides its funds in its own proportions.
        is_own = (np.bincount(self._deals, apart[swapped]) > 0) | (np.bincount(self._deals) != 2)
        apart[swapped] = is_own[self._deals]
        rows, swap = np.arange(len(legs)), legs.swap.to_numpy().copy()
        swap[swapped] = np.where(apart[swapped], swap[swapped], self._sorts_of_swap)
        groups = np.where(apart, 1 + self._count + rows, 1 + self._groups) * chosen
        sums = sum_by(with_columns(legs, group=groups, row=rows), ["group"], _SUMMED, period=("row", "row"))
        sums = rows_where(sums, sums.group > 0)
        first, last = sums["first"].to_numpy(), sums["last"].to_numpy()
        return with_columns(
            legs.take(first).reset_index(drop=True),
            **{name: sums[name] for name in _SUMMED},
            swap=swap[first],
            transfers=sums.rows,
            until=legs.time.to_numpy()[last],
        )
