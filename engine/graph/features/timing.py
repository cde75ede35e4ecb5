"""When an account was active: its lifespan, its bursts and its silences."""

import numpy as np

from engine.graph.activity import DAY, HOUR
from engine.graph.features.behaviour import BEHAVIOUR, Behaviour, Legs, entropy
from engine.graph.kernels import Floats
from engine.graph.segments import only, or_zero, ratio


def _hour_entropy(behaviour: Behaviour) -> Floats:
    time = behaviour.legs.time
    hours = behaviour.accounts.distinct(np.floor(time / HOUR) - 24 * np.floor(time / DAY))
    return entropy(hours.segments, hours.counts, behaviour.count)


def _last_age(legs: Legs) -> Floats:
    return legs.accounts.last(legs.age)


def _mean_age(legs: Legs) -> Floats:
    return legs.mean(legs.habits.age)


add = BEHAVIOUR.add
add("lifespan", lambda b: b.accounts.last(b.legs.age), "lifespan")
add("active_days", lambda b: only(b.sums.days.sum(axis=0), b.count > 0), "lifespan")
add("transfers_per_day", lambda b: or_zero(b.count / b["active_days"]), "bursts")
add("shortest_gap", lambda b: b.gaps.low, "bursts")
add("longest_gap", lambda b: b.gaps.high, "lifespan")
add("mean_gap", lambda b: b.gaps.mean, "bursts")
add("median_gap", lambda b: b.gaps.median, "bursts")
add("burstiness", lambda b: ratio(b.gaps.deviation, b.gaps.mean), "bursts")
add("longest_gap_share", lambda b: ratio(b.gaps.high, b["lifespan"]), "bursts")
add("busiest_hour", lambda b: b.peaks.hour, "bursts")
add("busiest_day_share", lambda b: ratio(b.peaks.day, b.count), "bursts")
add("first_day_share", lambda b: b.mean(b.habits.first_day), "lifespan")
add("first_week_share", lambda b: b.mean(b.habits.first_week), "lifespan")
add("hour_entropy", _hour_entropy, "hours of activity")
add("wait_to_first_send", lambda b: b.sent.accounts.first(b.sent.age), "holding time")
add("last_send_after_receipt", lambda b: _last_age(b.sent) - _last_age(b.received), "holding time")
add("sends_after_receipts", lambda b: _mean_age(b.sent) - _mean_age(b.received), "holding time")
