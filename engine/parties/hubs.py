"""Hubs: accounts that nobody has named, and that deal with a crowd as exchanges do.

An account's own history shows a crowd outright. Of most exchanges, though, the data holds only a few dealings
with the accounts that were collected. Those are judged by a model that `scripts/fit_hubs.py` learns from the
directory's wallets, seen in the same way.
"""

import json
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.arrays import Mask, ascending, rows_where, sum_by, with_columns
from engine.parties.batches import batches_of, in_batches, side_by_side, transfer_counts
from engine.parties.histories import collected, was_asked_for
from engine.parties.origins import Funds, funds_of, have_one_origin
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
_NO_HUBS = pd.DataFrame({"senders": 0, "receivers": 0, "days": 0, "chance": 0.0}, np.empty(0, np.int64))


def find_hubs(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    """Those of these accounts that may be hubs, by key: chance, senders, receivers, days."""
    keys = keys[transfer_counts(ledger, keys) >= MIN_GLIMPSED_PARTIES]
    is_own = _is_own(ledger, keys)
    keys = ascending(keys[~is_own], _may_pay_a_crowd(ledger, keys[is_own]))
    if not len(keys):
        return _NO_HUBS
    hubs, funds = zip(
        *side_by_side(partial(_by_shape, ledger), batches_of(ledger, keys, LATEST_TRANSFERS)), strict=True
    )
    return pd.concat(hubs).drop(have_one_origin(ledger, funds))


def _is_own(ledger: Ledger, keys: Keys) -> Mask:
    return collected(ledger, keys) | was_asked_for(ledger, keys)


def _may_pay_a_crowd(ledger: Ledger, keys: Keys) -> Keys:
    """An account's own history makes it a hub only if it does, and few columns rule out most."""

    def receivers(batch: Keys) -> pd.DataFrame:
        legs = ledger.legs(batch, ["account", "counterparty", "outgoing"], in_order=False)
        pairs = sum_by(legs.filter(legs["outgoing"]).to_pandas(), ["account", "counterparty"], [])
        return sum_by(pairs, ["account"], [])

    keys = keys[ledger.accounts["sent"].to_numpy()[ledger.rows(keys)] >= CROWD_EACH_WAY]
    is_long = transfer_counts(ledger, keys) > LATEST_TRANSFERS
    if is_long.all():
        return keys
    counts = in_batches(ledger, keys[~is_long], receivers)
    return np.append(keys[is_long], counts.account[counts.rows >= CROWD_EACH_WAY])


def _by_shape(ledger: Ledger, keys: Keys) -> tuple[pd.DataFrame, Funds]:
    """`find_hubs` wherever their money came from, and the funds of the likely ones."""
    paid = _latest_payments(ledger, keys)
    seen = profiles(paid)
    index = seen.index.to_numpy()

    # The latest part of a busy wallet's history, or a download that was cut short, may span only hours.
    is_part = (seen.payments >= LATEST_TRANSFERS // 2) | (
        was_asked_for(ledger, index) & ~collected(ledger, index)
    )
    is_crowd = (np.minimum(seen.senders, seen.receivers) >= CROWD_EACH_WAY) | (seen.receivers >= CROWD_PAID)
    is_crowd = (is_crowd & (seen.days >= CROWD_DAYS)) | (is_part & (seen.receivers >= CROWD_EACH_WAY))

    chance = np.where(is_crowd, 1.0, 0.0)
    is_glimpsed = can_be_judged(seen).to_numpy() & (chance == 0) & ~_is_own(ledger, index)
    if is_glimpsed.any():
        others = rows_where(paid, is_among(paid.account.to_numpy(), index[is_glimpsed]))
        others = sum_by(others, ["account", "counterparty"], [])
        explained = pd.Series(_is_own(ledger, others.counterparty.to_numpy())).groupby(others.account).mean()
        chance[is_glimpsed] = hub_chance(seen[is_glimpsed]) * (explained >= MIN_COLLECTED_SHARE)

    likely = rows_where(paid, is_among(paid.account.to_numpy(), index[chance >= HUB_CHANCE]))
    found = seen[["senders", "receivers", "days"]].assign(chance=chance)[chance > 0]
    return found, funds_of(ledger, likely, by_value=index[is_crowd])


def profiles(paid: pd.DataFrame) -> pd.DataFrame:
    """A row for each account of these payments. Means count each counterparty once, however often it paid."""
    amount = paid.amount.to_numpy()
    paid = with_columns(paid, log_size=np.log(paid["size"]), round=amount.round(2) == amount)
    pairs = sum_by(
        paid, ["account", "outgoing", "counterparty"], ["size", "log_size", "round"], ("time", "time")
    )
    index, own = np.unique(pairs.account, return_inverse=True)
    pairs = with_columns(pairs, own=own, week=pairs["first"] // (7 * DAY), payments=pairs.rows)

    def distinct(column: str) -> Keys:
        return np.bincount(sum_by(pairs, ["own", column], []).own, minlength=len(index))

    spans = sum_by(pairs, ["own"], ["payments"], ("first", "last")).sort_values("own")
    seen = {
        "parties": distinct("counterparty"),
        "payments": spans.payments.to_numpy(np.int64),
        "days": (spans["last"] - spans["first"]).to_numpy() // DAY + 1,
        "weeks": distinct("week"),
    }
    for outgoing, who, verb in ((False, "senders", "received"), (True, "receivers", "sent")):
        side = rows_where(pairs, pairs.outgoing == outgoing)
        seen[who] = np.bincount(side.own, minlength=len(index))
        seen[verb] = np.bincount(side.own, side["size"], len(index))
        for name in ("log_size", "round"):
            seen[f"{verb}_{name}"] = np.bincount(side.own, side[name] / side.rows, len(index)) / seen[
                who
            ].clip(1)
    return pd.DataFrame(seen, index)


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


def _latest_payments(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    paid = read_payments(ledger, keys, latest=LATEST_TRANSFERS)
    # A flood of dust must not push an account's payments out of sight.
    found = np.diff(np.searchsorted(paid.account.to_numpy(), keys), append=len(paid))
    flooded = keys[(transfer_counts(ledger, keys) > LATEST_TRANSFERS) & (found < LATEST_TRANSFERS // 2)]
    if not len(flooded):
        return paid
    whole = (read_payments(ledger, key).tail(LATEST_TRANSFERS) for key in flooded[:, None])
    return pd.concat([paid[~paid.account.isin(flooded)], *whole], ignore_index=True)
