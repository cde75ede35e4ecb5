"""One all-or-nothing change to a workspace. New files count for nothing until the manifest names them."""

import tempfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import reduce
from operator import xor
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from engine.progress import Progress, silent
from engine.store.assets import USAGE_COLUMNS, asset_usage, profile_assets
from engine.store.files import new_name, write_table
from engine.store.keys import column_keys
from engine.store.ledger import Ledger
from engine.store.manifest import Manifest
from engine.store.partitions import Merge, merge_accounts, partition_bits
from engine.store.schema import TABLES, conform
from engine.store.spill import Spill, in_chunks, spill
from engine.workers import thread_count, workers


class Change:
    """Get one from `Workspace.change()`."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest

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
        file = new_name(name, "arrow")
        write_table(self.folder / file, table)
        self.update(tables=self.manifest.tables | {name: file})
        if name in ("accounts", "labels"):
            self._count_accounts()
        if name == "prices":
            ledger = self.ledger
            usages = [asset_usage(ledger.partition(number, USAGE_COLUMNS)) for number in ledger.partitions]
            self._put_assets(ledger.assets, usages)

    def add_transfers(
        self, tables: Iterable[pa.Table], progress: Progress = silent, scheduler: str | None = None
    ) -> Counter[int]:
        """Add the transfers that are not here yet, and return how many each `source` added.

        The tables have the columns of `TRANSFERS`; absent ones are null. They are read one at a time.
        """
        with workers(scheduler) as pool, tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            spills = list(_spill_all(pool, Path(scratch), tables))
            if not spills:
                return Counter()
            expected = self.manifest.counts["transfers"] + sum(each.transfers for each in spills)
            bits = max(self.manifest.partition_bits, partition_bits(expected))
            merge = Merge(
                self.folder, self.manifest, bits, [s.legs for s in spills], [s.hashes for s in spills]
            )
            merged = []
            for partition in pool.map(merge, range(1 << bits)):
                merged.append(partition)
                progress("Sorting transfers by account", len(merged) / (1 << bits))
        added = sum((Counter(partition.added) for partition in merged), Counter[int]())
        if not added:
            return added
        self.update(
            partition_bits=bits,
            legs=[partition.legs for partition in merged],
            hashes=[partition.hashes for partition in merged],
            counts=self.manifest.counts | {"transfers": self.manifest.counts["transfers"] + added.total()},
            checksum=reduce(xor, (partition.checksum for partition in merged), self.manifest.checksum),
        )
        accounts = pa.concat_tables(partition.accounts for partition in merged)
        self.put_table("accounts", merge_accounts(self.ledger.accounts, accounts))
        assets = pd.concat([self.ledger.assets[spills[0].assets.columns], *(s.assets for s in spills)])
        traits = ["is_nft", "has_own_values"]
        assets[traits] = assets[traits].eq(True).groupby("key").transform("any")
        self._put_assets(assets[~assets.index.duplicated()].sort_index(), [p.usage for p in merged])
        return added

    def _put_assets(self, assets: pd.DataFrame, usages: list[pd.DataFrame]) -> None:
        priced = self.ledger.table("prices")["asset"].unique().to_numpy()
        self.put_table("assets", pa.Table.from_pandas(profile_assets(assets, usages, priced).reset_index()))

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
