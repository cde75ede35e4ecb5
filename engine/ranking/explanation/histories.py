"""Accounts' payments as reasons read them: in their own assets, and without what anyone can send anyone."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.parties import airdrops, collected, transfer_counts
from engine.parties.dealings import UNLISTED_TOKEN_WEIGHT
from engine.parties.payments import LATEST_TRANSFERS, is_real, read_legs
from engine.store import Keys, Kind, Ledger
from engine.wording import amount, short_asset

_COLUMNS = ("id", "account", "counterparty", "outgoing", "asset", "amount", "size", "time", "kind")


@dataclass(frozen=True, eq=False)
class Legs:
    """Some legs in time order, as one record array: a frame would cost more than the sums made of it."""

    ledger: Ledger
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray:
        return self.rows[column]

    def where(self, chosen: NDArray | slice) -> Self:
        return type(self)(self.ledger, self.rows[chosen])

    def side(self, outgoing: bool) -> Self:
        return self.where(self["outgoing"] == outgoing)

    def largest(self, column: str) -> Self:
        """Those of the counterparty or the asset that most of the value went to."""
        if not len(self):
            return self
        groups = np.unique(self[column], return_inverse=True)[1]
        return self.where(groups == np.bincount(groups, self["size"]).argmax())

    def both_ways(self, column: str) -> Self:
        """Those of the counterparties, or the assets, that are met in both directions."""
        both = np.intersect1d(self.side(False)[column], self.side(True)[column])
        return self.where(np.isin(self[column], both))

    @property
    def parties(self) -> int:
        return len(np.unique(self["counterparty"]))

    @property
    def asset(self) -> str:
        """The name of their asset, of which there must be only one."""
        (key,) = set(self["asset"].tolist())
        return _asset_name(self.ledger, key)

    @property
    def moved(self) -> str:
        return amount(self["amount"].sum(), self.asset)


@lru_cache(maxsize=256)
def _asset_name(ledger: Ledger, key: int) -> str:
    return short_asset(ledger.assets.name.at[key])


@dataclass(frozen=True, eq=False)
class History:
    key: int
    paid: Legs
    unpaid: Legs  # empty calls, dust, spam and airdrops
    is_cut: bool  # to its latest transfers
    is_whole: bool  # else nothing is said of its balance, its lifespan or its shares
    # Payments of other accounts: between known fraud and some of its counterparties.
    around: list[Legs] = field(default_factory=list)

    @cached_property
    def main(self) -> Legs:
        """Its payments in the asset that it moved most of."""
        return self.paid.largest("asset")


def read_histories(ledger: Ledger, keys: Keys) -> dict[int, History]:
    legs = read_legs(ledger, keys, LATEST_TRANSFERS)
    payments = _payments(ledger, legs)
    paid, unpaid = (_by_account(ledger, each, keys) for each in (payments, legs.drop(payments.index)))
    is_cut = transfer_counts(ledger, keys) > LATEST_TRANSFERS
    each = zip(keys.tolist(), paid, unpaid, is_cut, collected(ledger, keys) & ~is_cut, strict=True)
    return {fields[0]: History(*fields) for fields in each}


def payments_with(ledger: Ledger, keys: Keys, others: Keys) -> dict[int, Legs]:
    """Each of these accounts' payments from and to any of the `others`."""
    paid = _payments(ledger, read_legs(ledger, keys))
    found = _by_account(ledger, paid[paid.counterparty.isin(others)], keys)
    return dict(zip(keys.tolist(), found, strict=True))


def _payments(ledger: Ledger, legs: pd.DataFrame) -> pd.DataFrame:
    paid = legs[(legs.kind == Kind.PAYMENT) & (legs.amount > 0)]
    paid = paid[~airdrops(ledger, paid)]
    return paid.assign(size=paid["size"] * np.where(is_real(ledger, paid), 1, UNLISTED_TOKEN_WEIGHT))


def _by_account(ledger: Ledger, legs: pd.DataFrame, keys: Keys) -> list[Legs]:
    rows = np.asarray(legs[list(_COLUMNS)].to_records(index=False))
    starts, ends = (np.searchsorted(rows["account"], keys, side) for side in ("left", "right"))
    return [Legs(ledger, rows[start:end]) for start, end in zip(starts, ends, strict=True)]
