"""The transfers that count as evidence about an account, with what each one meant at the time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.graph.segments import Distinct, Flags, Floats, Rows, Segments, compiled, only, ratio
from engine.store import Kind, Ledger

ACTIVITY_COLUMNS = [
    "account",
    "counterparty",
    "outgoing",
    "asset",
    "timestamp",
    "amount",
    "value_usd",
    "kind",
]
MINUTE, HOUR, DAY = 60, 3600, 86_400
MIN_PRICED_SHARE = 0.9
_PRICED_ACCOUNTS = 2000  # the first by key, which is a fair sample
# Token contracts can mint any amount, and float32 ends at 3e38.
MAX_VALUE = 1e15


@dataclass(frozen=True)
class Unit:
    """What values are measured in: USD where the main asset is priced, else the main asset itself."""

    name: str
    asset: int  # the main asset's key
    usd_price: float | None  # stands in for the few transfers of the main asset that have no price
    typical: float

    @classmethod
    def of(cls, ledger: Ledger) -> "Unit":
        main = ledger.assets[ledger.assets.is_main]
        if main.empty:
            return cls("USD", 0, 1.0, 1.0)
        key, typical = int(main.index[0]), float(main.typical_amount.iloc[0])
        keys = ledger.keys
        if ledger.cutoff is not None:
            keys = keys[pc.less(ledger.accounts["first_seen"], ledger.cutoff).to_numpy()]
        sample = ledger.legs(keys[:_PRICED_ACCOUNTS], ["asset", "amount", "value_usd"]).to_pandas()
        sample = sample[(sample.asset == key) & (sample.amount > 0)]
        prices = sample.value_usd / sample.amount
        if (prices > 0).mean() >= MIN_PRICED_SHARE:
            return cls("USD", key, float(prices.median()), typical * float(prices.median()))
        return cls(str(main.name.iloc[0]), key, None, typical)


def is_evidence(legs: pa.Table) -> Flags:
    """Anyone can send an account dust, spam or an empty call, and a token can forge its senders."""
    kind = legs["kind"].to_numpy()
    return (kind == Kind.PAYMENT) | (legs["outgoing"].to_numpy() & (kind != Kind.SPAM))


class Activity:
    """The evidence legs of the accounts `keys`, in time order. Arrays have one entry a leg."""

    def __init__(self, ledger: Ledger, keys: Rows, legs: pa.Table, unit: Unit) -> None:
        self.ledger, self.unit = ledger, unit
        self.legs = legs = legs.filter(is_evidence(legs))
        self.accounts = Segments(np.append(np.searchsorted(legs["account"].to_numpy(), keys), len(legs)))
        self.party_keys, self.party = np.unique(legs["counterparty"].to_numpy(), return_inverse=True)
        self.outgoing: Flags = legs["outgoing"].to_numpy()
        self.kind = legs["kind"].to_numpy()
        self.time: Floats = legs["timestamp"].to_numpy().view(np.int64) / 1e6
        self.amount: Floats = legs["amount"].to_numpy()
        asset_keys = legs["asset"].to_numpy()
        self.asset = ledger.asset_rows(asset_keys)
        self.is_token: Flags = asset_keys != unit.asset
        self.is_nft: Flags = ledger.assets.is_nft.to_numpy()[self.asset]
        self.holders: Floats = (ledger.assets.senders + ledger.assets.receivers).to_numpy()[self.asset]
        value = only(self.amount, ~self.is_token)
        if unit.usd_price is not None:
            usd = legs["value_usd"].to_numpy()
            value = np.where(np.isnan(usd), value * unit.usd_price, usd)
        self.value: Floats = only(np.minimum(value, MAX_VALUE), self.amount > 0)
        """In `unit`. NaN where the asset has no price or nothing moved."""
        usual = ledger.assets.typical_amount.to_numpy()[self.asset]
        relative = np.where(np.isnan(self.value), self.amount / usual, self.value / unit.typical)
        self.weight: Floats = np.clip(only(relative, self.amount > 0), 1e-6, 1e6)
        """The amount over what is typical, which compares across assets. `size` is its log."""
        self.size: Floats = np.log(self.weight)

    @cached_property
    def other(self) -> Rows:
        """The counterparty's row among all accounts. `party` numbers it among those met here."""
        return self.ledger.rows(self.party_keys)[self.party]

    @cached_property
    def age(self) -> Floats:
        return self.time - self.accounts.repeat(self.accounts.first(self.time))

    @cached_property
    def opens_day(self) -> Flags:
        """Whether a leg is the first of a day, counted from the account's first leg."""
        return self.accounts.steps(np.floor(self.age / DAY)) != 0

    @cached_property
    def gap(self) -> Floats:
        return self.accounts.steps(self.time)

    @cached_property
    def links(self) -> Distinct:
        """Legs grouped by counterparty and direction."""
        return self.accounts.distinct(self.link_codes)

    @cached_property
    def link_codes(self) -> Rows:
        return self.party * 2 + self.outgoing

    @cached_property
    def amount_codes(self) -> Rows:
        return pd.factorize(self.amount)[0]

    @cached_property
    def digits(self) -> Floats:
        """Significant digits of the amount, up to 9. People type short amounts; a sweep leaves a long one."""
        return _significant_digits(np.array(self.amount))

    @cached_property
    def _flow(self) -> Floats:
        return _follow_balance(self.accounts.bounds, self.time, self.value, np.array(self.outgoing))

    @property
    def balance(self) -> Floats:
        """After the leg. Money sent that was never seen arriving leaves it at zero."""
        return self._flow[0]

    @cached_property
    def drained(self) -> Floats:
        """The share of the balance that an outgoing leg took; above 1 if the history misses income."""
        return only(np.minimum(ratio(self.value, self._flow[1] + self.value * 1e-3), 2), self.outgoing)

    @property
    def held(self) -> Floats:
        """Seconds from the last receipt to an outgoing leg."""
        return self._flow[2]

    @property
    def forwarded(self) -> Floats:
        """[2, legs]: what of a payment had arrived in the last ten minutes, and in the last day."""
        return self._flow[3:]

    def recent(self, seconds: float) -> Floats:
        """How many of the account's legs fall in the `seconds` that end with each leg."""
        return _count_recent(self.accounts.bounds, self.time, float(seconds))


