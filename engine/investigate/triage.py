"""The review queue: the ranking, filtered on the server and read a page at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.errors import LedgerhoundError
from engine.investigate.exports import ranking_chunks
from engine.investigate.flags.findings import RED_FLAG_DEPTH, keys_with_red_flag
from engine.investigate.searching import name_matches
from engine.investigate.sizes import asset_totals, group_totals
from engine.investigate.standings import Standing, standing
from engine.investigate.transfers import PAYMENTS, asset_keys, brief_legs, instant
from engine.store import REASON_SEPARATOR, VERDICTS, Ledger, WorkspaceLike
from engine.store.keys import Keys

QUEUE_STATUSES = ("unreviewed", "flagged", *VERDICTS, "known fraud", "known normal", "thin history", "all")
ASSET_SCAN_TRANSFERS = 3_000_000


@dataclass(frozen=True)
class QueueFilter:
    """By default, the accounts that no list or verdict has settled, less services and thin histories."""

    status: str = "unreviewed"  # "flagged" is the flagged part of those
    min_score: float = 0
    since: date | None = None  # of the last activity; both days count
    until: date | None = None
    asset: str | None = None
    red_flag: str | None = None  # a key of `RED_FLAGS`
    name: str = ""  # a prefix, or a shortened name
    step: int | None = None  # in a transaction graph


@dataclass(frozen=True, eq=False)
class Queue:
    state: Standing
    rows: Keys  # of the run's scores, most suspicious first
    checked: int | None  # if set, only this many top accounts were checked for the asset or red flag

    def __len__(self) -> int:
        return len(self.rows)

    def accounts(self, offset: int = 0, limit: int = 50) -> list[str]:
        return self.state.require_run().scores["account"].take(self.rows[offset : offset + limit]).to_pylist()

    def position(self, account: str) -> int:
        """How many accounts of the queue outrank this one, which need not be in it any more."""
        run = self.state.require_run()
        ranks, own = run.scores["rank"].to_numpy(), run.scores_of([account])["rank"]
        return bisect_left(self.rows, own.iloc[0], key=ranks.__getitem__) if len(own) else 0

    def neighbours(self, account: str) -> tuple[str | None, str | None]:
        """The accounts before and after this one."""
        position = self.position(account)
        later = [name for name in self.accounts(position, 2) if name != account]
        return self.accounts(position - 1, 1)[0] if position else None, later[0] if later else None

    def chunks(self) -> Iterator[pa.Table]:
        """All of it in the columns of the ranking's export, for `write_csv`."""
        return ranking_chunks(self.state, self.rows)


def review_queue(workspace: WorkspaceLike, only: QueueFilter | None = None) -> Queue:
    return _queue(standing(workspace), only or QueueFilter())


def queue_counts(workspace: WorkspaceLike) -> dict[str, int]:
    """How many accounts each of `QUEUE_STATUSES` holds."""
    return _counts(standing(workspace))


def summarise(workspace: WorkspaceLike, accounts: Iterable[str]) -> pd.DataFrame:
    """`Standing.describe` with `top_reason` and `at_stake`: the payments that it received, in words."""
    state = standing(workspace)
    described = state.describe(accounts)
    return described.assign(
        top_reason=described.reasons.map(lambda text: text.split(REASON_SEPARATOR)[0], na_action="ignore"),
        at_stake=described.key.map(_received(state.ledger, tuple(described.key))),
    )


@lru_cache(maxsize=8)
def _queue(state: Standing, only: QueueFilter) -> Queue:
    if only.status not in QUEUE_STATUSES:
        raise LedgerhoundError(f"{only.status!r} is not a status. Choose from {', '.join(QUEUE_STATUSES)}.")
    scores, ledger = state.require_run().scores, state.ledger
    keys = scores["key"].to_numpy()
    wanted = _with_status(state, only.status)
    if only.min_score:
        wanted &= scores["score"].to_numpy() >= only.min_score
    if only.since or only.until:
        last_seen = ledger.accounts["last_seen"].to_numpy()[
            ledger.rows(keys) if state.unscored else slice(None)
        ]
        wanted &= last_seen >= instant(only.since or date.min)
        wanted &= last_seen < instant(only.until or date.max) + np.timedelta64(1, "D")
    if only.step and ledger.is_transaction_graph:
        wanted &= ledger.steps[ledger.rows(keys)] == only.step
    if only.name.strip():
        wanted &= name_matches(scores["account"], only.name.strip())
    rows = state.ranked_rows[wanted[state.ranked_rows]]
    checked = None
    # Transfers are stored by account, so these two filters cost a read for each account that they check.
    if only.asset:
        if ledger.manifest.counts["transfers"] > ASSET_SCAN_TRANSFERS:
            rows, checked = _top(rows)
        legs = ledger.legs(keys[rows], ["account", "asset"])
        holders = legs["account"].filter(pc.is_in(legs["asset"], pa.array(asset_keys(ledger, [only.asset]))))
        rows = rows[np.isin(keys[rows], holders.unique())]
    if only.red_flag:
        rows, cut = _top(rows)
        checked = checked or cut
        rows = rows[np.isin(keys[rows], keys_with_red_flag(state.workspace, only.red_flag, keys[rows]))]
    return Queue(state, rows, checked)


def _top(rows: Keys) -> tuple[Keys, int | None]:
    return rows[:RED_FLAG_DEPTH], RED_FLAG_DEPTH if len(rows) > RED_FLAG_DEPTH else None


@lru_cache(maxsize=4)
def _counts(state: Standing) -> dict[str, int]:
    return {status: int(np.count_nonzero(_with_status(state, status))) for status in QUEUE_STATUSES}


def _with_status(state: Standing, status: str) -> NDArray[np.bool_]:
    run, verdicts, labels = state.require_run(), state.verdicts, state.labels

    def among(*keys: Keys | pd.Index) -> NDArray[np.bool_]:
        rows = run.rows(np.concatenate(keys))
        mask = np.zeros(len(run.scores), bool)
        mask[rows[rows >= 0]] = True
        return mask

    if status == "all":
        return np.ones(len(run.scores), bool)
    if status == "service":
        tagged = np.setdiff1d(state.service_keys, verdicts.index)
        return among(verdicts.index[verdicts.verdict == status], tagged)
    if status in VERDICTS:
        return among(verdicts.index[verdicts.verdict == status])
    if status.startswith("known"):
        return among(labels.index[labels == int(status == "known fraud")].difference(verdicts.index))
    unsettled = ~among(labels.index, verdicts.index, state.service_keys)
    if status == "flagged":
        return unsettled & among(state.flagged_keys)
    return unsettled & (run.scores["thin"].to_numpy() == (status == "thin history"))


@lru_cache(maxsize=32)
def _received(ledger: Ledger, keys: tuple[int, ...]) -> pd.Series:
    if ledger.is_transaction_graph:
        return pd.Series(dtype="str")
    legs, _ = PAYMENTS.split(ledger, brief_legs(ledger, *keys))
    legs = legs.filter(pc.and_not(pc.not_equal(legs["account"], legs["counterparty"]), legs["outgoing"]))
    return group_totals(asset_totals(ledger, legs, ["account"]), ["account"]).set_index("account").moved
