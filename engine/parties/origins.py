"""Whether an account's money is mostly one lump, as a thief's is and a service's is not."""

import pandas as pd

from engine.arrays import Mask, ascending, per, rows_where, sum_by, with_columns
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


def have_one_origin(ledger: Ledger, paid: pd.DataFrame, by_value: Keys) -> Keys:
    """Those accounts of these payments whose funds mostly left one account within a week, by any route.

    Funds are followed backward in proportion. Of an account that is only glimpsed, the sums say little, so
    unless it is among `by_value`, each counterparty weighs the same.
    """
    pair = paid.groupby(["account", "outgoing", "counterparty"])["size"].transform("sum")
    weight = paid["size"].where(paid.account.isin(by_value), paid["size"] / pair)
    funds = weight.groupby([paid.account, paid.outgoing]).sum().groupby(level=0).max()
    steps = pd.DataFrame(
        {"subject": paid.account, "holder": paid.counterparty, "time": paid.time}
        | {"share": weight / paid.account.map(funds)}
    )[~paid.outgoing]

    found = paid.account.to_numpy()[:0]
    for _ in range(MOST_HOPS):
        found = ascending(found, _with_a_lump(steps))
        holders = _worth_following(ledger, steps[~steps.subject.isin(found)])
        if holders.empty:
            break
        steps = _one_hop_back(ledger, holders)
    return found


def _one_hop_back(ledger: Ledger, holders: pd.DataFrame) -> pd.DataFrame:
    """The largest holders are read first. Most often they show that the funds scatter, and spare the rest."""
    parts = []
    while len(holders):
        is_next = holders.groupby("subject").cumcount() < SENDERS_AT_ONCE
        chosen, holders = holders[is_next], holders[~is_next]
        receipts = in_batches(ledger, ascending(chosen.holder), lambda keys: _receipts(ledger, keys))
        steps = chosen.merge(receipts, on="holder")
        parts.append(steps[["subject", "time"]].assign(holder=steps.sender, share=steps.share * steps.part))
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
    """Columns: holder, sender, time, part (of the holder's funds)."""
    paid = read_payments(ledger, keys)
    paid = with_columns(paid, side=per(paid, ["account", "outgoing"], "size", "sum"))
    part = paid["size"] / per(paid, "account", "side", "max")
    receipts = {"holder": paid.account, "sender": paid.counterparty, "time": paid.time, "part": part}
    return rows_where(pd.DataFrame(receipts), ~paid.outgoing)
