"""What an account itself does, over its whole history. Times are durations; no feature is a date."""

import numpy as np

from engine.graph.activity import DAY, HOUR, Activity
from engine.graph.segments import Distinct, Floats, only, ratio
from engine.store import Kind

Features = dict[str, Floats]
ROUND_DIGITS = 2
EMPTIED = 0.9


def behaviour(activity: Activity) -> Features:
    """Each feature's value for each account, in real units; NaN where it does not apply."""
    incoming, outgoing = _side(activity, outgoing=False), _side(activity, outgoing=True)
    return (
        {f"in_{name}": values for name, values in incoming.items()}
        | {f"out_{name}": values for name, values in outgoing.items()}
        | _timing(activity)
        | _flow(activity, incoming, outgoing)
        | _mix(activity, incoming, outgoing)
    )


def _side(activity: Activity, outgoing: bool) -> Features:
    accounts, rows = activity.accounts.where(activity.outgoing == outgoing)
    value, size, time = activity.value[rows], activity.size[rows], activity.time[rows]
    is_token, digits = activity.is_token[rows], activity.digits[rows]
    count, total = accounts.sizes.astype(np.float64), accounts.sum(value)
    values, sizes, gaps = accounts.spread(value), accounts.spread(size), accounts.steps(time)
    parties = accounts.distinct(activity.party[rows])
    visits = parties.total()
    amounts = accounts.distinct(activity.amount_codes[rows])
    median_size = accounts.median(size)
    clock_angle = ((time / DAY - np.floor(time / DAY)) * (2 * np.pi)).astype(np.float32)
    return {
        "count": count,
        "value": total,
        "smallest": values.low,
        "largest": values.high,
        "mean": values.mean,
        "median": accounts.median(value),
        "largest_share": ratio(values.high, total),
        "size": median_size,
        "size_deviation": sizes.deviation,
        "size_below_usual": median_size - sizes.low,
        "size_above_usual": sizes.high - median_size,
        "first_value": accounts.first(value),
        "last_value": accounts.last(value),
        "round_share": accounts.mean(only(digits <= ROUND_DIGITS, digits > 0)),
        "digits": accounts.mean(only(digits, ~is_token)),
        "distinct_amounts": amounts.segments.sizes.astype(np.float64),
        "same_amount_share": ratio(amounts.segments.spread(amounts.total()).high, count),
        "parties": parties.segments.sizes.astype(np.float64),
        "parties_per_transfer": ratio(parties.segments.sizes, count),
        "one_time_share": parties.segments.mean(visits == 1),
        "most_with_one_party": parties.segments.spread(visits).high,
        "top_party_share": ratio(parties.segments.spread(parties.total(value)).high, total),
        "party_entropy": _entropy(parties),
        "span": accounts.last(time) - accounts.first(time),
        "gap": accounts.median(gaps),
        "shortest_gap": accounts.spread(gaps).low,
        # The time of day as a point on a circle, so that 23:00 lies beside 01:00.
        "around_midnight": accounts.mean(np.cos(clock_angle)),
        "around_six": accounts.mean(np.sin(clock_angle)),
        "first_digits": accounts.first(digits),
        "last_digits": accounts.last(digits),
        "token_share": accounts.mean(is_token),
        "token_size": accounts.mean(only(size, is_token)),
        "token_holders": np.exp(accounts.mean(only(np.log1p(activity.holders[rows]), is_token))),
        "assets": accounts.distinct(activity.asset[rows]).segments.sizes.astype(np.float64),
        "nfts": accounts.sum(activity.is_nft[rows]),
    }


def _entropy(distinct: Distinct) -> Floats:
    counts = distinct.total()
    shares = counts / distinct.segments.repeat(distinct.segments.sum(counts))
    return only(distinct.segments.sum(-shares * np.log2(shares)), distinct.segments.sizes > 0)


