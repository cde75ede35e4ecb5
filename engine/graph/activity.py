"""The transfers that count as evidence about an account, with what each one meant at the time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.graph.kernels import Flags, Floats, Rows, kernel, rows_of
from engine.graph.segments import Segments, only, places_in
from engine.graph.stages import cached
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
_LEAST_POWER, _GREATEST_POWER = -30, 100  # of ten, in an amount whose digits are counted
_TO_NINE_DIGITS = np.array([10.0 ** (8 - power) for power in range(_LEAST_POWER, _GREATEST_POWER + 1)])
_TRAILING_ZEROS = np.sum([np.arange(10**5) % 10**zeros == 0 for zeros in range(1, 6)], axis=0, dtype=np.int8)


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


def leg_counts(ledger: Ledger, rows: Rows | slice = slice(None)) -> Rows:
    """How many legs these accounts have, evidence or not."""
    return ledger.accounts["sent"].to_numpy()[rows] + ledger.accounts["received"].to_numpy()[rows]


def is_evidence(legs: pa.Table) -> Flags:
    """Anyone can send an account dust, spam or an empty call, and a token can forge its senders."""
    kind = legs["kind"].to_numpy()
    return (kind == Kind.PAYMENT) | (legs["outgoing"].to_numpy() & (kind != Kind.SPAM))


class Activity:
    """The evidence legs of the accounts `keys`, in time order. Arrays have one entry a leg."""

    def __init__(self, ledger: Ledger, keys: Rows, legs: pa.Table, unit: Unit) -> None:
        self.ledger, self.keys, assets = ledger, keys, ledger.assets
        rows = np.flatnonzero(is_evidence(legs))
        column = {name: legs[name].to_numpy().take(rows) for name in ACTIVITY_COLUMNS}
        self.accounts = Segments(np.append(np.searchsorted(column["account"], keys), len(rows)))
        self.party: Rows = column["counterparty"]
        self.is_self: Flags = self.party == column["account"]
        self.outgoing: Flags = column["outgoing"]
        self.kind = column["kind"]
        self.time: Floats = column["timestamp"].view(np.int64) / 1e6
        self.age: Floats = self.time - self.accounts.repeat(self.accounts.first(self.time))
        self.gap: Floats = self.accounts.steps(self.time)
        self.opens_day: Flags = self.accounts.steps(np.floor(self.age / DAY)) != 0
        """Whether a leg is the first of a day, counted from the account's first leg."""
        self.links = self.accounts.distinct(self.party * 2 + self.outgoing)
        """Legs grouped by counterparty and direction."""

        self.asset: Rows = places_in(assets.index.to_numpy(), column["asset"])
        """Its row in the ledger's assets."""
        self.is_token: Flags = column["asset"] != unit.asset
        self.is_nft: Flags = assets.is_nft.to_numpy().take(self.asset)
        self.amount: Floats = column["amount"]
        self.digits: Floats = _significant_digits(self.amount)
        moved = only(self.amount, self.amount > 0)
        value = only(moved, ~self.is_token)
        if unit.usd_price is not None:
            value = _or_else(only(column["value_usd"], self.amount > 0), value * unit.usd_price)
        self.value: Floats = np.minimum(value, MAX_VALUE)
        """In `unit`. NaN where the asset has no price or nothing moved."""
        usual = assets.typical_amount.to_numpy().take(self.asset)
        self.weight: Floats = _or_else(self.value / unit.typical, moved / usual).clip(1e-6, 1e6)
        """The amount over what is typical, which compares across assets. `size` is its log."""
        self.size: Floats = np.log(self.weight)

        flow, receipts = np.empty((4, len(rows))), np.empty((len(rows), 2))
        _follow_balance(self.accounts.bounds, self.time, self.value, self.outgoing, receipts, flow)
        self.balance: Floats = flow[0]
        """After the leg. Money sent that was never seen arriving leaves it at zero."""
        self.drained: Floats = flow[1]
        """The share of the balance that an outgoing leg took; above 1 if the history misses income."""
        self.forwarded: Floats = flow[2:]
        """[2, legs]: what of a payment had arrived in the last ten minutes, and in the last day."""

    @cached
    def link_is_outgoing(self) -> Flags:
        return self.outgoing.take(self.links.firsts)

    @cached
    def link_values(self) -> Floats:
        return self.links.total(self.value)

    @cached
    def others(self) -> Rows:
        """Each link's counterparty, as its row among all accounts."""
        return places_in(self.ledger.keys, self.party.take(self.links.firsts))


def _or_else(values: Floats, others: Floats) -> Floats:
    return np.fmax(values, only(others, np.isnan(values)))


def _significant_digits(amounts: Floats) -> Floats:
    """Up to 9. People type short amounts; a sweep leaves a long one."""
    clipped = amounts.clip(10.0**_LEAST_POWER, 10.0**_GREATEST_POWER)
    scale = _TO_NINE_DIGITS.take(np.floor(np.log10(clipped)).astype(int) - _LEAST_POWER, mode="clip")
    figures = (clipped * scale + 0.5).astype(np.int32)
    high = figures // 10**5
    zeros = _TRAILING_ZEROS.take(figures - high * 10**5)
    zeros += (zeros == 5) * _TRAILING_ZEROS.take(high)
    return only(np.maximum(9 - zeros, 1), clipped == amounts)


@kernel
def _follow_balance(
    bounds: Rows, times: Floats, values: Floats, outgoing: Flags, receipts: Floats, flow: Floats
) -> None:
    """Spend each account's receipts newest first, so that an old balance cannot hide a quick pass-through."""
    for account in range(len(bounds) - 1):
        balance, unspent = 0.0, 0
        for row in rows_of(bounds, account):
            time, value, drained, in_minutes, in_day = times[row], values[row], np.nan, 0.0, 0.0
            owed = value if value > 0 else 0.0
            if outgoing[row]:
                drained = value / (balance + value * 1e-3)
                drained, balance = 2.0 if drained > 2 else drained, balance - owed if balance > owed else 0.0
                while (owed > 0) & (unspent > 0):
                    newest = np.uint64(unspent - 1)
                    waited, left = time - receipts[newest, 0], receipts[newest, 1]
                    spent = owed if owed < left else left
                    in_minutes += spent * (waited <= 10 * MINUTE)
                    in_day += spent * (waited <= DAY)
                    receipts[newest, 1], owed, unspent = left - spent, owed - spent, unspent - (spent == left)
            else:
                receipts[unspent, 0], receipts[unspent, 1] = time, owed
                balance, unspent = balance + owed, unspent + (owed > 0)
            flow[0, row], flow[1, row], flow[2, row], flow[3, row] = balance, drained, in_minutes, in_day
