"""One all-or-nothing change to a workspace. New files count for nothing until the manifest names them."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial, reduce
from operator import xor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.progress import Progress, silent
from engine.store.assets import asset_usage, profile_assets
from engine.store.files.checksums import name_by_checksum
from engine.store.files.leftovers import scratch_folder
from engine.store.files.manifest import Manifest
from engine.store.files.segments import new_name, write_table
from engine.store.keys import Keys, column_keys, is_among
from engine.store.read.ledger import Ledger
from engine.store.schema import AS_READ, TABLES, UNRECORDED, conform
from engine.store.spellings import spellings_by_key, unify
from engine.store.write.accounts import merge_accounts
from engine.store.write.failures import pairs_in, restate_failures
from engine.store.write.hashes import index_hashes
from engine.store.write.merge import Merge, Merged
from engine.store.write.partitions import Partition, partition_bits
from engine.store.write.provenance import Provenance
from engine.store.write.spill import Spill, in_chunks, spill
from engine.workers import thread_count, workers

_SORTING = "Sorting transfers by account"


class Change:
    """Get one from `Workspace.change()`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.has_dropped_legs = False  # so that a transfer may have gone, or have another id
        self.has_overturned = False  # a stored row's transaction now counts as failed, or no longer
        self.earliest_added: pd.Timestamp | None = None  # no added transfer is older
        self.voided: Counter[int] = Counter()  # by reading: rows found to be of failed transactions

    @property
    def ledger(self) -> Ledger:
        """The workspace with everything changed so far."""
        return Ledger(self.folder, self.manifest)

    def update(self, **fields: Any) -> None:
        """Set fields of the manifest, such as `simulated=True`."""
        self.manifest = replace(self.manifest, **fields)

    def put_table(self, name: str, table: pa.Table) -> None:
        """Replace a side table."""
        table = conform(table, TABLES[name])
        if table.equals(self.ledger.table(name)):
            return
        # Where no file's row was overruled, one file serves as both tables.
        read = self.ledger.table(AS_READ[name]) if name in AS_READ else None
        if read and table.equals(read.select(table.column_names)):
            file = self.manifest.tables[AS_READ[name]]
        else:
            write_table(path := self.folder / new_name(name, "arrow"), table)
            file = name_by_checksum(path)
        self.update(tables=self.manifest.tables | {name: file})
        if name in ("accounts", "labels"):
            self._count_accounts()
        if name == "prices":
            aliases = self.ledger.table("aliases")
            usages = [asset_usage(partition.holdings(), aliases) for partition in self.partitions()]
            self._put_assets(self.ledger.assets, usages)

    def new_readings(self, count: int) -> range:
        self.update(readings=self.manifest.readings + count)
        return range(self.manifest.readings - count + 1, self.manifest.readings + 1)

    def partitions(self, bits: int = 0) -> list[Partition]:
        bits = max(bits, self.manifest.partition_bits)
        return [Partition(self.folder, self.manifest, bits, number) for number in range(1 << bits)]

    def add_transfers(
        self,
        tables: Iterable[pa.Table],
        progress: Progress = silent,
        scheduler: str | None = None,
        provenance: Callable[[], Provenance] | None = None,
    ) -> Counter[int]:
        """Add the rows, and return how many new transfers each `source` brought.

        The tables have the columns of `TRANSFERS`; absent ones are null. They are read one at a time.
        Then `provenance` says whose they are and what they replace. Without it, each source is a new reading.
        """
        with workers(scheduler) as pool, scratch_folder(self.folder) as scratch:
            spills = list(_spill_all(pool, Path(scratch), tables))
            sources = max((spill.spellings.source.max() + 1 for spill in spills), default=0)
            origin = provenance() if provenance else Provenance(self.new_readings(int(sources)))
            added = self._merge(pool, spills, origin, progress)
        return Counter(
            {source: added[reading] for source, reading in enumerate(origin.readings) if added[reading]}
        )

    def withdraw(self, provenance: Provenance, progress: Progress = silent) -> None:
        """Take rows back, which leaves the transfers that the other rows show."""
        self.add_transfers([], progress, provenance=lambda: provenance)

    def spellings(self) -> pd.DataFrame:
        """That table. Format 1 knew its assets only by their one spelling."""
        name = "spellings" if "spellings" in self.manifest.tables else "assets"
        table = conform(self.ledger.table(name), TABLES["spellings"])
        return table.to_pandas().fillna({"reading": UNRECORDED}).astype({"reading": np.int32})

    def _merge(
        self, pool: Executor, spills: list[Spill], origin: Provenance, progress: Progress
    ) -> Counter[int]:
        if not (spills or origin.withdraws_any or origin.failures):
            return Counter()
        spellings = self._put_spellings(spills, origin)
        assets, aliases = unify(spellings)
        stored, incoming = self.manifest.counts["transfers"], sum(spill.transfers for spill in spills)
        partitions = self.partitions(
            partition_bits(max(stored, incoming) if origin.withdrawn else stored + incoming)
        )
        progress(_SORTING, 0)
        hashes, known = zip(*pool.map(partial(index_hashes, spills), partitions), strict=True)
        failed, overturned = self._put_failures(origin)
        merge = Merge(
            spills, origin, np.concatenate(known), spellings_by_key(spellings), aliases, failed, overturned
        )
        merged = []
        for partition, outcome in zip(partitions, pool.map(merge, partitions), strict=True):
            merged.append(outcome)
            for each in spills:
                each.legs.discard(partition.number, partition.bits)
            progress(_SORTING, len(merged) / len(partitions))

        segments = {kind: [each.segments[kind] for each in merged] for kind in merged[0].segments}
        was_hashed = self.manifest.all_hashed or not stored
        self.update(
            **segments,
            hashes=list(hashes),
            partition_bits=partitions[0].bits,
            all_hashed=was_hashed and all(each.hashed == each.transfers for each in spills),
        )
        if any(each.has_changed for each in merged):
            self._count_transfers(merged)
        self._note_voided(merged)
        self.put_table("aliases", aliases)
        self._put_assets(assets, [each.usage for each in merged])
        return sum((each.added for each in merged), Counter())

    def _put_spellings(self, spills: list[Spill], origin: Provenance) -> pd.DataFrame:
        stored = self.spellings()
        added = [
            each.spellings.assign(reading=origin.of_sources(each.spellings.source.to_numpy()))
            for each in spills
        ]
        rows = pd.concat([stored[~stored.reading.isin(origin.withdrawn)], *added], ignore_index=True)
        traits = ["is_nft", "has_own_values"]
        rows[traits] = rows[traits].eq(True).groupby([rows.reading, rows.key]).transform("any")
        rows = rows.drop_duplicates(["reading", "key"]).sort_values("reading", kind="stable")
        self.put_table("spellings", pa.Table.from_pandas(rows))
        return rows

    def _put_failures(self, origin: Provenance) -> tuple[Keys, pa.Table]:
        stored = self.ledger.table("failures")
        self.put_table("failures", failures := restate_failures(stored, origin))
        failed = failures["key"].to_numpy()
        overturned = pairs_in(np.setxor1d(stored["key"].to_numpy(), failed), self.partitions())
        self.has_overturned |= len(overturned) > 0
        return failed, overturned

    def _note_voided(self, merged: list[Merged]) -> None:
        self.voided += sum((each.voided for each in merged), Counter())
        names = [self.ledger.table("voided_accounts"), *(each.voided_accounts for each in merged)]
        distinct = pa.concat_tables(names).group_by(["key", "account"], use_threads=False).aggregate([])
        self.put_table("voided_accounts", distinct)

    def _count_transfers(self, merged: list[Merged]) -> None:
        transfers = self.manifest.counts["transfers"] + sum(each.growth for each in merged)
        self.update(
            counts=self.manifest.counts | {"transfers": transfers},
            checksum=reduce(xor, (each.checksum for each in merged), self.manifest.checksum),
            revision=self.manifest.revision + 1,
        )
        ledger, recounted = self.ledger, np.concatenate([each.recounted for each in merged])
        self.has_dropped_legs |= len(recounted) > 0
        kept = (
            ledger.accounts.filter(~is_among(ledger.keys, recounted)) if len(recounted) else ledger.accounts
        )
        counted = pa.concat_tables(each.accounts for each in merged)
        if len(counted):
            first = pd.Timestamp(pc.min(counted["first_seen"]).as_py())
            self.earliest_added = min(first, self.earliest_added or first)
        self.put_table("accounts", merge_accounts(kept, counted))

    def _put_assets(self, assets: pd.DataFrame, usages: list[pd.DataFrame]) -> None:
        priced = self.ledger.respelt(self.ledger.table("prices"))["asset"].unique().to_numpy()
        used = pd.concat(usages).index
        assets = profile_assets(assets[assets.index.isin(used)], usages, priced)
        self.put_table("assets", pa.Table.from_pandas(assets.reset_index()))

    def _count_accounts(self) -> None:
        ledger = self.ledger
        labels = ledger.table("labels")
        present = labels["label"].to_numpy()[ledger.rows(column_keys(labels["account"])) >= 0]
        fraud = int(present.sum())
        counts = {"accounts": len(ledger.keys), "fraud": fraud, "normal": len(present) - fraud}
        self.update(counts=self.manifest.counts | counts)


def _spill_all(pool: Executor, folder: Path, tables: Iterable[pa.Table]) -> Iterator[Spill]:
    # `Executor.map` would read every chunk into memory before the first is written.
    running: deque[Future[Spill]] = deque()
    for chunk in in_chunks(tables):
        running.append(pool.submit(spill, folder, chunk))
        if len(running) > thread_count():
            yield running.popleft().result()
    for future in running:
        yield future.result()
