"""Proportional mixing. What an account holds of one asset, or one NFT, is a pool, and every payment out of
it carries the same share of each earlier receipt that is still there.

A payment larger than the pool empties it: the rest came from outside the data and carries nothing traced.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from engine.investigate.arrays import Floats, Mask
from engine.store import Keys

# Amounts are floats, so a payment this close to the balance is the balance.
ROUNDING = 1e-9


class Pools:
    """`legs` are the moves that carry an amount, pool by pool in time order. Arrays line up with them."""

    def __init__(self, moves: pd.DataFrame) -> None:
        moves = moves[moves.amount > 0]
        names = [moves[column].to_numpy() for column in ("nft", "asset", "account")]
        order = np.lexsort(names)
        self.legs = moves.iloc[order].reset_index(drop=True)
        self.first = np.ones(len(order), bool)
        self.first[1:] = np.any([np.diff(name[order]) != 0 for name in names], axis=0)
        self.last = np.roll(self.first, -1)
        self.amount = self.legs.amount.to_numpy()
        self.outgoing = self.legs.outgoing.to_numpy()

    @cached_property
    def taken(self) -> Floats:
        """The share of its pool that each leg takes out."""
        change = np.where(self.outgoing, -self.amount, self.amount)
        before = self._before(_balances(change, self.first))
        empties = self.amount >= before * (1 - ROUNDING)
        return np.where(self.outgoing, self.amount / np.where(empties, self.amount, before), 0)

    def forward(self, arriving: Floats) -> tuple[Floats, Floats]:
        """Given what each receipt brings: what each payment carries on, and at last legs what stays."""
        held = self._held(arriving)
        return self._before(held) * self.taken, np.where(self.last, held, 0)

    def backward(self, leaving: Floats) -> tuple[Floats, Floats]:
        """Given what each payment carries: what each receipt gave to it, and the part that none explains."""
        before = self._before(self._held(np.where(self.outgoing, 0, self.amount)))
        funded = np.where(before >= self.amount * (1 - ROUNDING), 1, before / self.amount)
        per_unit = leaving * funded / np.where(before > 0, before, 1)
        worth = _carry(np.where(self.last, 0, 1 - self.taken)[::-1], per_unit[::-1])[::-1]
        return np.where(self.outgoing, 0, worth * self.amount), leaving * (1 - funded)

    def main_source(self, arriving: Floats) -> Keys:
        """For each leg, the position of the largest arrival since its pool was last empty."""
        spell = np.cumsum(self.first | np.roll(self.taken == 1, 1))
        is_record = (arriving > 0) & (arriving == pd.Series(arriving).groupby(spell).cummax().to_numpy())
        return np.maximum.accumulate(np.where(is_record, np.arange(len(arriving)), 0))

    def _held(self, arriving: Floats) -> Floats:
        return _carry(np.where(self.first, 0, 1 - self.taken), arriving)

    def _before(self, after: Floats) -> Floats:
        return np.where(self.first, 0, np.roll(after, 1))


# Both recurrences are solved by doubling, so a pool of n legs takes log n passes. A cumulative sum would be
# quicker, but one token amount of 1e59 would wipe out the digits of every pool after it.


def _carry(kept: Floats, added: Floats) -> Floats:
    """x[k] = kept[k] * x[k - 1] + added[k], where kept[0] is 0."""
    kept, values, span = kept.astype(float), added.astype(float), 1
    while kept.any():
        values[span:] += kept[span:] * values[:-span]
        kept[span:] = kept[span:] * kept[:-span]
        span *= 2
    return values


def _balances(change: Floats, first: Mask) -> Floats:
    """x[k] = max(x[k - 1] + change[k], 0), starting from nothing at each `first`."""
    shift, values, span = np.where(first, -np.inf, change), np.maximum(change, 0), 1
    while np.isfinite(shift).any():
        values[span:] = np.maximum(values[span:], values[:-span] + shift[span:])
        shift[span:] = shift[span:] + shift[:-span]
        span *= 2
    return values
