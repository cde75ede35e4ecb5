"""Where each account stands now: its score in the latest run, under today's labels and verdicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.arrays import at_rows
from engine.chains.addresses import fold_case
from engine.errors import LedgerhoundError
from engine.parties import Parties, Scene, listed_labels, parties_of
from engine.store import (
    NOT_FRAUD_VERDICTS,
    SCORES,
    VERDICTS,
    Casebook,
    Keys,
    Ledger,
    Run,
    Workspace,
    WorkspaceLike,
    find,
    keys_of,
)

_SCORE_COLUMNS = ["rank", "score", "thin", "reasons"]
_ACTIVITY_COLUMNS = ["received", "sent", "first_seen", "last_seen"]
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.int8(): pd.Int8Dtype(), pa.bool_(): pd.BooleanDtype()}


@dataclass(frozen=True, eq=False)
class Standing:
    """Get one from `standing`, which returns the same object until the data, run or casebook changes."""

    workspace: Workspace
    ledger: Ledger
    run: Run | None
    parties: Parties
    revision: int  # of the casebook

    def require_run(self) -> Run:
        if self.run is None:
            raise LedgerhoundError(
                f"{self.workspace.root} has no ranking yet. `ledgerhound train` makes one."
            )
        return self.run

    @property
    def unscored(self) -> int:
        """How many accounts came after the latest run."""
        return len(self.ledger.keys) - (len(self.run.scores) if self.run else 0)

    @property
    def verdicts(self) -> pd.DataFrame:
        """`Casebook.verdicts`, indexed by key."""
        return self.parties.verdicts

    @property
    def labels(self) -> pd.Series:
        return self.parties.labels

    @property
    def known_fraud(self) -> Keys:
        return self.parties.known_fraud

    @cached_property
    def _unflagged(self) -> pd.Series:
        """By key, why an account that the run flags is no longer flagged: what people have said since."""
        flagged, parties = flagged_by(self.run), self.parties
        reasons = {
            "it is a known victim": parties.known_victims,
            "it is a service": parties.declared.index.to_numpy(),
            **{
                f"an analyst marked it as {verdict}": parties.with_verdict(verdict)
                for verdict in NOT_FRAUD_VERDICTS
            },
        }
        why = pd.concat(
            pd.Series(reason, flagged[find(keys, flagged) >= 0], "str") for reason, keys in reasons.items()
        )
        return why[~why.index.duplicated(keep="last")]

    @cached_property
    def flagged_keys(self) -> Keys:
        """Ascending keys of the accounts that the run flags, less those that people have since cleared."""
        return np.setdiff1d(flagged_by(self.run), self._unflagged.index.to_numpy())

    def flagged(self, keys: Keys) -> NDArray[np.bool_]:
        return find(self.flagged_keys, keys) >= 0

    @cached_property
    def suspects(self) -> Keys:
        """Ascending keys of the accounts that are known or shown as fraud."""
        return self.parties.suspects(self.flagged_keys)

    def is_suspect(self, keys: Keys) -> NDArray[np.bool_]:
        return find(self.suspects, keys) >= 0

    @cached_property
    def scene(self) -> Scene:
        """Of all accounts. It reads every suspect's history, so for a few, ask `parties.scene`."""
        return self.parties.scene(flagged=self.flagged_keys)

    @cached_property
    def ladder(self) -> list[tuple[str, Keys]]:
        """Each status with its accounts' ascending keys. The last that has an account holds."""
        parties = self.parties
        return [
            ("flagged", self.flagged_keys),
            ("known normal", parties.known_normal),
            ("victim", parties.known_victims),
            ("service", parties.declared.index.to_numpy()),
            ("known fraud", self.known_fraud[self.is_suspect(self.known_fraud)]),
            *((verdict, parties.with_verdict(verdict)) for verdict in VERDICTS),
        ]

    def withheld(self, keys: Keys) -> pa.Array:
        """Why each account is not flagged though its score is high enough, or null."""
        scores, rows = self._scores(keys)
        return pc.coalesce(_look_up(self._unflagged, keys, pa.string()), at_rows(scores["withheld"], rows))

    def _scores(self, keys: Keys) -> tuple[pa.Table, Keys]:
        """The run's scores, and each key's row in them or -1."""
        return (
            (self.run.scores, self.run.rows(keys))
            if self.run
            else (SCORES.empty_table(), np.full(len(keys), -1))
        )

    def labels_of(self, keys: Keys) -> pa.Array:
        """1, 0 or null for each key."""
        return _look_up(self.labels, keys, pa.int8())

    def verdicts_of(self, keys: Keys) -> pa.Array:
        return _look_up(self.verdicts.verdict, keys, pa.string())

    def step_column(self, keys: Keys) -> dict[str, pa.Array]:
        """The column `step` in a transaction graph, and no column elsewhere."""
        if self.ledger.kind.has_dates:
            return {}
        return {"step": at_rows(pa.array(self.ledger.steps, pa.int64()), self.ledger.rows(keys))}

    def describe(self, accounts: Iterable[str]) -> pd.DataFrame:
        """A row for each of a screenful of accounts, indexed by name, with nulls for what is unknown.

        `status` is from the `ladder`, else "unreviewed". No history is read, so for roles see `summarise`.
        """
        names = pd.Index(list(map(fold_case, accounts)), dtype="str", name="account")
        keys = keys_of(names.tolist())
        scores, score_rows = self._scores(keys)
        account_rows = self.ledger.rows(keys)
        columns = {
            **{name: at_rows(scores[name], score_rows) for name in _SCORE_COLUMNS},
            **{name: at_rows(self.ledger.accounts[name], account_rows) for name in _ACTIVITY_COLUMNS},
            **self.step_column(keys),
            "name": self.parties.names(keys),
            "sanction": _look_up(self.parties.sanctions.warning, keys, pa.string()),
            "withheld": self.withheld(keys),
            "label": self.labels_of(keys),
            "verdict": self.verdicts_of(keys),
            "verdict_reason": _look_up(self.verdicts.reason, keys, pa.string()),
        }
        frame = pa.table(columns).to_pandas(types_mapper=_NULLABLE.get).set_axis(names)
        steps = self.ladder[::-1]
        status = np.select(
            [find(own, keys) >= 0 for _, own in steps], [name for name, _ in steps], "unreviewed"
        )
        return frame.assign(
            key=keys,
            in_data=account_rows >= 0,
            flagged=self.flagged(keys),
            thin=frame.thin.fillna(False).astype(bool),
            status=pd.array(status, "str"),
        )