def _timing(activity: Activity) -> Features:
    accounts, age, outgoing = activity.accounts, activity.age, activity.outgoing
    gaps, count = accounts.spread(activity.gap), accounts.sizes
    days = only(accounts.sum(activity.opens_day), count > 0)
    hours = np.floor(activity.time / HOUR).astype(np.int64) % 24
    sends, receipts = accounts.spread(only(age, outgoing)), accounts.spread(only(age, ~outgoing))
    lifespan = accounts.last(age)
    return {
        "lifespan": lifespan,
        "active_days": days,
        "transfers_per_day": np.nan_to_num(count / days),
        "shortest_gap": gaps.low,
        "longest_gap": gaps.high,
        "mean_gap": gaps.mean,
        "median_gap": accounts.median(activity.gap),
        "burstiness": ratio(gaps.deviation, gaps.mean),
        "longest_gap_share": ratio(gaps.high, lifespan),
        "busiest_hour": accounts.spread(activity.recent(HOUR)).high,
        "busiest_day_share": ratio(accounts.spread(activity.recent(DAY)).high, count),
        "first_day_share": accounts.mean(age < DAY),
        "first_week_share": accounts.mean(age < 7 * DAY),
        "hour_entropy": _entropy(accounts.distinct(hours)),
        "wait_to_first_send": sends.low,
        "last_send_after_receipt": sends.high - receipts.high,
        "sends_after_receipts": sends.mean - receipts.mean,
    }


def _flow(activity: Activity, incoming: Features, outgoing: Features) -> Features:
    accounts, is_out, drained = activity.accounts, activity.outgoing, activity.drained
    turns = accounts.steps(is_out)
    held = only(activity.held, turns > 0)
    holding = accounts.spread(held)
    peak = accounts.spread(activity.balance).high
    send_positions = accounts.spread(only(accounts.positions, is_out))
    return {
        "transfers": accounts.sizes.astype(np.float64),
        "turnover": incoming["value"] + outgoing["value"],
        "sent_share": accounts.mean(is_out),
        "sent_over_received": ratio(outgoing["value"], incoming["value"]),
        "net_value": incoming["value"] - outgoing["value"],
        "peak_balance": peak,
        "final_balance": accounts.last(activity.balance),
        "peak_share": ratio(peak, incoming["value"]),
        "drained": accounts.mean(np.minimum(drained, 1)),
        "emptied_share": accounts.mean(only((drained >= EMPTIED) & (drained <= 1.01), drained > 0)),
        "overdrawn_share": accounts.mean(only(drained > 1.01, drained > 0)),
        "forwarded_in_minutes": ratio(accounts.sum(activity.forwarded[0]), incoming["value"]),
        "forwarded_in_day": ratio(accounts.sum(activity.forwarded[1]), incoming["value"]),
        "shortest_hold": holding.low,
        "longest_hold": holding.high,
        "median_hold": accounts.median(held),
        "turn_share": accounts.mean(np.abs(turns)),
        "receipts_before_send": send_positions.low,
        "send_position": ratio(send_positions.mean + 1, accounts.sizes),
        "ends_by_sending": accounts.last(is_out),
        "last_gap": accounts.last(activity.gap),
        "left_by_sweep": accounts.median(only(activity.balance, (drained > 0.5) & (drained <= 1))),
    }


def _mix(activity: Activity, incoming: Features, outgoing: Features) -> Features:
    accounts, is_out = activity.accounts, activity.outgoing
    parties = accounts.distinct(activity.party).segments.sizes.astype(np.float64)
    assets = accounts.distinct(activity.asset).segments.sizes.astype(np.float64)
    calls = accounts.sum(activity.kind == Kind.CALL)
    return {
        "parties": parties,
        "mutual_parties": incoming["parties"] + outgoing["parties"] - parties,
        "fan_in": ratio(incoming["parties"], outgoing["parties"]),
        "assets": assets,
        "assets_kept": assets - outgoing["assets"],
        "calls": calls,
        "call_share": ratio(calls, accounts.sum(is_out)),
        "dust_sent": accounts.sum(activity.kind == Kind.DUST),
    }
