"""An account's transfers, filtered and a page at a time, so that a hub costs little more than others."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine import wording
from engine.investigate.sizes import sizes
from engine.store import Keys, Kind, Ledger, Workspace, WorkspaceLike, key_of, keys_of

BRIEF_COLUMNS = [
    "account",
    "counterparty",
    "outgoing",
    "asset",
    "timestamp",
    "amount",
    "value_usd",
    "kind",
    "id",
]
KINDS = tuple(kind.name.lower() for kind in Kind)
Order = Literal["newest", "oldest", "largest"]


@dataclass(frozen=True)
class TransferFilter:
    """Which transfers count. By default, payments: calls, dust and spam are left out."""

    start: datetime | date | None = None  # inclusive, UTC
    end: datetime | date | None = None  # exclusive
    assets: tuple[str, ...] = ()  # by name; all if empty
    min_amount: float = 0  # in the transfer's own asset
    min_usd: float = 0  # unpriced transfers stay, since nothing says that they are small
    kinds: tuple[str, ...] = ("payment",)
    direction: str | None = None  # "in" or "out"
    counterparty: str | None = None

    def split(self, ledger: Ledger, legs: pa.Table) -> tuple[pa.Table, dict[str, NDArray[np.bool_]]]:
        """The legs that pass, and a mask of the others for each cause: a kind, or "filtered"."""
        matching, kinds = self._matching(ledger, legs), legs["kind"].to_numpy()
        hidden = {
            name: matching & (kinds == kind) for kind, name in enumerate(KINDS) if name not in self.kinds
        }
        hidden["filtered"] = ~matching
        left_out = np.logical_or.reduce(list(hidden.values()))
        return legs.filter(~left_out) if left_out.any() else legs, hidden

    def in_words(self) -> str:
        """A sentence on the times, assets and amounts kept; empty if all are."""
        limits = [
            self.start and f"from {wording.utc(pd.Timestamp(self.start))}",
            self.end and f"until {wording.utc(pd.Timestamp(self.end))}",
            self.assets and f"in {', '.join(map(wording.short, self.assets))}",
            self.min_amount and f"of at least {wording.number(self.min_amount)} units",
            self.min_usd and f"of at least {wording.usd(self.min_usd)} or unpriced",
        ]
        return f"Transfers {' '.join(str(limit) for limit in limits if limit)}." if any(limits) else ""

    def _matching(self, ledger: Ledger, legs: pa.Table) -> NDArray[np.bool_]:
        matching = legs["amount"].to_numpy() >= self.min_amount
        if self.start is not None:
            matching &= legs["timestamp"].to_numpy() >= instant(self.start)
        if self.end is not None:
            matching &= legs["timestamp"].to_numpy() < instant(self.end)
        if self.assets:
            matching &= np.isin(legs["asset"].to_numpy(), named_assets(ledger, self.assets))
        if self.min_usd:
            matching &= ~(legs["value_usd"].to_numpy() < self.min_usd)
        if self.direction:
            matching &= legs["outgoing"].to_numpy() == (self.direction == "out")
        if self.counterparty:
            matching &= legs["counterparty"].to_numpy() == key_of(self.counterparty)
        return matching


PAYMENTS = TransferFilter()


@dataclass(frozen=True)
class Selection:
    """The transfers of one account that passed a filter."""

    ledger: Ledger
    legs: pa.Table  # oldest first
    hidden: dict[str, int]  # how many did not pass, by cause

    def __len__(self) -> int:
        return len(self.legs)

    def page(self, offset: int = 0, limit: int = 100, order: Order = "newest") -> pd.DataFrame:
        """Described as by `Ledger.describe`."""
        if order == "largest":
            rows = largest_first(sizes(self.ledger, self.legs), offset + limit)
        else:
            rows = np.arange(len(self))[:: -1 if order == "newest" else 1]
        shown = self.legs.take(rows[offset : offset + limit])
        return in_full(self.ledger, shown["account"].to_numpy(), shown["id"].to_numpy())

    def chunks(self, rows: int = 200_000) -> Iterator[pd.DataFrame]:
        """All of them, oldest first."""
        return (self.page(offset, rows, "oldest") for offset in range(0, max(len(self), 1), rows))


def select_transfers(workspace: WorkspaceLike, account: str, only: TransferFilter = PAYMENTS) -> Selection:
    ledger = Workspace.open(workspace).ledger()
    legs = brief_legs(ledger, key_of(account))
    if only.direction is None and (mirrored := _second_legs_to_self(legs)).any():
        legs = legs.filter(~mirrored)
    passed, hidden = only.split(ledger, legs)
    return Selection(ledger, passed, {cause: int(mask.sum()) for cause, mask in hidden.items() if mask.any()})


def transfers_by_id(workspace: WorkspaceLike, transfers: Mapping[int, str]) -> pd.DataFrame:
    """Described, oldest first. `transfers` maps each id to its sender or receiver."""
    ledger = Workspace.open(workspace).ledger()
    found = in_full(ledger, keys_of(set(transfers.values())), np.fromiter(transfers, np.int64))
    return found.sort_values(["timestamp", "block", "position"], ignore_index=True)


def in_full(ledger: Ledger, accounts: Keys, ids: Keys) -> pd.DataFrame:
    """The transfers with these ids, in that order, each described from the side of one of `accounts`."""
    legs = ledger.legs(accounts, ids=ids)
    rows = pc.index_in(pa.array(ids), legs["id"]).drop_null()
    return ledger.describe(legs.take(rows))


@lru_cache(maxsize=12)
def brief_legs(ledger: Ledger, *keys: int) -> pa.Table:
    """These accounts' legs without their text. Every part of an account's page starts from these."""
    return ledger.legs(np.array(keys, np.int64), BRIEF_COLUMNS).combine_chunks()


def largest_first(values: NDArray[np.float64], count: int) -> Keys:
    """The positions of the `count` largest values, without sorting the rest. Earlier ones win ties."""
    least = np.partition(values, -count)[-count] if 0 < count < len(values) else -np.inf
    rows = np.flatnonzero(values >= least)
    return rows[np.argsort(-values[rows], kind="stable")][:count]


def named_assets(ledger: Ledger, names: Iterable[str]) -> Keys:
    return ledger.assets.index[ledger.assets.name.isin(list(names))].to_numpy()


def instant(moment: datetime | date) -> np.datetime64:
    """A date is its first instant in UTC."""
    return pd.Timestamp(moment).as_unit("us").to_datetime64()


def _second_legs_to_self(legs: pa.Table) -> NDArray[np.bool_]:
    return (legs["account"].to_numpy() == legs["counterparty"].to_numpy()) & ~legs["outgoing"].to_numpy()


def hidden_in_words(hidden: Mapping[str, int]) -> str:
    """A sentence that counts the transfers left out, by cause."""
    parts = [
        f"{count:,} outside the filters"
        if cause == "filtered"
        else wording.counted(count, cause if cause in ("payment", "call") else f"{cause} transfer")
        for cause, count in hidden.items()
    ]
    return f"Hidden: {', '.join(parts)}." if parts else ""
