"""What a list says about each of its accounts."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.arrays import rows_where, sum_by, with_columns
from engine.chains.addresses import fold_case
from engine.investigate.legs import asset_names, brief_legs
from engine.investigate.sizes import group_totals
from engine.investigate.standings import Standing, standing
from engine.parties import dealings, parties_of
from engine.parties.payments import as_frame, as_times
from engine.store import REASON_SEPARATOR, Ledger, WorkspaceLike, is_among, keys_of
from engine.wording import counted, period

LONGEST_SUMMED_HISTORY = 100_000
_RECEIVED, _SENT, _AT_RISK = _SIDES = range(3)


def summarise(workspace: WorkspaceLike, accounts: Iterable[str], *, sum_hubs: bool = False) -> pd.DataFrame:
    """`Standing.describe` with these columns too.

    `role` and `top_reason`; `sentence`, which says what the account did, with amounts and dates; `at_stake`,
    all that it received, in words; and `at_risk`, the money at risk in words, with `at_risk_size` to sort by.

    A page of hubs would take seconds to add up, so without `sum_hubs` their transfers are counted instead.
    """
    return _summary(standing(workspace), tuple(map(fold_case, accounts)), sum_hubs).copy()


def services(workspace: WorkspaceLike, accounts: Iterable[str]) -> pd.DataFrame:
    """Those of these accounts that are services, indexed by account, in the columns of `Parties.services`."""
    names = list(map(fold_case, accounts))
    by_key = dict(zip(keys_of(names).tolist(), names, strict=True))
    found = parties_of(workspace).services(np.array(list(by_key), np.int64))
    return found.set_axis(pd.Index(found.index.map(by_key), dtype="str", name="account"))


@lru_cache(maxsize=8)
def _summary(state: Standing, accounts: tuple[str, ...], sum_hubs: bool) -> pd.DataFrame:
    described = state.describe(accounts)
    keys = described.key.to_numpy()
    scene = state.parties.scene(keys, state.flagged_keys)
    known = (
        described[described.in_data & state.ledger.kind.has_amounts].drop_duplicates("key").set_index("key")
    )
    hubs = known[(known.received + known.sent > LONGEST_SUMMED_HISTORY) & (not sum_hubs)]
    summed = known.index.difference(hubs.index)

    own = _dealings(state.ledger, tuple(summed))
    flows = _flows(state, own, scene.at_risk)
    sentences = {key: _sentence(*(side.get(key) for side in flows)) for key in summed}
    at_stake = {key: flow.moved for key, flow in flows[_RECEIVED].items()}
    for key, hub in hubs.iterrows():
        when = " " + period(hub.first_seen, hub.last_seen)
        sentences[key] = f"Has {counted(hub.received, 'transfer')} in and {hub.sent:,} out{when}."
        if hub.received:
            at_stake[key] = counted(hub.received, "transfer")

    at_risk = flows[_AT_RISK].items()
    return described.assign(
        role=scene.roles(keys).to_pandas().array,
        top_reason=described.reasons.map(lambda text: text.split(REASON_SEPARATOR)[0], na_action="ignore"),
        sentence=described.key.map(sentences).astype("str"),
        at_stake=described.key.map(at_stake).astype("str"),
        at_risk=described.key.map({key: flow.moved for key, flow in at_risk}).astype("str"),
        at_risk_size=described.key.map({key: flow.size for key, flow in at_risk}).astype(float),
    )


@lru_cache(maxsize=32)
def _dealings(ledger: Ledger, keys: tuple[int, ...]) -> pd.DataFrame:
    return dealings(ledger, as_frame(ledger, brief_legs(ledger, *keys)))


class _Flow(NamedTuple):
    """Some of an account's dealings in one direction."""

    moved: str
    size: float
    when: str
    outgoing: bool
    others: int
    all_suspects: bool
    largest: str  # the counterparty, in words
    is_most: bool

    @property
    def words(self) -> str:
        way = "to" if self.outgoing else "from"
        if self.others == 1:
            return f"{self.moved} {way} {self.largest}"
        most = f" (most {way} {self.largest})" if self.is_most else ""
        return (
            f"{self.moved} {way} {counted(self.others, 'suspect' if self.all_suspects else 'account')}{most}"
        )


def _flows(state: Standing, own: pd.DataFrame, at_risk: pd.DataFrame) -> list[dict[Hashable, _Flow]]:
    """For each of `_SIDES`, the `dealings` added up for each key."""
    flows: list[dict[Hashable, _Flow]] = [{} for _ in _SIDES]
    sides = [
        with_columns(own, key=own.index, side=np.where(own.outgoing, _SENT, _RECEIVED)),
        with_columns(at_risk, key=at_risk.index, side=_AT_RISK),
    ]
    rows = pd.concat(sides, ignore_index=True)
    if rows.empty:
        return flows
    by = ["key", "side"]
    totals = sum_by(rows, [*by, "asset"], ["amount", "size", "transfers", "value_usd"], ("first", "last"))
    totals = totals.sort_values("size", ascending=False, kind="stable")
    times = {name: as_times(totals[name]) for name in ("first", "last")}
    totals = group_totals(totals.assign(name=asset_names(state.ledger, totals.asset), **times), by)

    pairs = sum_by(rows, [*by, "outgoing", "counterparty"], ["size"])
    pairs = with_columns(pairs, suspect=is_among(pairs.counterparty.to_numpy(), state.suspects))
    each = sum_by(pairs, by, ["suspect"], ("size", "size"))
    each = each[by].assign(size=each["last"], others=each.rows, all_suspects=each.suspect == each.rows)
    largest = rows_where(pairs, np.isin(pairs["size"], each["size"])).merge(each, on=[*by, "size"])
    largest = largest.sort_values(["outgoing", "counterparty"]).drop_duplicates(by)
    called = state.parties.introduced(largest.counterparty.to_numpy(), largest.suspect.to_numpy())
    largest = largest.assign(called=called)
    for row in totals.merge(largest.rename(columns={"size": "top"}), on=by).to_dict("records"):
        flows[row["side"]][row["key"]] = _Flow(
            *(row["moved"], row["size"], " " + period(row["first"], row["last"]), row["outgoing"]),
            *(row["others"], row["all_suspects"], row["called"], row["top"] > row["size"] / 2),
        )
    return flows


def _sentence(received: _Flow | None, sent: _Flow | None, at_risk: _Flow | None) -> str:
    """The money at risk comes first."""
    first = at_risk or received or sent
    if first is None:
        return "Has made and received no payment."
    if first.outgoing:
        return f"Sent {first.words}{first.when}" + (f", and received {received.words}." if received else ".")
    return f"Received {first.words}{first.when}" + (f", and sent {sent.words}." if sent else ".")
