"""Simulated transfers as plain numbers: accounts, assets and memos are indexes, and money is whole units."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Rows = NDArray[np.void]

START = np.datetime64("2023-01-02T00:00:00", "s")
MINUTE, HOUR, DAY = 60, 3600, 86_400
DAYS = 364
END = DAYS * DAY
UNITS = 10_000  # in one token

ROW = np.dtype(
    [
        ("tx", np.uint64),
        ("units", np.int64),  # for an NFT, the WAX that it was sold for, or 0
        ("time", np.int32),  # seconds after START
        ("sender", np.int32),
        ("receiver", np.int32),
        ("nft", np.int32),
        ("memo", np.int32),  # a `Memo`, or `deposit_memo` of an account
        ("asset", np.int32),
    ]
)
OFFER = np.dtype([*ROW.descr, ("closed", np.int32), ("accepted", np.bool_)])
"""A buy offer: the payment that it proposes, for `nft`."""


class Asset(NamedTuple):
    symbol: str
    contract: str
    usd: float  # on the first day; NaN where there is no market


WAX, TLM, USDT, JUNK, FIRST_COLLECTION = range(5)
ASSETS = [
    Asset("WAX", "eosio.token", 0.06),
    Asset("TLM", "alien.worlds", 0.006),
    Asset("USDT", "usdt.alcor", 1.0),
    Asset("BONUS", "freebonus.io", np.nan),
    *(Asset(name, "atomicassets", np.nan) for name in ("mossmonsters", "pixelharbour", "starcaravans")),
]
COLLECTIONS = len(ASSETS) - FIRST_COLLECTION


class Memo(IntEnum):
    NONE = 0
    WELCOME = 1
    WITHDRAWAL = 2
    REWARD = 3
    SWAP = 4
    SALE = 5
    OFFER = 6
    MINT = 7
    SPAM = 8
    # People choose among the rest, whether they are honest or not.
    THANKS = 9
    GIVEAWAY = 10
    WHITELIST = 11
    PRESALE = 12
    STAKE = 13


MEMO_TEXTS = [
    None,
    "Welcome to WAX",
    "withdrawal",
    "Mining reward",
    "swap",
    "Sale",
    "Accepted buy offer",
    "mint",
    "You won! Claim at wax-bonus.example",
    "thanks",
    "giveaway entry",
    "whitelist",
    "presale",
    "stake",
]


def deposit_memo(customer: Ints) -> Ints:
    """The number that tells an exchange whose deposit this is."""
    return len(MEMO_TEXTS) + customer


def make_rows(
    rng: np.random.Generator, time: Ints, dtype: np.dtype[Any] = ROW, /, **fields: ArrayLike
) -> Rows:
    """One row for each time. Unless told otherwise, it moves WAX in a transaction of its own."""
    rows = np.zeros(len(time), dtype)
    rows["time"] = time
    rows["tx"] = rng.integers(2**64, size=len(time), dtype=np.uint64)
    for name, values in fields.items():
        rows[name] = values
    return rows


def in_return(rows: Rows, **fields: ArrayLike) -> Rows:
    """The other leg of each row's transaction."""
    back = rows.copy()
    back["sender"], back["receiver"] = rows["receiver"], rows["sender"]
    for name, values in fields.items():
        back[name] = values
    return back


def collection_of(nft: Ints) -> Ints:
    return FIRST_COLLECTION + nft % COLLECTIONS


def sales(payments: Rows, nft: Ints) -> Rows:
    """Each payment, and the NFT that it buys."""
    return join([payments, in_return(payments, asset=collection_of(nft), nft=nft)])


def join(parts: list[Rows]) -> Rows:
    # Copying whole records as bytes is several times faster than NumPy's field by field.
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def by_time(rows: Rows) -> Rows:
    """Rows of one second stay in the order given."""
    order = np.sort(rows["time"].astype(np.int64) << 32 | np.arange(len(rows))) & 0xFFFFFFFF
    return rows.take(order)


def spread(rng: np.random.Generator, median: ArrayLike, sigma: float, size: int) -> NDArray[np.float64]:
    """Log-normal values."""
    return np.asarray(median) * np.exp(sigma * rng.standard_normal(size))


def exact(tokens: ArrayLike) -> Ints:
    """Units, to the last decimal, as a program would send them."""
    return np.maximum(np.asarray(tokens) * UNITS, 1).astype(np.int64)


def typed(tokens: ArrayLike) -> Ints:
    """Units rounded up to two significant figures, as a person would type them."""
    units = exact(tokens)
    step = 10 ** np.maximum(np.log10(units).astype(np.int64) - 1, 0)
    return -(-units // step) * step


def daily_prices(rng: np.random.Generator) -> NDArray[np.float64]:
    """`[assets, DAYS]` USD prices."""
    prices = np.array([[asset.usd] * DAYS for asset in ASSETS])
    market = np.exp(np.cumsum(0.02 * rng.standard_normal(DAYS)))
    prices[[WAX, TLM]] *= market
    return prices
