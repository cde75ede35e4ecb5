"""The one answer to who an account is. Who knows best wins: an analyst, a list, the directory, inference."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine.arrays import Mask, ascending, at_rows
from engine.chains.addresses import fold_case
from engine.chains.words import PERSON
from engine.parties import names
from engine.parties.batches import rows_of, transfer_counts
from engine.parties.dealings import remembered_dealings
from engine.parties.inference import Inferred, shapes_of
from engine.parties.kinds import DEPOSIT_ADDRESS, as_services
from engine.parties.payments import LATEST_TRANSFERS
from engine.parties.roles import Scene
from engine.store import (
    VERDICT_LABELS,
    Casebook,
    Keys,
    Ledger,
    Run,
    Workspace,
    WorkspaceLike,
    find,
    is_among,
    keys_of,
)
from engine.wording import short

NOBODY: Keys = np.empty(0, np.int64)
INFERRED_AT_ONCE_TRANSFERS = 400_000
"""In a ledger this small, inferring everything costs no more than a few separate questions."""
MOST_EXCERPTED_SHARE = 0.1
"""Of all legs. Where suspects have more, a copy of theirs would save little reading."""
_WHY = {
    names.ANALYST: "An analyst marked it as one.",
    names.TAG: "A tag names it.",
    names.DIRECTORY: "The directory names it.",
    names.CHAIN: "Part of the chain: nobody controls it.",
}


@dataclass(frozen=True, eq=False)
class Parties:
    """Get one from `parties_of`. Keys may be of any accounts, and None means all those of the ledger.

    A question costs what its accounts' histories do, and what was inferred is kept until the ledger changes.
    """

    ledger: Ledger
    verdicts: pd.DataFrame  # `Casebook.verdicts`, with the column `account`, by ascending key
    given_names: pd.DataFrame  # `Casebook.names`
    listed_labels: pd.Series  # the ingested labels, by key

    def on(self, ledger: Ledger) -> "Parties":
        return self if ledger is self.ledger else replace(self, ledger=ledger)

    def before(self, cutoff: datetime) -> "Parties":
        """Inferred from the transfers before this time."""
        return self.on(self.ledger.before(cutoff))

    @cached_property
    def unlabelled(self) -> "Parties":
        """As if nobody had been labelled or judged, for an evaluation that must not see its answers."""
        return replace(self, verdicts=self.verdicts[:0], listed_labels=self.listed_labels[:0])

    @cached_property
    def labels(self) -> pd.Series:
        """1 or 0 by key, for the accounts that a list or a verdict has settled."""
        given = self.verdicts.verdict.map(VERDICT_LABELS).dropna().astype(np.int8)
        return pd.concat([self.listed_labels[~self.listed_labels.index.isin(given.index)], given])

    @cached_property
    def known_fraud(self) -> Keys:
        """Ascending keys of the accounts that a list or a verdict calls fraud."""
        return np.sort(self.labels.index.to_numpy()[self.labels.to_numpy() == 1])

    @cached_property
    def known_normal(self) -> Keys:
        return np.sort(self.labels.index.to_numpy()[self.labels.to_numpy() == 0])

    @cached_property
    def known_victims(self) -> Keys:
        """Ascending keys of the accounts that a tag or a verdict calls victims."""
        tagged = np.setdiff1d(names.lists_of(self.ledger).victims, self.known_fraud)
        return np.union1d(tagged, self.with_verdict("victim"))

    def with_verdict(self, *verdicts: str) -> Keys:
        return self.verdicts.index[self.verdicts.verdict.isin(verdicts)].to_numpy()

    def suspects(self, flagged: Keys = NOBODY) -> Keys:
        """Ascending keys of known fraud, and of those `flagged` that nobody has said are anything else."""
        keys = ascending(self.known_fraud, flagged)
        return keys[find(self._not_suspects, keys) < 0]

    @cached_property
    def _not_suspects(self) -> Keys:
        return ascending(self.known_normal, self.known_victims, self.declared.index)

    @cached_property
    def _said(self) -> pd.DataFrame:
        given = self.given_names
        given = names.as_names(
            given.assign(source=given.analyst, date=given.time.dt.strftime("%Y-%m-%d")), names.ANALYST
        )
        said, is_removed = names.lists_of(self.ledger).names, given["name"].isna()
        return names.overruled(said[~said.index.isin(given.index[is_removed])], given[~is_removed])

    @cached_property
    def named(self) -> pd.DataFrame:
        """Every account that has a name, by key: account, name, kind, operator, said_by, source, date."""
        named = self._said.dropna(subset="name")
        return named.assign(kind=self.declared.kind.reindex(named.index))

    def names(self, keys: Keys) -> pa.Array:
        """Each account's name, or null."""
        return at_rows(self._names, find(self.named.index.to_numpy(), keys))

    def called_like(self, text: str) -> Keys:
        """Ascending keys of the accounts whose name holds this text, in any case."""
        return self.named.index[self.named["name"].str.contains(text, case=False, regex=False)].to_numpy()

    def called(self, keys: Keys) -> pd.Series:
        """What to call each of these accounts of the ledger in a sentence: its name, or its short address."""
        distinct, rows = np.unique(keys, return_inverse=True)
        addresses = pd.Series(map(short, self.ledger.names(distinct).to_pylist()), dtype="str")
        return self.names(distinct).to_pandas().fillna(addresses).take(rows).reset_index(drop=True)

    def introduced(self, keys: Keys, is_flagged: Mask | bool = False) -> list[str]:
        """What each is `called`, after what it is where a name does not say."""
        services = self.services(keys)
        services = services[services["name"].isna()]
        kinds = ((services.operator + " ").fillna("") + services.kind).reindex(keys).fillna("")
        what = np.select(
            [find(self.known_fraud, keys) >= 0, is_flagged],
            ["known fraud", "flagged"],
            kinds.to_numpy(object),
        )
        return [f"{kind} {name}".strip() for kind, name in zip(what, self.called(keys), strict=True)]

    @cached_property
    def _names(self) -> pa.Array:
        return pa.array(self.named["name"].tolist(), pa.string())

    @property
    def sanctions(self) -> pd.DataFrame:
        """By key: account, source, date, lifted (when the sanctions were), warning."""
        return names.lists_of(self.ledger).sanctions

    def is_sanctioned(self, keys: Keys) -> Mask:
        """On a list, and not known to have been taken off it."""
        return is_among(keys, self._sanctioned)

    @cached_property
    def _sanctioned(self) -> Keys:
        return self.sanctions.index[self.sanctions.lifted.isna()].to_numpy()

    @cached_property
    def fraud_or_sanctioned(self) -> Keys:
        """Ascending keys of what an account can be exposed to."""
        return ascending(self.suspects(), self._sanctioned)

    def is_suspected(self, keys: Keys) -> Mask:
        """Whether a tag voices a suspicion, which is no label."""
        return find(names.lists_of(self.ledger).suspected, keys) >= 0

    @cached_property
    def declared(self) -> pd.DataFrame:
        """The services that need no inference, in the columns of `services`."""
        said = self._said[self._said.kind.notna() & (self._said.kind != PERSON)]
        # A list gives way to an analyst, and does not deny that what it calls sanctioned is a service.
        gives_way = said.index[(said.kind_by == names.ANALYST) | said.index.isin(self.sanctions.index)]
        fraud = np.union1d(np.setdiff1d(self.known_fraud, gives_way), self.with_verdict("fraud"))
        said = said[~said.index.isin(fraud)]

        marked = self.verdicts[(self.verdicts.verdict == "service") & ~self.verdicts.index.isin(said.index)]
        marked = marked.assign(
            kind="service",
            name=self._said["name"].reindex(marked.index),
            source=marked.analyst,
            date=marked.time.dt.strftime("%Y-%m-%d"),
        )
        marked = names.as_names(marked.assign(operator=marked["name"]), names.ANALYST)
        found = pd.concat([names.chain_accounts(), said, marked])
        found = found[~found.index.duplicated()].sort_index()
        return as_services(found.assign(inferred=False, why=found.kind_by.map(_WHY)))

    def is_open(self, keys: Keys) -> Mask:
        """Whether it is left to inference to say if the account is a service."""
        return (find(self._settled, keys) < 0) & (self.ledger.rows(keys) >= 0) & self.ledger.kind.has_amounts

    @cached_property
    def _settled(self) -> Keys:
        people = self._said.index[self._said.kind == PERSON]
        return ascending(self.declared.index, people, self.known_fraud, self.known_victims)

    def services(self, keys: Keys | None = None) -> pd.DataFrame:
        """Those that are services, by ascending key.

        Columns: kind, name, operator (who runs it), custodial (whether they can freeze funds and name a
        customer), inferred, source, date, why (a sentence).
        """
        keys = self.ledger.keys if keys is None else keys
        wanted, inferred = ascending(keys), self._inferred(keys)
        declared = rows_of(self.declared, wanted)
        found = wanted[find(inferred.keys, wanted) >= 0]
        return pd.concat([declared, inferred.services(found)]).sort_index() if len(found) else declared

    def is_service(self, keys: Keys | None = None) -> Mask:
        keys = self.ledger.keys if keys is None else keys
        return find(ascending(self.declared.index, self._inferred(keys).keys), keys) >= 0

    @cached_property
    def services_version(self) -> bytes:
        """With one ledger, it changes whenever the services may, which most verdicts leave as they are."""
        decided = ascending(self.verdicts.index, keys_of(self.given_names.account.tolist()))
        shapes = shapes_of(self.ledger)
        shaped = ascending(shapes.hubs.among(decided).index, shapes.sweepers.among(decided).index)
        declared = pd.util.hash_pandas_object(self.declared[["kind", "operator"]]).to_numpy()
        return b"".join(part.tobytes() for part in (declared, shaped, self.is_open(shaped)))

    def deposit_addresses(self, keys: Keys) -> Keys:
        """The ascending keys of those that are. It spares asking whether the others are hubs."""
        services = self.services(
            ascending(shapes_of(self.ledger).sweepers.among(keys[self.is_open(keys)]).index)
        )
        return services.index[services.kind == DEPOSIT_ADDRESS].to_numpy()

    def service_chance(self, keys: Keys | None = None) -> NDArray[np.float32]:
        """1 for a service. For others, how like a hub they are, from 0 to a half."""
        keys = self.ledger.keys if keys is None else keys
        chance = self.is_service(keys).astype(np.float32)
        doubtful = np.flatnonzero((chance == 0) & self.is_open(keys))
        hubs = shapes_of(self.ledger).hubs.among(keys[doubtful])
        chance[doubtful] = hubs.chance.reindex(keys[doubtful], fill_value=0).clip(upper=0.5)
        return chance

    def _inferred(self, keys: Keys) -> Inferred:
        """Those among these keys, and perhaps others."""
        is_small = self.ledger.manifest.counts["transfers"] <= INFERRED_AT_ONCE_TRANSFERS
        if is_small or keys is self.ledger.keys:
            return self._all_inferred
        keys = ascending(keys)
        return _inferred_of(self, *keys.tolist()) if len(keys) <= 1 else Inferred(self, keys)

    @cached_property
    def _all_inferred(self) -> Inferred:
        return Inferred(self, self.ledger.keys)

    def keep_in(self, run: Run, flagged: Keys) -> None:
        """Read every history now, so that no page or export has to while the data stays as it is."""
        ledger, suspects = self.ledger, self.suspects(flagged)
        if not ledger.kind.has_amounts:
            return
        self.is_service()
        suspects = suspects[ledger.rows(suspects) >= 0]
        # A long history fills row groups of its own, and is soon read where it lies.
        counts = transfer_counts(ledger, suspects)
        is_short = counts < LATEST_TRANSFERS
        if 0 < counts[is_short].sum() <= MOST_EXCERPTED_SHARE * 2 * ledger.manifest.counts["transfers"]:
            for name, table in ledger.take_excerpt(suspects[is_short]).tables().items():
                run.put_table(name, table)
        shapes, dealings = shapes_of(ledger), remembered_dealings(ledger)
        dealings.among(suspects)
        for search in (shapes.hubs, shapes.sweepers, dealings):
            search.keep_in(run)

    def roles(self, keys: Keys | None = None, flagged: Keys = NOBODY) -> pa.Array:
        """One of `ROLES` or null for each account. `flagged` are the keys that a run flags."""
        return self.scene(keys, flagged).roles(self.ledger.keys if keys is None else keys)

    def scene(self, keys: Keys | None = None, flagged: Keys = NOBODY) -> Scene:
        return Scene(self, self.suspects(flagged), keys)

    def describe(self, accounts: Iterable[str], flagged: Keys = NOBODY) -> pd.DataFrame:
        """By account: name, role, kind, operator, source, date, why, sanction (a warning)."""
        index = pd.Index(list(map(fold_case, accounts)), dtype="str", name="account")
        keys = keys_of(index.tolist())
        services, named = self.services(keys).reindex(keys), self.named.reindex(keys)
        is_service = services.kind.notna()
        columns = {
            "name": named["name"],
            "role": self.roles(keys, flagged).to_pandas(),
            **{name: services[name] for name in ("kind", "operator")},
            **{name: services[name].where(is_service, named[name].array) for name in ("source", "date")},
            "why": services.why,
            "sanction": self.sanctions.warning.reindex(keys),
        }
        return pd.DataFrame({name: column.array for name, column in columns.items()}, index, dtype="str")


