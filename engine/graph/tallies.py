"""What runs of legs add up to, in one pass: whole histories, their slices, or their parts in a step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import DAY, HOUR, Activity
from engine.graph.kernels import Flags, Floats, Rows, add_each, kernel, rows_of
from engine.graph.segments import Segments
from engine.store import Kind

ROUND_DIGITS = 2
EMPTIED, OVERDRAWN = 0.9, 1.01
_CALL = Kind.CALL.value


class Tally(NamedTuple):
    """What one leg adds, or the sums as [2, runs]: of the legs received, and of those sent."""

    transfers: Any
    value: Any
    parties: Any
    new_parties: Any  # that the account had not met before in that direction
    tokens: Any
    round: Any
    digits: Any
    size: Any
    size_squared: Any
    calls: Any
    emptied: Any
    overdrawn: Any
    forwarded: Any  # within a day
    days: Any


class Habits(NamedTuple):
    """Like a `Tally`, of what is asked only of whole histories. Numba takes at most 15 fields by name."""

    age: Any
    turns: Any  # from receiving to sending, or back
    first_day: Any
    first_week: Any
    around_midnight: Any  # the time of day as a point on a circle, so that 23:00 lies beside 01:00
    around_six: Any
    with_digits: Any
    coin_digits: Any
    coins_with_digits: Any
    token_size: Any
    tokens_with_size: Any
    drained: Any
    with_drained: Any
    draining: Any
    forwarded: Any  # within ten minutes


class Peaks(NamedTuple):
    """The most that each account ever had: of money, and of transfers within an hour and within a day."""

    balance: Floats
    hour: Floats
    day: Floats


def tally(legs: Activity, runs: Segments) -> Floats:
    """[the fields of `Tally`, 2, runs]."""
    totals, met_in = np.zeros((len(Tally._fields), 2 * len(runs))), np.full(len(legs.links.firsts), -1)
    measures = legs.value, legs.size, legs.digits, legs.drained, legs.forwarded[1]
    marks = legs.outgoing, legs.is_token, legs.opens_day
    _tally(runs.bounds, legs.links.groups, met_in, legs.kind, *marks, *measures, totals)
    return totals.reshape(len(totals), 2, len(runs))


def habits(legs: Activity) -> tuple[Habits, Peaks]:
    count = len(legs.accounts)
    totals, peaks = np.zeros((len(Habits._fields), 2 * count)), np.full((len(Peaks._fields), count), np.nan)
    days = legs.time / DAY
    angle = ((days - np.floor(days)) * (2 * np.pi)).astype(np.float32)
    measures = legs.time, legs.size, legs.digits, legs.drained, legs.forwarded[0], legs.balance
    marks = legs.outgoing, legs.is_token
    _habits(legs.accounts.bounds, *marks, *measures, np.cos(angle), np.sin(angle), totals, peaks)
    return Habits(*totals.reshape(len(totals), 2, count)), Peaks(*peaks)


@kernel
def _tally(
    bounds: Rows,
    links: Rows,
    met_in: Rows,
    kinds: NDArray[np.int8],
    outgoing: Flags,
    is_token: Flags,
    opens_day: Flags,
    values: Floats,
    sizes: Floats,
    digit_counts: Floats,
    drainings: Floats,
    forwarded: Floats,
    totals: Floats,
) -> None:
    runs = len(bounds) - 1
    for run in range(runs):
        for row in rows_of(bounds, run):
            link, size, digits, drained = np.uint64(links[row]), sizes[row], digit_counts[row], drainings[row]
            last_met, met_in[link] = met_in[link], run
            leg = Tally(
                transfers=1.0,
                value=values[row],
                parties=1.0 * (last_met != run),
                new_parties=1.0 * (last_met < 0),
                tokens=1.0 * is_token[row],
                round=1.0 * (digits <= ROUND_DIGITS),
                digits=digits,
                size=size,
                size_squared=size * size,
                calls=1.0 * (kinds[row] == _CALL),
                emptied=1.0 * ((drained >= EMPTIED) & (drained <= OVERDRAWN)),
                overdrawn=1.0 * (drained > OVERDRAWN),
                forwarded=forwarded[row],
                days=1.0 * opens_day[row],
            )
            add_each(totals, run + runs * outgoing[row], leg)


@kernel
def _habits(
    bounds: Rows,
    outgoing: Flags,
    is_token: Flags,
    times: Floats,
    sizes: Floats,
    digit_counts: Floats,
    drainings: Floats,
    forwarded: Floats,
    balances: Floats,
    cosines: Floats,
    sines: Floats,
    totals: Floats,
    peaks: Floats,
) -> None:
    accounts = len(bounds) - 1
    for account in range(accounts):
        first, peak, in_hour, in_day = np.uint64(bounds[account]), 0.0, np.uint64(0), np.uint64(0)
        if bounds[account] == bounds[account + 1]:
            continue
        began, was_sent = times[first], outgoing[first]
        for row in rows_of(bounds, account):
            time, size, digits, drained = times[row], sizes[row], digit_counts[row], drainings[row]
            is_sent, token = outgoing[row], 1.0 * is_token[row]
            leg = Habits(
                age=time - began,
                turns=1.0 * (is_sent != was_sent),
                first_day=1.0 * (time - began < DAY),
                first_week=1.0 * (time - began < 7 * DAY),
                around_midnight=1.0 * cosines[row],
                around_six=1.0 * sines[row],
                with_digits=1.0 * (digits > 0),
                coin_digits=(1 - token) * digits,
                coins_with_digits=(1 - token) * (digits > 0),
                token_size=token * size,
                tokens_with_size=token * (size == size),
                drained=1.0 if drained > 1 else drained,
                with_drained=1.0 * (drained == drained),
                draining=1.0 * (drained > 0),
                forwarded=forwarded[row],
            )
            add_each(totals, account + accounts * is_sent, leg)
            # A record can only be broken by one leg at a time.
            in_hour += np.uint64(times[row - in_hour] >= time - HOUR)
            in_day += np.uint64(times[row - in_day] >= time - DAY)
            peak, was_sent = np.fmax(peak, balances[row]), is_sent
        peaks[0, account], peaks[1, account], peaks[2, account] = peak, in_hour, in_day