@compiled
def _significant_digits(amounts: Floats) -> Floats:
    digits = np.empty(len(amounts))
    for row in range(len(amounts)):
        digits[row] = np.nan
        if 1e-30 < amounts[row] < 1e100:
            scale = 10.0 ** (8 - np.floor(np.log10(amounts[row])))
            figures, count = int(amounts[row] * scale + 0.5), 9
            while count > 1 and figures % 10 == 0:
                figures, count = figures // 10, count - 1
            digits[row] = count
    return digits


@compiled
def _count_recent(bounds: Rows, time: Floats, seconds: float) -> Floats:
    counts = np.empty(len(time))
    for account in range(len(bounds) - 1):
        oldest = bounds[account]
        for row in range(bounds[account], bounds[account + 1]):
            while time[oldest] < time[row] - seconds:
                oldest += 1
            counts[row] = row - oldest + 1
    return counts


@compiled
def _follow_balance(bounds: Rows, time: Floats, value: Floats, outgoing: Flags) -> Floats:
    """Spend each account's receipts newest first, so that an old balance cannot hide a quick pass-through."""
    flow = np.empty((5, len(time)))
    arrived, left = np.empty(len(time)), np.empty(len(time))
    for account in range(len(bounds) - 1):
        balance, last_receipt, receipts = 0.0, np.nan, 0
        for row in range(bounds[account], bounds[account + 1]):
            flow[1, row], flow[2, row], flow[3, row], flow[4, row] = balance, np.nan, 0.0, 0.0
            if not outgoing[row]:
                last_receipt = time[row]
                if value[row] > 0:
                    balance += value[row]
                    arrived[receipts], left[receipts] = time[row], value[row]
                    receipts += 1
            else:
                flow[2, row] = time[row] - last_receipt
                owed = value[row] if value[row] > 0 else 0.0
                balance = max(balance - owed, 0.0)
                while owed > 0 and receipts:
                    spent = min(owed, left[receipts - 1])
                    waited = time[row] - arrived[receipts - 1]
                    flow[3, row] += spent if waited <= 10 * MINUTE else 0.0
                    flow[4, row] += spent if waited <= DAY else 0.0
                    owed -= spent
                    left[receipts - 1] -= spent
                    receipts -= left[receipts - 1] <= 0
            flow[0, row] = balance
    return flow