def standing(workspace: WorkspaceLike) -> Standing:
    workspace = Workspace.open(workspace)
    revision = Casebook(workspace).revision()
    return _standing(workspace, workspace.ledger(), workspace.latest_run(), parties_of(workspace), revision)


def money_standing(workspace: WorkspaceLike, purpose: str) -> Standing:
    """`standing`, for a purpose that a transaction graph cannot serve."""
    state = standing(workspace)
    state.ledger.require_amounts(purpose)
    return state


_standing = lru_cache(maxsize=4)(Standing)


@lru_cache(maxsize=4)
def ranked_rows(run: Run) -> Keys:
    """The rows of the run's scores, most suspicious first."""
    ranks = run.scores["rank"].to_numpy()
    rows = np.empty(len(ranks), np.int64)
    rows[ranks - 1] = np.arange(len(ranks))
    return rows


@lru_cache(maxsize=4)
def flagged_by(run: Run | None) -> Keys:
    """The keys that the run flags, whatever verdicts say, most suspicious first."""
    scores = run.scores if run else SCORES.empty_table()
    return scores.select(["key", "rank"]).filter(scores["flagged"]).sort_by("rank")["key"].to_numpy()


def listed_fraud(ledger: Ledger) -> Keys:
    """Ascending keys of the accounts that an ingested list calls fraud."""
    labels = listed_labels(ledger)
    return np.sort(labels.index[labels == 1])


def _look_up(values: pd.Series, keys: Keys, kind: pa.DataType) -> pa.Array:
    return at_rows(pa.array(values, kind), values.index.get_indexer(pd.Index(keys)))
