"""Ways of moving money so that it draws less notice: structuring, funnels and peel chains."""

import numpy as np
import pandas as pd

from engine.arrays import per, rows_where, with_columns
from engine.investigate.flags.activity import (
    NO_MATCH,
    Activity,
    Matches,
    in_bursts,
    of_accounts,
    own,
    plain_payments,
)
from engine.investigate.funds.pools import Pools
from engine.parties.payments import DAY, period
from engine.wording import usd

# The travel rule's two thresholds and the currency transaction report's.
REPORTING_THRESHOLDS_USD = (1_000.0, 3_000.0, 10_000.0)
NEAR_THRESHOLD = 0.1
UNDER_THRESHOLD_PAYMENTS = 4
SPLIT_PAYMENTS = 4
SPLIT_TYPICAL_AMOUNTS = 2
SPLIT_BALANCE_SHARE = 0.25
FUNNEL_SENDERS = 8
PEEL_LINKS = 3
PEEL_WALK = 4


def under_threshold(activity: Activity) -> Matches:
    usd_values = activity.plain.value_usd.to_numpy()
    masks = {limit: np.abs(usd_values / limit - 1) <= NEAR_THRESHOLD for limit in REPORTING_THRESHOLDS_USD}
    parts = [
        rows_where(activity.plain, mask).assign(threshold=limit)
        for limit, mask in masks.items()
        if mask.sum() >= UNDER_THRESHOLD_PAYMENTS
    ]
    if not parts:
        return NO_MATCH
    near = pd.concat(parts, ignore_index=True)
    near, by = near.assign(under=near.value_usd < near.threshold), ["account", "outgoing", "threshold"]
    # Payments that fall near a threshold by chance fall on both sides of it.
    shy = near[near.under & (per(near, by, "under", "mean") >= 0.8)]

    def explain(rows: pd.DataFrame) -> str:
        limits = " and ".join(usd(limit) for limit in sorted(rows.threshold.unique()))
        return f"{len(rows):,} payments in bursts stay just under the reporting threshold of {limits}."

    return Matches(own(in_bursts(shy, by, UNDER_THRESHOLD_PAYMENTS, 7 * DAY)), explain)


def split_payments(activity: Activity) -> Matches:
    """One sum, broken up. A deposit address also sends like amounts, but each as it arrives."""
    if activity.plain.outgoing.sum() < SPLIT_PAYMENTS:
        return NO_MATCH
    by, sent = ["account", "counterparty", "asset"], rows_where(activity.plain, activity.plain.outgoing)
    typical = activity.state.ledger.assets.typical_amount
    sent = with_columns(sent, is_large=sent.amount >= SPLIT_TYPICAL_AMOUNTS * sent.asset.map(typical))
    sent = rows_where(
        sent, (per(sent, by, "id", "size") >= SPLIT_PAYMENTS) & (per(sent, by, "is_large", "sum") > 0)
    )
    if sent.empty:
        return NO_MATCH
    sent = sent.sort_values(by, kind="stable")
    before = sent.groupby(by)[["amount", "time"]].shift()
    alike = (sent.amount / before.amount).between(0.9, 1.1) & (sent.time - before.time <= DAY)
    split = in_bursts(sent.assign(series=(~alike).cumsum()), ["series"], SPLIT_PAYMENTS, DAY)
    if split.empty:
        return NO_MATCH
    split = split[per(split, "series", "amount", "mean") >= SPLIT_TYPICAL_AMOUNTS * split.asset.map(typical)]
    pools = Pools(of_accounts(activity.plain, split.account))
    held = pd.Series(pools.held_before(), pools.legs.id)[pools.outgoing]
    split = split.assign(held=split.id.map(held))
    spent = per(split, "series", "amount", "sum") / split.groupby("series").held.transform("first")

    def explain(rows: pd.DataFrame) -> str:
        rows = rows[rows.series == rows.series.mode()[0]]
        asset, receiver = rows.asset.iloc[0], activity.name(rows.counterparty.iloc[0])
        return (
            f"Sent {activity.amount(rows.amount.sum(), asset)} to {receiver} {period(rows.time)} as "
            f"{len(rows):,} payments of about {activity.amount(rows.amount.median(), asset)}, all from one "
            "balance."
        )

    return Matches(own(split[spent.between(SPLIT_BALANCE_SHARE, 1.01)]), explain)


