"""From the rows that files show to transfers, so that one movement counts once.

Rows of one reading are separate transfers, unless they share their source's id. Rows of different readings
are paired off where they are alike. The result depends only on the rows, so both partitions of a transfer
reach the same one, and taking a reading away leaves what the others would have given.
"""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine.store.keys import Keys, is_among, mix, reference_keys
from engine.store.schema import LEGS, MERGED, with_defaults
from engine.store.spellings import Asset
from engine.store.write.identity import content_keys, pair_keys, rounded_amounts
from engine.store.write.likeness import Movement, Row, is_vague, rounding_of, significant_digits

_LENT = ("value_usd", "memo", "block", "position", "fee", "method")
_COMPARED_DIGITS = 9
_MINUTE = 60_000_000
_VOID = np.iinfo(np.int32).max  # the revision of a row that has not arrived as a transfer
_COPY = ["content", "pair", "reading"]


@dataclass(frozen=True)
class Resolved:
    legs: pa.Table
    copies: pa.Table  # every row that is not itself among the legs
    first_readings: NDArray[np.int32]  # for each leg, the earliest that shows it


def may_repeat(rows: pa.Table, tx: Keys) -> NDArray[np.bool_]:
    """The rows that share their accounts and a hash or time with another. The rest need no resolving."""
    pairs = pair_keys(rows)
    repeats = (tx != 0) & _is_repeated(pairs + 2 * tx) if tx.any() else np.zeros(len(tx), bool)
    return repeats if tx.all() else repeats | _is_repeated(_instants(rows, pairs))


def without_overlaps(incoming: pa.Table) -> pa.Table:
    """A row counts as often as any one `part` of its file has it."""
    if "part" not in incoming.column_names:
        return incoming
    alike = ["id", "outgoing", "reading", "source_id"]
    rows = with_defaults(incoming, alike).to_pandas().assign(part=incoming["part"].fill_null(0).to_numpy())
    rows["turn"] = rows.groupby([*alike, "part"], sort=False).cumcount()
    return incoming.filter(~rows.duplicated([*alike, "turn"]).to_numpy())


def void_failed(rows: pa.Table, failed: Keys, revision: int) -> tuple[pa.Table, pa.Table, Keys]:
    """The rows that may move something; the copies that do not; and the readings of those that are news."""
    is_void = np.zeros(len(rows), bool)
    if len(failed):
        is_void = is_among(reference_keys(rows["tx_hash"]), failed)
    live, void = rows.filter(~is_void), rows.filter(is_void)
    live = _with(live, revision=np.minimum(live["revision"].to_numpy(), revision))
    if len(void) == 0:
        return live, void, np.zeros(0, np.int64)
    news = void["reading"].to_numpy()[void["outgoing"].to_numpy() & (void["revision"].to_numpy() != _VOID)]
    return live, _with(_numbered(void, describe_rows(void), _COPY), revision=np.full(len(void), _VOID)), news


def resolve(rows: pa.Table, assets: dict[int, Asset], known: pa.Table) -> Resolved:
    """`rows` has the columns of `LEGS`. A transfer among the `known` legs keeps its revision."""
    if len(rows) == 0:
        return Resolved(rows, rows, np.zeros(0, np.int32))
    frame = _best_first(rows, assets)
    frame["leader"] = _leaders(frame, assets)
    is_leader = (frame.leader == frame.index).to_numpy()
    leaders = frame[is_leader]
    place = (np.cumsum(is_leader) - 1)[frame.leader]  # of each row's transfer among the legs

    legs = _numbered(rows.take(leaders.row.to_numpy()), leaders, ["content", "pair"])
    is_merged = np.zeros(len(legs), bool)
    for name in (*_LENT, "timestamp") if len(leaders) < len(frame) else ():
        # A spreadsheet drops the seconds of a time.
        has = (
            frame.time % _MINUTE != 0 if name == "timestamp" else rows[name].is_valid().to_numpy()[frame.row]
        )
        lenders = _first_of(place[has], frame.row[has].to_numpy(), leaders.row.to_numpy())
        is_merged |= lenders != leaders.row.to_numpy()
        legs = _with(legs, **{name: rows[name].take(lenders)})

    earliest = frame[["reading", "revision"]].groupby(place).min()
    before = pd.Series(known["revision"].to_numpy(), leg_keys(known)).reindex(leg_keys(legs))
    revisions = np.fmin(earliest.revision.to_numpy(), before.to_numpy()).astype(np.int32)
    legs = _with(legs, revision=revisions, reading=np.where(is_merged, MERGED, leaders.reading))

    is_copy = ~is_leader | is_merged[place]
    copies = _numbered(rows.take(frame.row.to_numpy()[is_copy]), frame[is_copy], _COPY)
    return Resolved(legs, _with(copies, revision=revisions[place[is_copy]]), earliest.reading.to_numpy())


def leg_keys(legs: pa.Table) -> Keys:
    # Both legs of a transfer can lie in one partition.
    return legs["id"].to_numpy() * 2 + legs["outgoing"].to_numpy()


