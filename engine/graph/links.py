"""Who pays whom: one row for each account, counterparty and direction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from engine.graph.segments import Rows, Segments, ratio

if TYPE_CHECKING:
    from engine.graph.activity import Activity

MAX_LINKS = 256
LINK = np.dtype(
    [("other", "i4"), ("transfers", "f4"), ("size", "f2"), ("share", "f2")],
)
"""`size` is the mean of `Activity.size`; `share` is the link's part in what the account moved that way."""

SIDES = ("senders", "receivers")


@dataclass(frozen=True)
class Links:
    """Accounts' senders, or their receivers, in order of first contact. A hub keeps its largest."""

    accounts: Segments
    table: NDArray[np.void]

    def of(self, rows: Rows) -> "Links":
        accounts, kept = self.accounts.take(rows)
        return Links(accounts, self.table.take(kept))


def find_links(activity: "Activity", first_row: int) -> dict[str, Links]:
    links = activity.links
    other, outgoing = activity.other[links.firsts], activity.outgoing[links.firsts]
    weight, transfers = links.total(activity.weight), links.total()
    size = ratio(links.total(activity.size), links.total(~np.isnan(activity.size)))
    is_other = other != links.segments.owners + first_row

    def of_side(wanted: NDArray[np.bool_]) -> Links:
        accounts, rows = links.segments.where(wanted)
        moved = accounts.sum(weight[rows])
        accounts, heaviest = accounts.where(accounts.largest(weight[rows], MAX_LINKS))
        kept, table = rows[heaviest], np.empty(len(heaviest), LINK)
        table["other"], table["transfers"], table["size"] = other[kept], transfers[kept], size[kept]
        table["share"] = weight[kept] * accounts.repeat(np.nan_to_num(ratio(np.ones(1), moved)))
        return Links(accounts, table)

    return {"senders": of_side(is_other & ~outgoing), "receivers": of_side(is_other & outgoing)}
