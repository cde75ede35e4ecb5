"""Reading one published state of a workspace. Later changes never alter what a `Ledger` returns."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.arrays import ascending, at_rows
from engine.chains.addresses import normalise_hash
from engine.errors import LedgerhoundError
from engine.store.assets import (
    USAGE_COLUMNS,
    Kind,
    asset_usage,
    classify,
    holdings_of,
    profile_assets,
    with_worth,
)
from engine.store.files.manifest import Manifest
from engine.store.files.order import merge_legs
from engine.store.files.segments import read_matching, read_newer, read_segment, read_table, segment_index
from engine.store.keys import Keys, find, keys_of, partition_of, reference_keys
from engine.store.kinds import KINDS, WorkspaceKind
from engine.store.read.excerpts import EXCERPT_COLUMNS, Excerpt, latest_excerpt
from engine.store.read.values import VALUE_COLUMNS, Prices, usd_values
from engine.store.schema import HASHES, LEG_ORDER, LEGS, TABLES, conform
from engine.store.spellings import respelt
from engine.workers import workers

_BOOKKEEPING = ("occurrence", "source_id", "reading", "revision")
LEG_COLUMNS = [*(name for name in LEGS.names if name not in _BOOKKEEPING), "kind"]
NUMBER_COLUMNS = [
    *("account", "counterparty", "outgoing", "asset", "timestamp"),
    *("amount", "value_usd", "kind", "id"),
]
"""What most questions need. Text is most of a ledger's bytes."""
_DERIVED = {"value_usd", "kind"}
_MANY_KEYS = 2_000


