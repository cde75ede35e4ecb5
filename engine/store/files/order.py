"""Putting legs in `LEG_ORDER`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.store.keys import FEW_KEYS, KEY_BITS, Keys, is_among
from engine.store.schema import LEG_ORDER
from engine.store.texts import packed, unpacked


def sort_legs(legs: pa.Table) -> pa.Table:
    return gather(legs, _leg_order(legs)) if len(legs) else legs


def _leg_order(legs: pa.Table) -> Keys:
    """Sorts a packed number of account, time and row, and compares other columns only where that ties."""
    numbers, accounts = pd.factorize(legs["account"].to_numpy(), sort=True, size_hint=FEW_KEYS)
    times = legs["timestamp"].to_numpy().view(np.int64)
    times = times - times.min()
    row_bits = len(legs).bit_length()
    time_bits = max(KEY_BITS - len(accounts).bit_length() - row_bits, 0)
    times >>= max(int(times.max()).bit_length() - time_bits, 0)
    numbers <<= time_bits
    numbers |= times
    numbers <<= row_bits
    numbers |= np.arange(len(legs))
    numbers.sort()  # several times as fast as `argsort`
    order = numbers & (1 << row_bits) - 1
    numbers >>= row_bits
    is_repeat = numbers[1:] == numbers[:-1]
    tied = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat))
    columns = [name for name in LEG_ORDER if name in legs.column_names]
    ties = legs.select(columns).take(order[tied])
    order[tied] = order[tied][pc.sort_indices(ties, [(name, "ascending") for name in columns]).to_numpy()]
    return order


def gather(table: pa.Table, rows: Keys) -> pa.Table:
    """`take` for rows that are known to exist, in about half the time."""
    places = pa.array(rows.astype(np.int32))
    columns = [unpacked(pc.take(packed(column), places, boundscheck=False)) for column in table.columns]
    return pa.table(columns, schema=table.schema)


def merge_legs(segments: list[pa.Table]) -> pa.Table:
    """Each is sorted and has legs. Of the first, only those that a later leg may precede are compared."""
    first, later = segments[0], pa.concat_tables(segments[1:])
    accounts, times = first["account"].to_numpy(), first["timestamp"].to_numpy().view(np.int64)
    others, since = later["account"].to_numpy(), later["timestamp"].to_numpy().view(np.int64).min()
    is_moving = times >= since
    is_moving[is_moving] = is_among(accounts[is_moving], others)
    staying = np.flatnonzero(~is_moving)
    moving = np.append(np.flatnonzero(is_moving), np.arange(len(later)) + len(first))
    both = pa.concat_tables(segments)
    compared = [name for name in LEG_ORDER if name in both.column_names]
    rows = pa.concat_tables([first.select(compared).filter(is_moving), later.select(compared)])
    order = _leg_order(rows)
    places = np.searchsorted(accounts[staying], rows["account"].to_numpy()[order], "right")
    # What comes before every change, often most of a hub, is not even copied.
    settled = min(places[0], moving[0])
    order = np.insert(staying[settled:], places - settled, moving[order])
    return pa.concat_tables([first[:settled], gather(both[settled:], order - settled)])
