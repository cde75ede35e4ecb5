"""The index from transactions to their senders, which also tells which incoming rows may be here already."""

import numpy as np
import pyarrow as pa

from engine.arrays import ascending
from engine.store.files.order import gather
from engine.store.keys import Keys, is_among
from engine.store.schema import HASHES
from engine.store.write.partitions import Partition
from engine.store.write.spill import Spill, read_spills


def index_hashes(spills: list[Spill], partition: Partition) -> tuple[list[str], Keys]:
    """The partition's segments with the incoming hashes, and the keys of those that it had before.

    A transaction that is taken back stays listed, and is then looked for in vain.
    """
    incoming = read_spills([spill.hashes for spill in spills], partition.number, partition.bits, HASHES)
    incoming = _sorted(incoming)
    segments, known = partition.segments("hashes"), np.zeros(0, np.int64)
    if segments and len(incoming):
        found = partition.read(segments, HASHES, ["key"], ascending(incoming["key"].to_numpy()))
        known = ascending(found["key"].to_numpy())
    if len(known):
        stored = partition.read(segments, HASHES, keys=known)
        incoming = incoming.filter(~is_among(_entries(incoming), _entries(stored)))
    return partition.change("hashes", HASHES, incoming, _sorted), known


def _entries(hashes: pa.Table) -> Keys:
    return hashes["key"].to_numpy() ^ hashes["account"].to_numpy()


def _sorted(hashes: pa.Table) -> pa.Table:
    return gather(hashes, np.argsort(hashes["key"].to_numpy()))