def describe_rows(rows: pa.Table) -> pd.DataFrame:
    """The numbers by which rows are compared."""
    amount = rows["amount"].to_numpy()
    return pd.DataFrame(
        {name: rows[name].to_numpy() for name in ("reading", "revision", "source_id", "asset", "occurrence")}
        | {name: reference_keys(rows[text]) for name, text in (("tx", "tx_hash"), ("nft", "nft_id"))}
        | {"pair": pair_keys(rows), "content": content_keys(rows), "row": np.arange(len(rows))}
        | {"time": rows["timestamp"].to_numpy().view(np.int64), "amount": amount}
        | {"digits": significant_digits(amount, _COMPARED_DIGITS)[0], "rounding": rounding_of(amount)}
    )


def _as_rows(frame: pd.DataFrame, assets: dict[int, Asset]) -> list[Row]:
    columns = {name: frame[name].tolist() for name in Row._fields}
    columns["asset"] = [assets[key] for key in columns["asset"]]
    return list(map(Row._make, zip(*columns.values(), strict=True)))


def _best_first(rows: pa.Table, assets: dict[int, Asset]) -> pd.DataFrame:
    """A row with a hash, then with a contract, then with more digits, then of an earlier reading."""
    frame = describe_rows(rows)
    vague = frame.asset.isin([key for key in frame.asset.unique() if is_vague(assets[key])])
    length = np.log10(significant_digits(frame.amount.to_numpy())[0].clip(min=1)).astype(int)
    frame = frame.iloc[
        np.lexsort((frame.occurrence, frame.content, frame.reading, -length, vague, frame.tx == 0))
    ]
    is_repeat = (frame.source_id != 0) & frame.duplicated(["pair", "content", "reading", "source_id"])
    return frame[~is_repeat].reset_index(drop=True)


def _leaders(frame: pd.DataFrame, assets: dict[int, Asset]) -> Keys:
    """For each row, the best row that shows its transfer."""
    leaders = frame.index.to_numpy().copy()
    frame = frame.assign(group=_groups(frame))
    is_stranger = frame.reading != frame.groupby("group").reading.transform("first")
    frame = frame[frame.group.isin(frame.group[is_stranger])]
    # Mostly each file has the row once, and they all agree.
    firsts = frame.assign(first=frame.index).groupby("group")[["first", "content"]].transform("first")
    ids = frame.groupby("group").source_id.transform("max")
    is_odd = frame.duplicated(["group", "reading"]) | (frame.content != firsts.content)
    is_odd |= (frame.source_id != 0) & (frame.source_id != ids)
    leaders[frame.index] = firsts["first"]

    odd = frame[frame.group.isin(frame.group[is_odd])]
    # Rows that can be told apart choose first.
    odd = odd.iloc[np.lexsort((odd.source_id == 0, odd.tx == 0, odd.group))]
    for _, members in groupby(zip(odd.group, odd.index, _as_rows(odd, assets), strict=True), itemgetter(0)):
        for numbers in _pair_off([(number, row) for _, number, row in members]):
            leaders[numbers] = min(numbers)
    return leaders


def _pair_off(rows: list[tuple[int, Row]]) -> list[list[int]]:
    found: list[tuple[Movement, list[int]]] = []
    for number, row in rows:
        hosts = [each for each in found if each[0].admits(row)]
        if not hosts:
            found.append((Movement(row, set(), set(), 0), []))
        movement, numbers = min(hosts, key=lambda each: each[0].distance(row)) if hosts else found[-1]
        movement.add(row)
        numbers.append(number)
    return [numbers for _, numbers in found]


def _groups(frame: pd.DataFrame) -> Keys:
    """Rows that may be one transfer: those of a transaction, and those of a bare row's time and amount."""
    pair, nft, tx, time = (frame[name].to_numpy() for name in ("pair", "nft", "tx", "time"))
    instants = mix(pair, nft, time, rounded_amounts(frame.amount.to_numpy()))
    groups = np.where(tx != 0, mix(pair, nft, tx), instants)
    linked = np.flatnonzero((tx != 0) & is_among(instants, instants[tx == 0]))
    if len(linked) == 0:
        return groups
    from scipy.sparse import coo_array, csgraph

    nodes, keys = pd.factorize(np.concatenate([groups, instants[linked]]))
    links = coo_array((np.ones(len(linked)), (nodes[linked], nodes[len(groups) :])), (len(keys), len(keys)))
    return csgraph.connected_components(links, directed=False)[1][nodes[: len(groups)]]


def _instants(rows: pa.Table, pairs: Keys) -> Keys:
    return mix(pairs, rows["timestamp"].to_numpy().view(np.int64), rounded_amounts(rows["amount"].to_numpy()))


def _is_repeated(keys: Keys) -> NDArray[np.bool_]:
    ordered = np.sort(keys)
    return is_among(keys, ordered[1:][ordered[1:] == ordered[:-1]])


def _first_of(places: Keys, values: Keys, otherwise: Keys) -> Keys:
    found, firsts = np.unique(places, return_index=True)
    chosen = otherwise.copy()
    chosen[found] = values[firsts]
    return chosen


def _numbered(rows: pa.Table, frame: pd.DataFrame, alike: list[str]) -> pa.Table:
    occurrence = frame.groupby(alike, sort=False).cumcount().to_numpy()
    return _with(rows, id=frame.content.to_numpy() + occurrence, occurrence=occurrence)


def _with(rows: pa.Table, **columns: object) -> pa.Table:
    return pa.table({name: columns.get(name, rows[name]) for name in LEGS.names}).cast(LEGS)
