"""Hubs: accounts that nobody has named, and that deal with a crowd as exchanges do.

An account's own history shows a crowd outright. Of most exchanges, though, the data holds only a few dealings
with the accounts that were collected. Those are judged by a model that `scripts/fit_hubs.py` learns from the
directory's wallets, seen in the same way.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.arrays import rows_where, sum_by
from engine.parties.batches import transfer_counts
from engine.parties.histories import collected, was_asked_for
from engine.parties.origins import have_one_origin
from engine.parties.payments import DAY, LATEST_TRANSFERS, read_payments
from engine.store import Keys, Ledger, is_among

WEIGHTS_FILE = Path(__file__).with_name("hub_weights.json")
HUB_CHANCE = 0.5

# Giveaway scams and Ponzi schemes take from hundreds and pay a good many of them back.
CROWD_EACH_WAY = 250
CROWD_PAID = 1_000
CROWD_DAYS = 30

MIN_GLIMPSED_PARTIES = 3
MIN_COLLECTED_SHARE = 0.5
# Sums that agree are one wallet's whole story, not a sample of a larger one's.
BALANCED = (0.8, 1.05)
_NO_HUBS = pd.DataFrame({"chance": 0.0, "senders": 0, "receivers": 0, "days": 0}, np.empty(0, np.int64))


def find_hubs(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    """Those of these accounts that may be hubs, by key: chance, senders, receivers, days."""
    counts = transfer_counts(ledger, keys)
    keys, counts = keys[counts >= MIN_GLIMPSED_PARTIES], counts[counts >= MIN_GLIMPSED_PARTIES]
    is_own = collected(ledger, keys) | was_asked_for(ledger, keys)
    examined = ~is_own | (ledger.accounts["sent"].to_numpy()[ledger.rows(keys)] >= CROWD_EACH_WAY)
    if not examined.any():
        return _NO_HUBS
    paid = _latest_payments(ledger, keys[examined], counts[examined])
    # An account's own history makes it a hub only if it shows a crowd, as few do.
    sent = rows_where(paid[["account", "counterparty"]], paid.outgoing)
    receivers = sum_by(sum_by(sent, ["account", "counterparty"], []), ["account"], [])
    possible = np.append(keys[~is_own], receivers.account[receivers.rows >= CROWD_EACH_WAY])
    paid = rows_where(paid, is_among(paid.account.to_numpy(), possible))
    if paid.empty:
        return _NO_HUBS
    seen = profiles(paid)
    index = seen.index.to_numpy()

    # The latest part of a busy wallet's history, or a download that was cut short, may span only hours.
    is_part = (seen.payments >= LATEST_TRANSFERS // 2) | (
        was_asked_for(ledger, index) & ~collected(ledger, index)
    )
    is_crowd = (np.minimum(seen.senders, seen.receivers) >= CROWD_EACH_WAY) | (seen.receivers >= CROWD_PAID)
    is_crowd = (is_crowd & (seen.days >= CROWD_DAYS)) | (is_part & (seen.receivers >= CROWD_EACH_WAY))

    is_glimpsed = ~np.isin(index, keys[is_own]) & can_be_judged(seen)
    others = paid.loc[paid.account.isin(index[is_glimpsed]), ["account", "counterparty"]].drop_duplicates()
    theirs = others.counterparty.to_numpy()
    explained = pd.Series(
        collected(ledger, theirs) | was_asked_for(ledger, theirs), others.account.to_numpy()
    )
    is_glimpsed &= explained.groupby(level=0).mean().reindex(index) >= MIN_COLLECTED_SHARE

    chance = np.select([is_crowd, is_glimpsed], [1.0, hub_chance(seen)], 0.0)
    likely = paid[paid.account.isin(index[chance >= HUB_CHANCE])]
    if len(likely):
        chance[np.isin(index, have_one_origin(ledger, likely, by_value=index[is_crowd]))] = 0
    return seen[["senders", "receivers", "days"]].assign(chance=chance)[chance > 0]


def profiles(paid: pd.DataFrame) -> pd.DataFrame:
    """A row for each account of these payments. Means count each counterparty once, however often it paid."""
    amount = paid.amount.to_numpy()
    pairs = (
        paid.assign(log_size=np.log(paid["size"]), is_round=amount.round(2) == amount)
        .groupby(["account", "outgoing", "counterparty"])
        .agg(
            size=("size", "sum"),
            log_size=("log_size", "mean"),
            round=("is_round", "mean"),
            first=("time", "min"),
        )
        .reset_index()
    )
    each = paid.groupby("account")
    seen = pd.DataFrame(
        {
            "parties": pairs.groupby("account").counterparty.nunique(),
            "payments": each.size(),
            "days": (each.time.max() - each.time.min()) // DAY + 1,
            "weeks": (pairs["first"] // (7 * DAY)).groupby(pairs.account).nunique(),
        }
    )
    for outgoing, who, total in ((False, "senders", "received"), (True, "receivers", "sent")):
        side = pairs[pairs.outgoing == outgoing].groupby("account")
        seen[who] = side.size().reindex(seen.index, fill_value=0)
        seen[total] = side["size"].sum()
        seen[[f"{total}_log_size", f"{total}_round"]] = side[["log_size", "round"]].mean()
    return seen.fillna(0)


def can_be_judged(seen: pd.DataFrame) -> pd.Series:
    return (seen.parties >= MIN_GLIMPSED_PARTIES) & ~(seen.sent / seen.received).between(*BALANCED)


def traits(seen: pd.DataFrame) -> pd.DataFrame:
    """What the model reads of `profiles`."""
    counts = seen[["parties", "senders", "receivers", "days", "weeks"]].apply(np.log1p)
    sizes = seen[["received_log_size", "sent_log_size"]].clip(-4, 4)
    both_ways = (seen.senders + seen.receivers) / seen.parties - 1
    return counts.join([sizes, seen[["received_round", "sent_round"]]]).assign(both_ways=both_ways)


def hub_chance(seen: pd.DataFrame) -> NDArray[np.float64]:
    weights = _weights()
    odds = traits(seen).assign(intercept=1.0)[weights.index].to_numpy(np.float64) @ weights.to_numpy()
    return 1 / (1 + np.exp(-odds))


@cache
def _weights() -> pd.Series:
    return pd.Series(json.loads(WEIGHTS_FILE.read_text()))


def _latest_payments(ledger: Ledger, keys: Keys, counts: Keys) -> pd.DataFrame:
    paid = read_payments(ledger, keys, latest=LATEST_TRANSFERS)
    # A flood of dust must not push an account's payments out of sight.
    found = np.diff(np.searchsorted(paid.account.to_numpy(), keys), append=len(paid))
    flooded = keys[(counts > LATEST_TRANSFERS) & (found < LATEST_TRANSFERS // 2)]
    if not len(flooded):
        return paid
    whole = read_payments(ledger, flooded).groupby("account").tail(LATEST_TRANSFERS)
    return pd.concat([paid[~paid.account.isin(flooded)], whole], ignore_index=True)
