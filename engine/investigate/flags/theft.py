"""Ways of taking money by deceit: phishing and address poisoning."""

import numpy as np
import pandas as pd

from engine.arrays import Mask, group_numbers, per, rows_where, with_columns
from engine.investigate.flags.activity import LONG_ADDRESS, NO_MATCH, Activity, Matches, of_accounts, own
from engine.investigate.funds.pools import Pools
from engine.investigate.legs import account_names
from engine.parties.payments import DAY, HOUR, payments, period
from engine.store import Keys, Kind
from engine.wording import counted

PHISHED_SENDERS = 3
STRANGER_PAYMENTS = 3
CASH_OUT_SHARE = 0.8
LURES_EXAMINED = 30
SHOWN_CHARACTERS = 3
_CONFUSED = {"1": "l", "i": "l", "5": "s", "0": "o", ".": ""}


def phishing_cash_out(activity: Activity) -> Matches:
    if (~activity.paid.outgoing).sum() < PHISHED_SENDERS:
        return NO_MATCH
    # Few accounts live on single payments, and balances are worked out only for those.
    candidates = _enough(_rare_gifts(activity.paid)).account
    if candidates.empty:
        return NO_MATCH
    pools = Pools(of_accounts(activity.paid, candidates))
    legs = pools.legs
    drains = pd.Series(np.arange(len(legs))).where(pools.taken >= CASH_OUT_SHARE)
    drain = drains.groupby(np.cumsum(pools.first)).bfill()
    paying = with_columns(legs, time=np.where(legs.outgoing, legs.time, np.iinfo(np.int64).max))
    first_paid = per(paying, ["account", "counterparty"], "time", "min")
    gifts = _rare_gifts(
        legs.assign(drain=drain, wait=drain.map(legs.time) - legs.time, is_known=first_paid < legs.time)
    )
    taken = _enough(gifts[~gifts.is_known & (gifts.wait <= DAY)])
    if taken.empty:
        return NO_MATCH
    taken = _enough(taken[activity.service_kinds(taken.counterparty).isna()])
    swept = activity.may_be_sweeps(legs.iloc[taken.drain.astype(int)]).to_numpy()
    each = taken.assign(swept=swept).groupby("account")
    taken = taken[~(each.swept.transform("all") & (each.wait.transform("median") < HOUR))]
    sent_on = legs.iloc[taken.drain.unique().astype(int)]

    def explain(rows: pd.DataFrame) -> str:
        received, largest = rows[~rows.outgoing], rows[rows.outgoing].nlargest(1, "size")
        converted = ", swapping some of it first" if (rows.swap >= 0).any() else ""
        return (
            f"Took {len(received):,} payments {period(received.time)} from "
            f"{counted(received.counterparty.nunique(), 'account')} that it had never paid, and moved each "
            f"on within a day{converted}, such as "
            f"{activity.amount(largest.amount.iloc[0], largest.asset.iloc[0])} to "
            f"{activity.name(largest.counterparty.iloc[0])}."
        )

    return Matches(own(pd.concat([taken, sent_on])), explain)


def _rare_gifts(paid: pd.DataFrame) -> pd.DataFrame:
    """Receipts from those that seldom pay into that `pool`, with the size of the `whole` that was given."""
    gifts = rows_where(paid, ~paid.outgoing & (paid.swap < 0))
    pool, _ = group_numbers(*(gifts[name].to_numpy() for name in ("account", "asset", "nft")))
    gifts = with_columns(gifts, pool=pool, whole=per(gifts, "account", "size", "sum"))
    return rows_where(gifts, per(gifts, ["pool", "counterparty"], "id", "size") <= STRANGER_PAYMENTS)


def _enough(taken: pd.DataFrame) -> pd.DataFrame:
    """Several people, or several of one person's assets, that make up most of what the account was given."""
    several = np.maximum(
        per(taken, "account", "counterparty", "nunique"), per(taken, "account", "pool", "nunique")
    )
    return taken[(several >= PHISHED_SENDERS) & (per(taken, "account", "size", "sum") >= taken.whole / 2)]


