"""A transaction that any file shows to have failed moves nothing, whichever file came first."""

import numpy as np
import pyarrow as pa

from engine.store.keys import Keys, is_among, partition_of, reference_keys
from engine.store.schema import HASHES, LEGS, TABLES, conform
from engine.store.write.identity import PAIR
from engine.store.write.partitions import Partition
from engine.store.write.provenance import Provenance


def restate_failures(stored: pa.Table, origin: Provenance) -> pa.Table:
    """The `failures` table, with those of the incoming readings and without those of the withdrawn."""
    added = [
        conform(
            each.append_column("reading", [origin.of_sources(each["source"].to_numpy())]), TABLES["failures"]
        )
        for each in origin.failures
    ]
    rows = pa.concat_tables([stored.filter(~np.isin(stored["reading"], list(origin.withdrawn))), *added])
    return rows.sort_by([("reading", "ascending"), ("key", "ascending")])


def pairs_in(transactions: Keys, partitions: list[Partition]) -> pa.Table:
    """The account, counterparty and direction of the stored rows of the sorted `transactions`."""
    senders = _look_up(partitions, ["hashes"], HASHES, HASHES.names, transactions)["account"].to_numpy()
    rows = _look_up(partitions, ["legs", "copies"], LEGS, [*PAIR, "tx_hash"], np.unique(senders))
    rows = rows.filter(is_among(reference_keys(rows["tx_hash"]), transactions))
    mirrored = [rows["counterparty"], rows["account"], pa.array(~rows["outgoing"].to_numpy())]
    return pa.concat_tables([rows.select(PAIR), pa.table(mirrored, PAIR)])


def _look_up(
    partitions: list[Partition], kinds: list[str], schema: pa.Schema, columns: list[str], keys: Keys
) -> pa.Table:
    holding = [partitions[number] for number in np.unique(partition_of(keys, partitions[0].bits))]
    found = [each.read(each.segments(kind), schema, columns, keys) for each in holding for kind in kinds]
    return pa.concat_tables([schema.empty_table().select(columns), *found])
