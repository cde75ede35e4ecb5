"""Many accounts run by one hand: batches of linked accounts, and bot farms."""

import numpy as np
import pandas as pd

from engine.arrays import per, rows_where, with_columns
from engine.investigate.flags.activity import NO_MATCH, Activity, Matches, in_bursts, of_accounts
from engine.parties import collected
from engine.parties.payments import DAY, payments

LINKED_ACCOUNTS = 5
FARM_WORKERS = 8
WORKER_RECEIPTS = 3
WORKER_ROUNDS = 2
MAIN_SHARE = 0.8
MEMBERS_EXAMINED = 40


def linked_accounts(activity: Activity) -> Matches:
    ledger = activity.state.ledger
    paid = _with_neighbours(activity, linkable(activity).funder)
    sent = paid[paid.outgoing & (paid.swap < 0)].drop_duplicates(["account", "counterparty"])
    born = ledger.times_seen(sent.counterparty.to_numpy(), "first_seen")
    # An account whose history was not collected only seems new.
    new = (sent.time - born <= DAY) & collected(ledger, sent.counterparty.to_numpy())
    fundings = _sample(activity, in_bursts(sent[new], ["account"], LINKED_ACCOUNTS, 7 * DAY))
    if fundings.empty:
        return NO_MATCH

    onward = _main_dealings(payments(activity.around(fundings.counterparty)), outgoing=True)
    onward = onward[~activity.may_be_sweeps(onward)]
    onward = onward.merge(_called(fundings, "account", "centre"))
    onward = onward[per(onward, ["centre", "counterparty"], "account", "nunique") >= LINKED_ACCOUNTS]
    onward = onward.assign(member=onward.account)
    fundings = fundings.assign(centre=fundings.account, member=fundings.counterparty)
    fundings = fundings.merge(onward[["centre", "member"]].drop_duplicates())

    def explain(rows: pd.DataFrame) -> str:
        rows = rows[rows.centre == rows.centre.mode()[0]]
        receiver = rows.counterparty[rows.account == rows.member].mode()[0]
        return (
            f"{activity.name(rows.centre.iloc[0])} gave at least {rows.member.nunique():,} new accounts "
            f"their first funds in a batch, and they all pay {activity.name(receiver)}."
        )

    return Matches(_for_each_subject(activity, pd.concat([fundings, onward])), explain)


def bot_farm(activity: Activity) -> Matches:
    paid = _with_neighbours(activity, workers(activity).centre)
    received = paid[~paid.outgoing & (paid.swap < 0)]
    received = received.assign(count=per(received, ["account", "counterparty"], "id", "size"))
    senders = received[received["count"] >= WORKER_ROUNDS].sort_values(
        "count", ascending=False, kind="stable"
    )
    senders = senders.drop_duplicates(["account", "counterparty"])
    senders = _sample(activity, senders[per(senders, "account", "id", "size") >= FARM_WORKERS])
    if senders.empty:
        return NO_MATCH

    work = _workers(payments(activity.around(senders.counterparty)))
    work = work.merge(_called(senders, "member", "centre"))
    work = work[per(work, ["centre", "source"], "member", "nunique") >= FARM_WORKERS]

    def explain(rows: pd.DataFrame) -> str:
        rows = rows[rows.centre == rows.centre.mode()[0]]
        return (
            f"At least {rows.member.nunique():,} accounts do little but collect from "
            f"{activity.name(rows.source.mode()[0])} and pass it to {activity.name(rows.centre.iloc[0])}."
        )

    return Matches(_for_each_subject(activity, work), explain)


def linkable(activity: Activity) -> pd.DataFrame:
    """Columns: account, the `receiver` of nearly all its payments, and the `funder` who paid it first."""
    onward = _main_dealings(activity.paid, outgoing=True).drop_duplicates("account")
    if onward.empty:
        return pd.DataFrame(columns=["account", "receiver", "funder"], dtype=np.int64)
    paid = of_accounts(activity.paid, onward.account)
    funded = paid[~paid.outgoing].drop_duplicates("account")
    return _called(onward, "receiver").merge(_called(funded, "funder"))


def workers(activity: Activity) -> pd.DataFrame:
    """Columns: account, source, centre."""
    return _workers(activity.paid)[["account", "source", "centre"]].drop_duplicates()


def _called(moves: pd.DataFrame, counterparty: str, account: str = "account") -> pd.DataFrame:
    """Their two accounts, in columns of these names."""
    return pd.DataFrame({account: moves.account, counterparty: moves.counterparty})


def _with_neighbours(activity: Activity, keys: pd.Series) -> pd.DataFrame:
    others = keys[~keys.isin(activity.keys)]
    if others.empty:
        return activity.paid
    return pd.concat([activity.paid, payments(activity.around(others))], ignore_index=True)


def _sample(activity: Activity, contacts: pd.DataFrame) -> pd.DataFrame:
    """From each account that is not a service, its first few contacts and those with subjects."""
    if contacts.empty:
        return contacts
    contacts = contacts[~activity.state.parties.is_service(contacts.account.to_numpy())]
    early = contacts.groupby("account").cumcount() < MEMBERS_EXAMINED
    return contacts[early | contacts.counterparty.isin(activity.keys)]


def _main_dealings(paid: pd.DataFrame, outgoing: bool, least: int = 1) -> pd.DataFrame:
    """Each account's payments in one direction with the counterparty that has nearly all of them."""
    side = rows_where(paid, paid.outgoing == outgoing)
    count = per(side, ["account", "counterparty"], "id", "size")
    return rows_where(side, (count >= least) & (count / per(side, "account", "id", "size") >= MAIN_SHARE))


def _workers(paid: pd.DataFrame) -> pd.DataFrame:
    """A receipt and a payment of each `member` that keeps taking from one `source` to pay one `centre`."""
    paid = rows_where(paid, paid.swap < 0)
    passed = _main_dealings(paid, True, WORKER_ROUNDS).drop_duplicates("account", keep="last")
    if passed.empty:
        return with_columns(passed, source=0, centre=0, member=0)
    earned = _main_dealings(of_accounts(paid, passed.account), False, WORKER_RECEIPTS).drop_duplicates(
        "account"
    )
    ends = _called(earned, "source").merge(_called(passed, "centre"))
    work = pd.concat([earned, passed]).merge(ends[ends.source != ends.centre], on="account")
    return work.assign(member=work.account)


def _for_each_subject(activity: Activity, rows: pd.DataFrame) -> pd.DataFrame:
    """A crowd's rows are evidence against its centre and each of its members."""
    crowds = rows[["centre", "member"]].drop_duplicates()
    subjects = pd.concat([crowds.assign(subject=crowds[role]) for role in ("centre", "member")])
    subjects = subjects.loc[subjects.subject.isin(activity.keys), ["centre", "subject"]].drop_duplicates()
    rows = rows[rows.groupby("centre").member.rank(method="dense") <= 2 * MEMBERS_EXAMINED]
    return rows.merge(subjects, on="centre")
