"""What is normal for each asset, and so which transfers are payments, calls, dust or spam."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine.chains.networks import CHAINS
from engine.chains.tokens import UNVERIFIED
from engine.chains.tokens.worth import Worth, imitated_symbol, is_known_on, worth_of
from engine.store.keys import Keys, is_among, numbered_keys
from engine.store.spellings import respelt, spelling_of

USAGE_COLUMNS = ["account", "asset", "outgoing", "amount"]
HOLDINGS = pa.schema(
    dict.fromkeys(("account", "asset", "transfers", "payments", "receipts"), pa.int64())
    | {"log_paid": pa.float64()}
)
"""What each account did with each asset. Payments and receipts move more than nothing."""

DUST_SHARE_OF_TYPICAL = 1 / 250
NEVER_DUST_USD = 5.0
SPAM_MIN_RECEIVERS = 10
SPAM_MAX_PASSED_ON = 0.05
_COIN_CONTRACTS = [chain.coin_contract for chain in CHAINS.values() if chain.coin_contract]


class Kind(IntEnum):
    PAYMENT = 0
    CALL = 1  # moves none of the chain's own coin
    DUST = 2
    SPAM = 3


def holdings_of(legs: pa.Table) -> pa.Table:
    """`HOLDINGS` of legs that have the `USAGE_COLUMNS`."""
    accounts, assets, is_outgoing, amounts = (legs[name].to_numpy() for name in USAGE_COLUMNS)
    holders, firsts = _holders(accounts, assets)
    # Each leg is counted once, under its holder, its direction and whether it moves anything.
    ways = is_outgoing * np.uint8(2) + (amounts > 0)
    _, receipts, calls, payments = np.bincount(holders * 4 + ways, minlength=len(firsts) * 4).reshape(-1, 4).T
    paid = np.flatnonzero(ways == 3)
    log_paid = np.bincount(holders[paid], np.log(amounts[paid]), len(firsts))
    columns = [accounts[firsts], assets[firsts], calls + payments, payments, receipts, log_paid]
    return pa.table(columns, HOLDINGS.names).cast(HOLDINGS)


def add_holdings(stored: pa.Table, added: pa.Table) -> pa.Table:
    """`stored` has one row for each account and asset, and so has the result."""
    if len(added) == 0:
        return stored
    is_touched = is_among(stored["account"].to_numpy(), added["account"].to_numpy())
    return pa.concat_tables(
        [stored.filter(~is_touched), _totals(pa.concat_tables([stored.filter(is_touched), added]))]
    )


def _totals(rows: pa.Table) -> pa.Table:
    accounts, assets, *counts = (column.to_numpy() for column in rows.columns)
    holders, firsts = _holders(accounts, assets)
    sums = [np.bincount(holders, values) for values in counts]
    return pa.table([accounts[firsts], assets[firsts], *sums], HOLDINGS.names).cast(HOLDINGS)


def _holders(accounts: Keys, assets: Keys) -> tuple[Keys, Keys]:
    return numbered_keys(accounts * 3 + assets)  # Keys are well spread, so a sum of them is too.


def asset_usage(holdings: pa.Table, aliases: pa.Table | None = None) -> pd.DataFrame:
    """One partition's counts for each asset. They add up over partitions."""
    if aliases:
        is_alias = is_among(holdings["asset"].to_numpy(), aliases["key"].to_numpy())
        holdings = add_holdings(holdings.filter(~is_alias), respelt(holdings.filter(is_alias), aliases))
    _, assets, transfers, payments, receipts, log_paid = (column.to_numpy() for column in holdings.columns)
    rows, keys = pd.factorize(assets)
    counts = {
        "transfers": transfers,
        "senders": payments > 0,
        "receivers": receipts > 0,
        "passed_on": (payments > 0) & (receipts > 0),
    }
    totals = {name: np.bincount(rows, values).astype(np.int64) for name, values in counts.items()}
    # Each sender has one vote, so that a flood of dust cannot make dust typical.
    return pd.DataFrame(totals, keys).assign(log_amounts=np.bincount(rows, log_paid / payments.clip(min=1)))


