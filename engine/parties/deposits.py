"""Accounts that do nothing but pass their balance on, as an exchange's deposit addresses do."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.arrays import Mask, ascending, group_numbers, per, rows_where, sum_by, with_columns
from engine.parties.batches import in_batches, transfer_counts
from engine.parties.payments import DAY, LATEST_TRANSFERS, as_frame, is_real_payment, read_payments
from engine.store import NUMBER_COLUMNS, Keys, Ledger, is_among

WHOLE_BALANCE = 0.9
MIN_SWEEPING_SHARE = 0.7
# An exchange changes its wallets over the years, and keeps some for tokens.
MOST_RECEIVERS = 3
# A deposit address is one customer's. If a crowd pays it, it is a collector, whoever holds the key.
MOST_PAYERS = 5
PAYERS_SHARE = 0.9
_NO_SWEEPERS = pd.DataFrame({"receiver": 0, "sweeps": 0, "prompt": 0}, np.empty(0, np.int64))


def find_sweepers(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    """By key, a row for each `receiver` of each such account, with `sweeps` and how many were `prompt`."""
    rows = ledger.rows(keys)
    sent, received = (ledger.accounts[side].to_numpy()[rows] for side in ("sent", "received"))
    return in_batches(ledger, keys[(sent > 0) & (received > 0)], partial(_sweepers, ledger))


def _sweepers(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    if not len(keys):
        return _NO_SWEEPERS
    is_long = transfer_counts(ledger, keys) > LATEST_TRANSFERS
    if is_long.any():  # The end of a hub's history is enough to rule it out.
        latest = read_payments(ledger, keys[is_long], LATEST_TRANSFERS)
        keys = keys[~is_among(keys, _with_many_receivers(latest, latest.outgoing.to_numpy()))]
    legs = as_frame(ledger, ledger.legs(keys, NUMBER_COLUMNS)).drop(columns="id")
    is_paid = is_real_payment(ledger, legs)
    spenders = _with_many_receivers(legs, is_paid & legs.outgoing.to_numpy())
    paid = rows_where(legs, is_paid & ~is_among(legs.account.to_numpy(), spenders))

    sent = _with_sweeps(paid)
    sent = rows_where(sent, per(sent, "account", "sweeps", "mean") >= MIN_SWEEPING_SHARE)
    if sent.empty:
        return _NO_SWEEPERS
    is_receipt = ~paid.outgoing.to_numpy() & is_among(paid.account.to_numpy(), ascending(sent.account))
    keys = _with_few_payers(rows_where(paid, is_receipt))
    keys = keys[~is_among(keys, _send_memos(ledger, keys))]
    sent = rows_where(sent, is_among(sent.account.to_numpy(), keys))
    found = sum_by(sent, ["account", "receiver"], ["sweeps", "prompt"]).sort_values(["account", "receiver"])
    return found.set_index("account")[["receiver", "sweeps", "prompt"]].astype(np.int64)


def _with_sweeps(paid: pd.DataFrame) -> pd.DataFrame:
    """What these accounts sent: account, receiver, whether it `sweeps` a balance, and does so `prompt`ly."""
    account, outgoing, amount, time = (paid[c].to_numpy() for c in ("account", "outgoing", "amount", "time"))
    holding, count = group_numbers(account, paid.asset.to_numpy())
    each = pd.Series(pd.Categorical.from_codes(holding, pd.RangeIndex(count)))  # so as not to be hashed
    left = pd.Series(np.where(outgoing, -amount, amount)).groupby(each, observed=False).cumsum().to_numpy()
    receipt = pd.Series(np.where(outgoing, -1, np.arange(len(paid)))).groupby(each, observed=False).cummax()
    sweeps = (amount >= WHOLE_BALANCE * (left + amount)) & (receipt.to_numpy() >= 0)
    prompt = sweeps & (time - time[receipt] <= DAY)
    sent = {"account": account, "receiver": paid.counterparty, "sweeps": sweeps, "prompt": prompt}
    return rows_where(pd.DataFrame(sent, copy=False), outgoing)


def _with_few_payers(received: pd.DataFrame) -> Keys:
    payers = sum_by(received, ["account", "counterparty"], ["size"]).sort_values("size", ascending=False)
    is_main = payers.groupby("account").cumcount() < MOST_PAYERS
    sums = sum_by(with_columns(payers, main=payers["size"] * is_main), ["account"], ["main", "size"])
    return sums.account[sums.main / sums["size"] >= PAYERS_SHARE].to_numpy()


def _with_many_receivers(legs: pd.DataFrame, sent: Mask) -> Keys:
    """This rules out most accounts, so it is done without hashing: strike out a receiver at a time."""
    rows = np.flatnonzero(sent)
    accounts, receivers = legs.account.to_numpy()[rows], legs.counterparty.to_numpy()[rows]
    for _ in range(MOST_RECEIVERS):
        starts = np.flatnonzero(np.diff(accounts, prepend=-1))
        others = np.flatnonzero(
            receivers != np.repeat(receivers[starts], np.diff(starts, append=len(accounts)))
        )
        accounts, receivers = accounts[others], receivers[others]
    return ascending(accounts)


def _send_memos(ledger: Ledger, keys: Keys) -> Keys:
    """Those that tell a service whom to credit, which its own addresses have no need to do."""
    legs = ledger.legs(keys, ["account", "outgoing", "memo"], in_order=False)
    with_memo = pc.and_(legs["outgoing"], pc.not_equal(legs["memo"], ""))
    return legs["account"].filter(with_memo).to_numpy()