def poisoner(activity: Activity) -> Matches:
    moves = activity.moves
    # An empty token transfer can be forged in either direction.
    lures = moves[(moves.kind != Kind.PAYMENT) & (moves.outgoing | (moves.kind == Kind.SPAM))]
    targets = lures.drop_duplicates(["account", "counterparty"]).groupby("account").tail(LURES_EXAMINED)
    if targets.empty:
        return NO_MATCH
    found = _poisonings(activity, activity.around(targets.counterparty))
    if found.empty:
        return NO_MATCH
    found = found.merge(targets[["account", "counterparty"]].set_axis(["imitator", "account"], axis=1))

    def explain(rows: pd.DataFrame) -> str:
        return (
            f"Put dust or empty transfers into the history of {counted(rows.account.nunique(), 'account')} "
            f"while looking like an account they deal with, such as {activity.name(rows.imitated.iloc[0])}."
        )

    return Matches(found.assign(subject=found.imitator), explain)


def poisoned(activity: Activity) -> Matches:
    if len(activity.paid) == len(activity.moves):
        return NO_MATCH

    def explain(rows: pd.DataFrame) -> str:
        fell = rows[(rows.counterparty == rows.imitator) & rows.outgoing & (rows.kind == Kind.PAYMENT)]
        return (
            f"{counted(rows.imitator.nunique(), 'look-alike')} of its counterparties left dust or empty "
            f"transfers in its history. It later made {counted(len(fell), 'payment')} to them."
        )

    return Matches(own(_poisonings(activity, activity.moves)), explain)


def _poisonings(activity: Activity, moves: pd.DataFrame) -> pd.DataFrame:
    """All dealings with an `imitator` whose first contact was a lure, and the first with the `imitated`."""
    lures = rows_where(moves, _is_first_contact(moves) & (moves.kind != Kind.PAYMENT))
    genuine = payments(of_accounts(moves, lures.account))
    genuine = rows_where(genuine, _is_first_contact(genuine))
    looks, _ = pd.factorize(_looks(activity, np.append(lures.counterparty, genuine.counterparty)))
    lured = {"account": lures.account, "imitator": lures.counterparty, "lured": lures.time}
    pairs = pd.DataFrame(lured | {"look": looks[: len(lures)]})
    genuine = with_columns(genuine, look=looks[len(lures) :])
    pairs = rows_where(genuine, np.isin(genuine.look, pairs.look)).merge(pairs, on=["account", "look"])
    pairs = pairs[(pairs.time < pairs.lured) & (pairs.counterparty != pairs.imitator)]
    if pairs.empty:
        return moves[:0]
    pairs = pairs.assign(imitated=pairs.counterparty).drop_duplicates(["account", "imitator"])
    dealings = moves.merge(
        pairs[["account", "imitator", "imitated"]],
        left_on=["account", "counterparty"],
        right_on=["account", "imitator"],
    )
    return pd.concat([dealings, pairs[dealings.columns]])


def _is_first_contact(moves: pd.DataFrame) -> Mask:
    return ~moves.duplicated(["account", "counterparty"]).to_numpy()


def _looks(activity: Activity, keys: Keys) -> pd.Series:
    """What a hurried reader sees: the ends of an address, or a name with its confusable letters merged."""
    names = pd.Series(account_names(activity.state.ledger, keys)).str.lower().str.removeprefix("0x")
    is_address = names.str.len() >= LONG_ADDRESS
    addresses = names[is_address]
    ends = addresses.str[:SHOWN_CHARACTERS] + "…" + addresses.str[-SHOWN_CHARACTERS - 1 :]
    return pd.concat([ends, names[~is_address].str.replace(_CONFUSED)]).sort_index()