def profile_assets(assets: pd.DataFrame, usages: Iterable[pd.DataFrame], valued: Keys) -> pd.DataFrame:
    """Fill in the statistics of `assets`, indexed by key. `valued` ones are known to be worth something."""
    usage = pd.concat(usages).groupby(level=0).sum().reindex(assets.index, fill_value=0)
    assets = with_worth(assets)
    is_real = assets.index.isin(valued) | assets.has_own_values.eq(True) | assets.is_money
    is_ignored = usage.passed_on <= SPAM_MAX_PASSED_ON * usage.receivers
    # A poisoner forges transfers both to and from the victim, who then seems to have passed the token on.
    is_imitation = ~is_real & (is_ignored | (usage.passed_on == 1)) & _borrows_a_name(assets)
    fungible_senders = usage.senders[~assets.is_nft & ~is_imitation]
    is_main = assets.index.isin(fungible_senders.nlargest(1).index)
    is_pushed = (usage.receivers >= SPAM_MIN_RECEIVERS) & (usage.senders <= usage.receivers)
    return assets.assign(
        name=_unique_names(assets),
        transfers=usage.transfers,
        senders=usage.senders,
        receivers=usage.receivers,
        # Rounded, so that the number of partitions leaves no trace in it.
        typical_amount=np.exp((usage.log_amounts / usage.senders.clip(lower=1)).round(6)),
        is_main=is_main,
        is_spam=is_imitation | (is_pushed & is_ignored & ~is_main & ~is_real),
    )


def with_worth(assets: pd.DataFrame) -> pd.DataFrame:
    """With a column for each field of `Worth`. They are not stored, so that they follow the token lists."""
    worth = pd.DataFrame([worth_of(*each) for each in spelling_of(assets)], assets.index, Worth._fields)
    worth = worth.astype({"is_money": bool, "is_dollar": bool, "coin": object, "dearest_usd": float})
    return assets.assign(**{name: worth[name] for name in Worth._fields})


def _borrows_a_name(assets: pd.DataFrame) -> NDArray[np.bool_]:
    """Named like a coin or stablecoin that its chain is known to have, or with no chain, that is here."""
    here = {symbol.upper() for symbol in assets.symbol[assets.is_money].dropna()}

    def borrows(chain: str | None, contract: str | None, symbol: str | None) -> bool:
        name = imitated_symbol(symbol or "")
        return name is not None and (
            contract == UNVERIFIED or (is_known_on(chain, name) if chain else name in here)
        )

    return np.array([borrows(*each) for each in spelling_of(assets)], bool) & ~assets.is_nft.to_numpy(bool)


def _unique_names(assets: pd.DataFrame) -> pd.Series:
    contract, chain = assets.contract.fillna(""), assets.chain.fillna("")
    names = assets.symbol.fillna(assets.contract).fillna("units")
    for detail in (contract, chain):
        names = names.mask(names.duplicated(keep=False) & (detail != ""), names + " (" + detail + ")")
    return names


def classify(
    assets: pd.DataFrame, rows: Keys, amount: NDArray[np.float64], value_usd: NDArray[np.float64]
) -> NDArray[np.int8]:
    """The `Kind` of each transfer, given its asset's row in `assets`."""
    is_coin = (
        (assets.contract.isna() & ~assets.is_dollar) | assets.contract.isin(_COIN_CONTRACTS)
    ).to_numpy()
    dust_below = (assets.typical_amount * DUST_SHARE_OF_TYPICAL).mask(assets.is_nft, 0).to_numpy()
    is_spam = assets.is_spam.to_numpy()
    kinds = np.full(len(rows), Kind.PAYMENT, np.int8)
    # Nearly all are plainly payments, so the rules look only at the others.
    doubtful = np.flatnonzero(amount <= np.where(is_spam, np.inf, dust_below)[rows])
    rows, amount, usd = rows[doubtful], amount[doubtful], value_usd[doubtful]
    # Unpriced money is worthless only if it would be so at its record price.
    worthless = np.where(np.isnan(usd), amount * assets.dearest_usd.to_numpy()[rows], usd) < NEVER_DUST_USD
    kinds[doubtful] = np.select(
        [
            is_spam[rows] & worthless,
            (amount == 0) & is_coin[rows],
            # Anyone can forge an empty token transfer from any account, which is how addresses are poisoned.
            amount == 0,
            (amount > 0) & (amount < dust_below[rows]) & worthless,
        ],
        [Kind.SPAM, Kind.CALL, Kind.SPAM, Kind.DUST],
        Kind.PAYMENT,
    )
    return kinds
