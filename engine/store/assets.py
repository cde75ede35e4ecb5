"""What is normal for each asset, and so which transfers are payments, calls, dust or spam."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.store.keys import Keys
from engine.store.tokens import KNOWN_TOKENS

USAGE_COLUMNS = ["account", "asset", "outgoing", "amount"]
DUST_SHARE_OF_TYPICAL = 1 / 250
NEVER_DUST_USD = 5.0
SPAM_MIN_RECEIVERS = 10
SPAM_MAX_PASSED_ON = 0.05


class Kind(IntEnum):
    PAYMENT = 0
    CALL = 1  # moves none of the chain's own coin
    DUST = 2
    SPAM = 3


def asset_usage(legs: pa.Table) -> pd.DataFrame:
    """One partition's counts for each asset. They add up over partitions."""
    moving = pc.greater(legs["amount"], 0)
    sent = pc.and_(moving, legs["outgoing"])
    holders = (
        legs.select(["account", "asset", "outgoing"])
        .append_column("sent", sent)
        .append_column("received", pc.and_not(moving, legs["outgoing"]))
        .append_column("log_amount", pc.ln(pc.if_else(sent, legs["amount"], None)))
        .group_by(["account", "asset"], use_threads=False)
        .aggregate([("outgoing", "sum"), ("sent", "any"), ("received", "any"), ("log_amount", "mean")])
        .to_pandas()
    )
    counts = {
        "transfers": holders.outgoing_sum.astype(np.int64),
        "senders": holders.sent_any,
        "receivers": holders.received_any,
        "passed_on": holders.sent_any & holders.received_any,
        # Each sender has one vote, so that a flood of dust cannot make dust typical.
        "log_amounts": holders.log_amount_mean,
    }
    return pd.DataFrame(counts).groupby(holders.asset).sum()


def profile_assets(assets: pd.DataFrame, usages: Iterable[pd.DataFrame], valued: Keys) -> pd.DataFrame:
    """Fill in the statistics of `assets`, indexed by key. `valued` ones are known to be worth something."""
    usage = pd.concat(usages).groupby(level=0).sum().reindex(assets.index, fill_value=0)
    fungible_senders = usage.senders[~assets.is_nft]
    is_main = assets.index.isin(fungible_senders.nlargest(1).index)
    pushed_and_ignored = (
        (usage.receivers >= SPAM_MIN_RECEIVERS)
        & (usage.senders <= usage.receivers)
        & (usage.passed_on <= SPAM_MAX_PASSED_ON * usage.receivers)
    )
    is_real = assets.index.isin(valued) | assets.has_own_values.eq(True) | assets.contract.isin(KNOWN_TOKENS)
    return assets.assign(
        name=_unique_names(assets),
        transfers=usage.transfers,
        senders=usage.senders,
        receivers=usage.receivers,
        # Rounded, so that the number of partitions leaves no trace in it.
        typical_amount=np.exp((usage.log_amounts / usage.senders.clip(lower=1)).round(6)),
        is_main=is_main,
        is_spam=pushed_and_ignored & ~is_main & ~is_real,
    )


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
    is_coin = (assets.is_main | assets.contract.isna()).to_numpy()
    dust_below = (assets.typical_amount * DUST_SHARE_OF_TYPICAL).mask(assets.is_nft, 0).to_numpy()
    worth_something = value_usd >= NEVER_DUST_USD
    # Anyone can forge an empty token transfer from any account, which is how addresses are poisoned.
    when_empty = np.where(is_coin, Kind.CALL, Kind.SPAM).astype(np.int8)
    kinds = np.where(amount == 0, when_empty[rows], np.int8(Kind.PAYMENT))
    kinds[(amount > 0) & (amount < dust_below[rows]) & ~worth_something] = Kind.DUST
    kinds[assets.is_spam.to_numpy()[rows] & ~worth_something] = Kind.SPAM
    return kinds