def funnel(activity: Activity) -> Matches:
    if (~activity.plain.outgoing).sum() < FUNNEL_SENDERS:
        return NO_MATCH
    pools = activity.pools
    fill = np.cumsum(pools.first | np.roll(pools.outgoing, 1))
    is_emptied = np.bincount(fill, pools.outgoing) > 0
    legs = rows_where(
        with_columns(pools.legs, fill=fill), (is_emptied & (np.bincount(fill) > FUNNEL_SENDERS))[fill]
    )
    legs = rows_where(legs, per(legs, "fill", "counterparty", "nunique") >= FUNNEL_SENDERS)
    if legs.empty:
        return NO_MATCH
    receipts = rows_where(legs, ~legs.outgoing)
    total = per(receipts, "fill", "amount", "sum")
    emptied = np.bincount(fill, pools.amount * pools.outgoing)[receipts.fill] / total
    found = receipts.fill[
        (per(receipts, "fill", "counterparty", "nunique") >= FUNNEL_SENDERS)
        & (per(receipts, "fill", "amount", "max") <= total / 2)
        & emptied.between(0.8, 1.25)
    ]

    def explain(rows: pd.DataFrame) -> str:
        times, rows = rows.fill.nunique(), rows[rows.fill == rows.fill.mode()[0]]
        gathered, asset = rows[~rows.outgoing], rows.asset.iloc[0]
        return (
            f"Gathered {activity.amount(gathered.amount.sum(), asset)} from "
            f"{gathered.counterparty.nunique():,} accounts {period(gathered.time)}, then sent "
            f"{activity.amount(rows.amount.iloc[-1], asset)} to {activity.name(rows.counterparty.iloc[-1])} "
            f"in one transfer." + (f" This happened {times:,} times." if times > 1 else "")
        )

    return Matches(own(legs[legs.fill.isin(found)]), explain)


def peel_chain(activity: Activity) -> Matches:
    links = _peels(activity.pools)
    if links.empty:
        return NO_MATCH
    import networkx as nx  # The queue lists the flags, and should not wait for this.

    newest = links
    for _ in range(PEEL_WALK):
        if newest.empty:
            break
        near = _peels(Pools(plain_payments(activity.around(pd.concat([newest.counterparty, newest.next])))))
        newest = near[(near.id.isin(newest.rest) | near.rest.isin(newest.id)) & ~near.id.isin(links.id)]
        links = pd.concat([links, newest])
    chains = nx.connected_components(nx.Graph(zip(links.id, links.rest, strict=True)))
    links = links.assign(chain=links.id.map({id: number for number, ids in enumerate(chains) for id in ids}))
    links = links[per(links, "chain", "account", "nunique") >= PEEL_LINKS].sort_values(
        "amount", ascending=False
    )
    subjects = links.loc[links.account.isin(activity.keys), ["account", "chain"]].drop_duplicates()
    legs = pd.concat([links, links.assign(id=links.peel), links.assign(id=links.rest)])

    def explain(rows: pd.DataFrame) -> str:
        chain = rows[rows.chain == rows.chain.mode()[0]]
        return (
            f"One of {chain.account.nunique()} accounts in a row that each split off a slice and passed on "
            f"the rest, starting from {activity.amount(chain.amount.max(), chain.asset.iloc[0])}."
        )

    return Matches(legs.merge(subjects.rename(columns={"account": "subject"}), on="chain"), explain)


def peelers(activity: Activity) -> pd.DataFrame:
    return _peels(activity.pools)[["account", "id", "rest"]]


def _peels(pools: Pools) -> pd.DataFrame:
    """Receipts that the next two payments spend: the `peel`, and the `rest`, which goes to `next`."""
    legs, pool = pools.legs, np.cumsum(pools.first)
    sent = np.flatnonzero(pools.outgoing)
    received = np.flatnonzero(~pools.outgoing)
    following = np.searchsorted(sent, received)
    received, following = received[following + 1 < len(sent)], following[following + 1 < len(sent)]
    one, two = sent[following], sent[following + 1]
    peel, rest = np.where(pools.amount[one] < pools.amount[two], [one, two], [two, one])
    time, receiver, ids = (legs[column].to_numpy() for column in ("time", "counterparty", "id"))
    slice_share, rest_share = (pools.amount[part] / pools.amount[received] for part in (peel, rest))
    peeled = (
        (pool[two] == pool[received])
        & (time[two] - time[received] <= 7 * DAY)
        & (receiver[peel] != receiver[rest])
        & (slice_share >= 0.005)
        & (slice_share <= 0.4)
        & (np.abs(slice_share + rest_share - 1) <= 0.03)
    )
    received, peel, rest = received[peeled], peel[peeled], rest[peeled]
    return legs.iloc[received].assign(peel=ids[peel], rest=ids[rest], next=receiver[rest])
