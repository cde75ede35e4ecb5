"""Whether an account's money is mostly one lump, as a thief's is and a service's is not."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.arrays import Mask, ascending, group_numbers, per, rows_where, sum_by
from engine.parties.batches import in_batches, transfer_counts
from engine.parties.names import shipped_names
from engine.parties.payments import DAY, read_payments
from engine.store import Keys, Ledger, is_among

MOSTLY = 0.5
LUMP_DAYS = 7
MOST_HOPS = 12
SENDERS_FOLLOWED = 200
SENDERS_AT_ONCE = 25
LONGEST_FOLLOWED_HISTORY = 5_000
HOLDERS_LEGS_AT_ONCE = 20_000_000


class Funds(NamedTuple):
    """Some accounts' funds, followed back so far."""

    lumps: Keys  # the accounts whose funds have shown one origin
    holders: pd.DataFrame  # of the others' funds: subject, holder, share; largest first


def funds_of(ledger: Ledger, paid: pd.DataFrame, by_value: Keys) -> Funds:
    """Those of the accounts of these payments, one hop back.

    Of an account that is only glimpsed, the sums say little, so unless it is among `by_value`, each
    counterparty weighs the same.
    """
    weight = paid["size"]
    if not (is_by_value := is_among(paid.account.to_numpy(), by_value)).all():
        weight = weight.where(
            is_by_value, weight / per(paid, ["account", "outgoing", "counterparty"], "size", "sum")
        )
    return _followed(ledger, _shares_of_receipts(paid, weight).rename(columns={"account": "subject"}))


def have_one_origin(ledger: Ledger, funds: Iterable[Funds]) -> Keys:
    """The accounts whose funds mostly left one account within a week, by any route, followed in proportion.

    The holders lie scattered over the whole ledger, so as many as fit in memory are read together.
    """
    lumps, parts = zip(*funds, strict=True)
    holders = pd.concat(parts, ignore_index=True)
    legs = pd.Series(transfer_counts(ledger, holders.holder.to_numpy())).groupby(holders.subject).sum()
    batches = holders.groupby(holders.subject.map(legs.cumsum() // HOLDERS_LEGS_AT_ONCE))
    return ascending(*lumps, *(found for _, batch in batches for found in _further_back(ledger, batch)))


def _further_back(ledger: Ledger, holders: pd.DataFrame) -> Iterator[Keys]:
    for _ in range(MOST_HOPS - 1):
        if holders.empty:
            return
        lumps, holders = _followed(ledger, _one_hop_back(ledger, holders))
        yield lumps


def _followed(ledger: Ledger, steps: pd.DataFrame) -> Funds:
    """`steps` has a row for each time at which a `share` of a subject's funds left a holder."""
    lumps = ascending(_with_a_lump(steps))
    return Funds(
        lumps, _worth_following(ledger, rows_where(steps, ~is_among(steps.subject.to_numpy(), lumps)))
    )


def _one_hop_back(ledger: Ledger, holders: pd.DataFrame) -> pd.DataFrame:
    """The largest holders are read first. Most often they show that the funds scatter, and spare the rest."""
    parts = []
    while len(holders):
        is_next = holders.groupby("subject").cumcount() < SENDERS_AT_ONCE
        chosen, holders = holders[is_next], holders[~is_next]
        receipts = in_batches(ledger, ascending(chosen.holder), partial(_receipts, ledger))
        steps = chosen.rename(columns={"holder": "account", "share": "part"}).merge(receipts, on="account")
        parts.append(steps[["subject", "holder", "time"]].assign(share=steps.share * steps.part))
        if len(holders):
            unread = holders.groupby("subject").share.sum()
            most = _most_from_one_origin(ledger, pd.concat(parts)).add(unread, fill_value=0)
            holders = holders[holders.subject.map(most) > MOSTLY]
    return pd.concat(parts, ignore_index=True)


def _most_from_one_origin(ledger: Ledger, steps: pd.DataFrame) -> pd.Series:
    """By subject: all that can be followed further, and the largest part that cannot."""
    holders = sum_by(steps, ["subject", "holder"], ["share"])
    goes_on = _can_be_followed(ledger, holders.holder.to_numpy())
    onward, ended = (holders.share.where(side, 0).groupby(holders.subject) for side in (goes_on, ~goes_on))
    return onward.sum() + ended.max()


def _with_a_lump(steps: pd.DataFrame) -> pd.Series:
    by = ["subject", "holder"]
    steps = rows_where(steps, per(steps, by, "share", "sum") > MOSTLY).sort_values("time")
    if steps.empty:
        return steps.subject
    steps = steps.assign(so_far=steps.groupby(by).share.cumsum())
    week_ago = steps[[*by, "time"]].assign(time=steps.time - LUMP_DAYS * DAY)
    before = pd.merge_asof(week_ago, steps, on="time", by=by).so_far.fillna(0).to_numpy()
    return steps.subject[steps.so_far.to_numpy() - before > MOSTLY]


def _worth_following(ledger: Ledger, steps: pd.DataFrame) -> pd.DataFrame:
    """The largest holders of each subject's funds, while together they have most of them."""
    holders = sum_by(steps, ["subject", "holder"], ["share"]).sort_values(["subject", "holder"])
    holders = holders.loc[_can_be_followed(ledger, holders.holder.to_numpy()), ["subject", "holder", "share"]]
    holders = (
        holders.sort_values("share", ascending=False, kind="stable").groupby("subject").head(SENDERS_FOLLOWED)
    )
    return holders[holders.groupby("subject").share.transform("sum") > MOSTLY]


def _can_be_followed(ledger: Ledger, keys: Keys) -> Mask:
    """What a service pays out has no one origin."""
    is_service = is_among(keys, shipped_names().kind.dropna().index.to_numpy())
    return ~is_service & (transfer_counts(ledger, keys) <= LONGEST_FOLLOWED_HISTORY)


def _receipts(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    paid = read_payments(ledger, keys)
    return _shares_of_receipts(paid, paid["size"])


def _shares_of_receipts(paid: pd.DataFrame, weight: pd.Series) -> pd.DataFrame:
    """Columns: account, holder (who paid it), time, share (of all it received, or sent if that is more)."""
    account, outgoing = paid.account.to_numpy(), paid.outgoing.to_numpy()
    own, count = group_numbers(account)
    funds = np.bincount(2 * own + outgoing, weight, 2 * count).reshape(count, 2).max(axis=1)
    columns = {
        "account": account,
        "holder": paid.counterparty,
        "time": paid.time,
        "share": weight / funds[own],
    }
    return rows_where(pd.DataFrame(columns, copy=False), ~outgoing)
