"""Who pays whom: one row for each account, counterparty and direction."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.graph.activity import Activity
from engine.graph.arrays import Arrays
from engine.graph.kernels import Flags, Rows
from engine.graph.segments import Segments, or_zero, ratio
from engine.graph.stages import cached

MAX_LINKS = 256
LINK = np.dtype([("other", "i4"), ("transfers", "f4"), ("size", "f2"), ("share", "f2"), ("first", "u4")])
"""`size` is the mean of `Activity.size`; `share` is the link's part in what the account moved that way;
`first` is when it began, in Unix seconds."""

SIDES = ("senders", "receivers")


@dataclass(frozen=True)
class Links:
    """Accounts' senders, or their receivers, in order of first contact. A hub keeps its largest."""

    accounts: Segments
    table: NDArray[np.void]

    @cached
    def others(self) -> Rows:
        """Read as unsigned, so that a damaged one lies beyond the last row and is refused."""
        return self.table["other"].view(np.uint32).astype(np.int64)

    @property
    def words(self) -> NDArray[np.int32]:
        """The table as a kernel reads it. A link's first word is its other account."""
        return self.table.view(np.int32).reshape(-1, LINK.itemsize // 4)

    def of(self, rows: Rows) -> "Links":
        accounts, kept = self.accounts.take(rows)
        return Links(accounts, self.table.take(kept))


class Subjects(NamedTuple):
    """Accounts to make a table of: their rows in the graph, their behaviour features and their links."""

    rows: Rows
    features: NDArray[np.float32]
    links: dict[str, Links]
    remeasured: tuple[Rows, NDArray[np.float32]] | None = None  # counterparties, and what they then shared

    def of(self, places: Rows) -> "Subjects":
        links = {side: each.of(places) for side, each in self.links.items()}
        return Subjects(self.rows[places], self.features[places], links, self.remeasured)


def seconds(time: NDArray) -> NDArray[np.uint32]:
    return or_zero(time).clip(0, 2**32 - 1).astype(np.uint32)


def stored_links(arrays: Arrays) -> dict[str, Links]:
    return {side: Links(Segments(arrays[f"{side}.bounds"]), arrays[side]) for side in SIDES}


def find_links(activity: Activity) -> dict[str, Links]:
    links, outgoing = activity.links, activity.link_is_outgoing
    weight, is_other = links.total(activity.weight), ~activity.is_self[links.firsts]
    size = ratio(links.total(activity.size), links.total(activity.amount > 0))

    def of_side(wanted: Flags) -> Links:
        accounts, rows = links.segments.where(wanted)
        moved = accounts.sum(weight[rows])
        accounts, heaviest = accounts.where(accounts.largest(weight[rows], MAX_LINKS))
        kept, table = rows[heaviest], np.empty(len(heaviest), LINK)
        table["other"], table["transfers"] = activity.others[kept], links.counts[kept]
        table["size"] = size[kept]
        table["share"] = or_zero(ratio(weight[kept], accounts.repeat(moved)))
        table["first"] = seconds(activity.time[links.firsts[kept]])
        return Links(accounts, table)

    return {"senders": of_side(is_other & ~outgoing), "receivers": of_side(is_other & outgoing)}