@lru_cache(maxsize=8)
def _inferred_of(parties: Parties, *key: int) -> Inferred:
    """A page asks about its account many times."""
    return Inferred(parties, np.array(key, np.int64))


def parties_of(workspace: WorkspaceLike) -> Parties:
    """The same object is returned until the data, a verdict or a name changes."""
    workspace = Workspace.open(workspace)
    return _parties(workspace, workspace.ledger(), Casebook(workspace).revision())


@lru_cache(maxsize=4)
def _parties(workspace: Workspace, ledger: Ledger, _revision: int) -> Parties:
    casebook = Casebook(workspace)
    verdicts = names.by_key(casebook.verdicts().reset_index())
    now, known = Parties(ledger, verdicts, casebook.names(), listed_labels(ledger)), _latest(ledger)
    # Most of what happens in a casebook, such as a note or a handled alert, says nothing of who is who.
    for last in known[:]:  # Another thread may replace it meanwhile.
        if last.verdicts.equals(now.verdicts) and last.given_names.equals(now.given_names):
            return last
    known[:] = [now]
    return now


@lru_cache(maxsize=4)
def _latest(_: Ledger) -> list[Parties]:
    return []


@lru_cache(maxsize=4)
def listed_labels(ledger: Ledger) -> pd.Series:
    """The ingested labels, by key."""
    return ledger.labels.label.set_axis(keys_of(ledger.labels.index.tolist()))
