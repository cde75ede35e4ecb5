"""Honest accounts that detectors mistake for fraud: exchanges and trading bots."""

import pandas as pd

from engine.investigate.arrays import per
from engine.investigate.flags.activity import NO_MATCH, Activity, Matches, own
from engine.investigate.funds.moves import DAY, HOUR
from engine.investigate.parties.services import declared_services
from engine.store import Kind

EXCHANGE_PARTIES_EACH_WAY = 50
EXCHANGE_DAYS = 60
BOT_TRADES = 100
# Someone who sleeps does next to nothing in their quietest six hours; a program does a quarter of its work.
BOT_QUIET_HOURS_SHARE = 0.1
_EXAMPLES = 20


def exchange(activity: Activity) -> Matches:
    ledger, paid = activity.state.ledger, activity.plain
    paid = paid[per(paid, ["account", "outgoing"], "counterparty", "nunique") >= EXCHANGE_PARTIES_EACH_WAY]
    paid = paid[per(paid, "account", "outgoing", "nunique") == 2]
    if paid.empty:
        return NO_MATCH
    sides = paid.groupby(["account", "outgoing"], as_index=False).agg(
        parties=("counterparty", "nunique"), size=("size", "sum")
    )
    # A scam's takings go to far fewer accounts than they came from.
    both = sides.groupby("account")[["parties", "size"]]
    balanced = (both.transform("min") >= both.transform("max") / 5).all(axis=1)
    seen = ledger.accounts.take(ledger.rows(sides.account.to_numpy()))
    sides["days"] = (
        seen["last_seen"].cast("int64").to_numpy() - seen["first_seen"].cast("int64").to_numpy()
    ) // DAY
    lasting = (sides.days >= EXCHANGE_DAYS) & ~sides.account.isin(activity.state.known_fraud)
    sides = sides[balanced & lasting]
    examples = paid.merge(sides.drop(columns="size")).groupby(["account", "outgoing"]).tail(_EXAMPLES)

    def explain(rows: pd.DataFrame) -> str:
        parties = rows.groupby("outgoing").parties.first()
        return (
            f"Takes from {parties[False]:,} accounts and pays {parties[True]:,} in like amounts, over "
            f"{rows.days.iloc[0]:,} days, as an exchange or another business does."
        )

    return Matches(own(examples), explain)


def trading_bot(activity: Activity) -> Matches:
    sent = activity.moves[activity.moves.outgoing]
    if len(sent) < BOT_TRADES:
        return NO_MATCH
    sent = sent.assign(trade=(sent.swap >= 0) | (sent.kind == Kind.CALL))
    trades = sent[sent.trade & (per(sent, "account", "trade", "mean") >= 0.6)]
    trades = trades.assign(trades=per(trades, "account", "id", "size"))
    # A market also swaps all day, but with a crowd.
    venues = per(trades, "account", "counterparty", "nunique")
    trades = trades[(trades.trades >= BOT_TRADES) & (venues * 10 <= trades.trades)]
    trades = trades[~trades.account.isin(declared_services(activity.state).index)]
    if trades.empty:
        return NO_MATCH
    hours = trades.groupby(["account", trades.time // HOUR % 24]).size().unstack(fill_value=0)
    hours = hours.reindex(columns=[*range(24), *range(5)], fill_value=0)
    quiet = trades.account.map(hours.T.rolling(6).sum().min())
    bots = trades[quiet >= BOT_QUIET_HOURS_SHARE * trades.trades]

    def explain(rows: pd.DataFrame) -> str:
        return (
            f"Made {rows.trades.iloc[0]:,} swaps and contract calls at all hours, with no pause for sleep, "
            "as a trading program does."
        )

    return Matches(own(bots.groupby("account").tail(_EXAMPLES)), explain)