@dataclass(frozen=True, eq=False)
class Ledger:
    """Transfers by account. With a `cutoff`, legs and asset statistics are as they were before that time."""

    folder: Path
    manifest: Manifest
    cutoff: datetime | None = None

    def __getstate__(self) -> dict[str, Any]:
        # A cluster worker maps the tables itself; only the asset statistics are dear to recompute.
        return {name: getattr(self, name) for name in ("folder", "manifest", "cutoff", "assets")}

    def before(self, cutoff: datetime) -> "Ledger":
        return Ledger(self.folder, self.manifest, cutoff)

    def table(self, name: str) -> pa.Table:
        """One of the side tables of `schema.TABLES`; empty if nothing has filled it."""
        file = self.manifest.tables.get(name)
        if file is None:
            return TABLES[name].empty_table()
        table = read_table(self.folder / file)
        return table if table.schema == TABLES[name] else conform(table, TABLES[name])

    @cached_property
    def accounts(self) -> pa.Table:
        return self.table("accounts")

    @cached_property
    def keys(self) -> Keys:
        """Every account's key, ascending."""
        return self.accounts["key"].to_numpy()

    @property
    def kind(self) -> WorkspaceKind:
        return KINDS[self.manifest.kind]

    def require_amounts(self, purpose: str) -> None:
        if not self.kind.has_amounts:
            raise LedgerhoundError(
                f"{purpose} needs amounts and account histories. This workspace is a graph of transactions "
                "with given features, and has neither."
            )

    @cached_property
    def steps(self) -> NDArray[np.int16]:
        """In a transaction graph, each account's step, counted from 1."""
        return self.table("nodes")["step"].to_numpy()

    @cached_property
    def given_feature_names(self) -> list[str]:
        return self.table("feature_names")["name"].to_pylist()

    @cached_property
    def given_features(self) -> NDArray[np.float32]:
        """In a transaction graph, [accounts, features]; NaN where the file had none."""
        values = pc.list_flatten(self.table("nodes")["features"]).to_numpy()
        return values.reshape(len(self.steps), len(self.given_feature_names))

    @cached_property
    def assets(self) -> pd.DataFrame:
        """The assets table, indexed by key."""
        assets = self.table("assets").to_pandas().set_index("key")
        if self.cutoff is None:
            assets = with_worth(assets)
            # Format 1 took some money for spam.
            return assets.assign(is_spam=assets.is_spam & ~assets.is_money)
        usages = (
            asset_usage(holdings_of(self.partition(number, USAGE_COLUMNS))) for number in self.partitions
        )
        prices = self.respelt(self.table("prices"))
        priced = prices.filter(pc.less(prices["timestamp"], self.cutoff))["asset"].unique().to_numpy()
        return profile_assets(assets, usages, priced)

    @cached_property
    def prices(self) -> Prices:
        return Prices.of(self.assets, self.respelt(self.table("prices")))

    def respelt(self, rows: pa.Table) -> pa.Table:
        """Rows with an `asset` as it was stored, with the key that it has in `assets`."""
        return respelt(rows, self._aliases)

    @cached_property
    def _aliases(self) -> pa.Table:
        return self.table("aliases")

    @cached_property
    def _valuations(self) -> pa.Table:
        return self.table("valuations")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The ingested labels, indexed by account."""
        return self.table("labels").to_pandas().set_index("account")

    @cached_property
    def data_hash(self) -> str:
        """Identifies the transfers and labels, whatever files or order they came in."""
        labels = self.labels.label.sort_index().to_csv(lineterminator="\n")
        content = f"{self.manifest.counts['transfers']} {self.manifest.checksum} {labels}"
        content += str(len(self.keys)) if self.kind.has_given_features else ""
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def partitions(self) -> range:
        return range(len(self.manifest.legs))

    def rows(self, keys: Keys) -> Keys:
        """Each key's row in `accounts`, or -1."""
        if len(keys) < _MANY_KEYS or (keys[1:] >= keys[:-1]).all():
            return find(self.keys, keys)
        order = np.argsort(keys)  # Searching in order keeps to the processor's cache.
        rows = np.empty_like(order)
        rows[order] = find(self.keys, keys[order])
        return rows

    def names(self, keys: Keys) -> pa.ChunkedArray:
        """Each key's account name, or null."""
        return at_rows(self.accounts["account"], self.rows(keys))

    def times_seen(self, keys: Keys, which: Literal["first_seen", "last_seen"]) -> Keys:
        """In microseconds, for accounts that are here."""
        return self.accounts[which].to_numpy().view(np.int64)[self.rows(keys)]

    def __contains__(self, account: str) -> bool:
        return bool(self.rows(keys_of([account]))[0] >= 0)

    def asset_rows(self, keys: Keys) -> Keys:
        """Each asset's row in `assets`."""
        assets = self.assets.index.to_numpy()
        if len(keys) < _MANY_KEYS:
            return np.searchsorted(assets, keys)
        codes, distinct = pd.factorize(keys, size_hint=len(assets))
        return np.searchsorted(assets, distinct)[codes]

    def partition(self, number: int, columns: Sequence[str] = LEG_COLUMNS, in_order: bool = True) -> pa.Table:
        """All legs of one partition. See `legs`."""
        return self._read({number: None}, columns, in_order=in_order)

    def legs(
        self,
        keys: Keys,
        columns: Sequence[str] = LEG_COLUMNS,
        ids: Keys | None = None,
        latest: int | None = None,
        in_order: bool = True,
    ) -> pa.Table:
        """The legs of these accounts, in `LEG_ORDER`. Where that does not matter, saying so spares a column.

        For a hub, ask for few columns, only some `ids`, or only each account's `latest` so many.
        `value_usd` is the full valuation, null where unpriced, and `kind` holds `Kind` numbers.
        """
        return self._read(
            self._by_partition(keys), columns, ids, latest, in_order=in_order or latest is not None
        )

    def _by_partition(self, keys: Keys) -> dict[int, Keys]:
        keys = ascending(keys)
        numbers, starts = np.unique(partition_of(keys, self.manifest.partition_bits), return_index=True)
        return dict(zip(numbers, np.split(keys, starts)[1:], strict=True))

    def take_excerpt(self, keys: Keys) -> Excerpt:
        """Make later reads of these accounts quick. Other processes have that from a run that keeps it."""
        by_partition = self._by_partition(keys)
        wanted = {name: own for number, own in by_partition.items() for name in self.manifest.legs[number]}
        earlier = self._excerpt
        with workers() as pool:
            rows = pool.map(
                lambda name: earlier.read(self.folder / name, EXCERPT_COLUMNS, wanted[name]), wanted
            )
            segments = {name: table.combine_chunks() for name, table in zip(wanted, rows, strict=True)}
        excerpt = vars(self)["_excerpt"] = Excerpt(ascending(keys), segments)
        return excerpt

    @cached_property
    def _excerpt(self) -> Excerpt:
        return latest_excerpt(self.run_folders)

    @property
    def run_folders(self) -> list[Path]:
        return [self.folder.parent / "runs" / id for id in self.manifest.runs]

    def counterparties(self, keys: Keys) -> Keys:
        """Of each leg of these accounts, in any order."""
        return self.legs(keys, ["counterparty"], in_order=False)["counterparty"].to_numpy()

    @property
    def revision(self) -> int:
        """Grows with each change of the transfers."""
        return self.manifest.revision

    def added_since(self, revision: int, columns: Sequence[str] = LEG_COLUMNS) -> pa.Table:
        """Like `legs`, for the transfers that arrived after that `revision`. The cost follows their number.

        Another row of a transfer that was already here is no arrival. Format 1's have revision 0.
        """
        return self._read(
            dict.fromkeys(self.partitions), columns, scan=partial(read_newer, revision=revision)
        )

    def matching(self, text: str, test: Callable[[pa.Array], pa.Array], columns: Sequence[str]) -> pa.Table:
        """The legs whose column `text` passes the test, in any order. That column is read whole."""
        scan = partial(read_matching, text=text, test=test)
        return self._read(dict.fromkeys(self.partitions), columns, scan=scan, in_order=False)

    def load_indexes(self) -> None:
        """Otherwise the first read of each segment pays for its index."""
        for name in chain.from_iterable(self.manifest.legs):
            segment_index(self.folder / name)

    def describe(self, legs: pa.Table) -> pd.DataFrame:
        """Legs with all `LEG_COLUMNS` as people read them: names for keys, and a sender and a receiver."""
        own, other = (self.names(legs[side].to_numpy()) for side in ("account", "counterparty"))
        assets = self.assets.loc[legs["asset"].to_numpy()]
        frame = legs.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return frame.assign(
            id=legs["id"].to_numpy(),
            account=own.to_pandas(),
            counterparty=other.to_pandas(),
            sender=pc.if_else(legs["outgoing"], own, other).to_pandas(),
            receiver=pc.if_else(legs["outgoing"], other, own).to_pandas(),
            asset_key=assets.index,
            asset=assets.name.array,
            symbol=assets.symbol.array,
            asset_contract=assets.contract.array,
            chain=assets.chain.array,
            kind=np.array([kind.name.lower() for kind in Kind])[legs["kind"].to_numpy()],
        )

    def history(self, accounts: Iterable[str]) -> pd.DataFrame:
        """Every leg of these accounts, described."""
        return self.describe(self.legs(keys_of(accounts)))

    def transaction(self, tx_hash: str) -> pd.DataFrame:
        """The transfers of one transaction, described from their senders' side."""
        tx_hash = normalise_hash(tx_hash)
        key = reference_keys(pa.array([tx_hash]))
        segments = self.manifest.hashes[partition_of(key, self.manifest.partition_bits)[0]]
        found = [read_segment(self.folder / name, HASHES.names, key) for name in segments]
        senders = pa.concat_tables([HASHES.empty_table(), *found])["account"].to_numpy()
        brief = self.legs(senders, ["id", "tx_hash"])
        legs = self.legs(senders, ids=brief["id"].filter(pc.equal(brief["tx_hash"], tx_hash)).to_numpy())
        return self.describe(legs.filter(legs["outgoing"]))

    def _read(
        self,
        keys_by_partition: Mapping[int, Keys | None],
        columns: Sequence[str],
        ids: Keys | None = None,
        latest: int | None = None,
        scan: Callable[[Path, list[str]], pa.Table] | None = None,
        in_order: bool = True,
    ) -> pa.Table:
        needed = {"account", *columns}
        if ids is not None:
            needed.add("id")
        if needed & _DERIVED:
            needed |= {*VALUE_COLUMNS}
        if self.cutoff is not None:
            needed.add("timestamp")
        if in_order and any(len(self.manifest.legs[number]) > 1 for number in keys_by_partition):
            needed.add("timestamp")
        stored = [name for name in LEGS.names if name in needed]
        # Where legs are dropped afterwards, the latest of the rest may lie anywhere.
        last_stored = latest if self.cutoff is None and ids is None else None

        def segments(number: int, names: list[str]) -> list[pa.Table]:
            keys, paths = (
                keys_by_partition[number],
                (self.folder / name for name in self.manifest.legs[number]),
            )
            if scan is not None:
                return [scan(path, names) for path in paths]
            if keys is not None and len(keys) > 1 and ids is None and latest is None:
                return [self._excerpt.read(path, names, keys) for path in paths]
            return [read_segment(path, names, keys, ids, last_stored) for path in paths]

        def read(number: int) -> list[pa.Table]:
            found = segments(number, stored)
            if len(filled := [table for table in found if len(table)]) < 2 or not in_order:
                return filled
            if (joined := _one_after_another(filled)) is not None:
                return [joined]
            orders = segments(number, LEG_ORDER)
            tables = (
                pa.table({name: (table if name in needed else order)[name] for name in {*stored, *LEG_ORDER}})
                for table, order in zip(found, orders, strict=True)
            )
            return [merge_legs([table for table in tables if len(table)]).select(stored)]

        with workers() as pool:
            each = pool.map if len(keys_by_partition) > 1 else map
            tables = list(chain.from_iterable(each(read, keys_by_partition)))
        legs = pa.concat_tables(tables) if tables else LEGS.empty_table().select(stored)
        if self.cutoff is not None:
            legs = legs.filter(pc.less(legs["timestamp"], self.cutoff))
        if latest is not None and len(legs) > latest:
            accounts = legs["account"].to_numpy()
            legs = legs.filter(np.append(accounts[:-latest] != accounts[latest:], np.ones(latest, bool)))
        if "asset" in needed:
            legs = self.respelt(legs)
        return (self._derive(legs) if needed & _DERIVED else legs).select(columns)

    def _derive(self, legs: pa.Table) -> pa.Table:
        values = usd_values(legs, self.prices, self._valuations)
        asset_rows = self.asset_rows(legs["asset"].to_numpy())
        kinds = classify(self.assets, asset_rows, legs["amount"].to_numpy(), values)
        legs = legs.drop_columns("value_usd").append_column("value_usd", pa.array(values, from_pandas=True))
        return legs.append_column("kind", pa.array(kinds))


def _one_after_another(segments: list[pa.Table]) -> pa.Table | None:
    """Their legs in `LEG_ORDER` if each only continues the histories of those before, as most do."""
    legs = pa.concat_tables(segments)
    accounts, times = legs["account"].to_numpy(), legs["timestamp"].to_numpy()
    order = np.argsort(accounts, kind="stable")
    segment = np.repeat(np.arange(len(segments), dtype=np.int8), list(map(len, segments)))[order]
    seams = np.flatnonzero(segment[1:] != segment[:-1])
    before, after = order[seams], order[seams + 1]
    if ((accounts[before] == accounts[after]) & (times[before] >= times[after])).any():
        return None
    return legs if (before < after).all() else legs.take(order)
