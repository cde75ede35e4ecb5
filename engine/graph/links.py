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
        return Links(accounts, self.table[kept])


def find_links(activity: "Activity", first_row: int, outgoing: bool) -> Links:
    links = activity.links
    other, sized = activity.other[links.firsts], links.total(~np.isnan(activity.size))
    weight = links.total(np.exp(activity.size))
    wanted = (activity.outgoing[links.firsts] == outgoing) & (other != links.segments.owners + first_row)
    totals = links.segments.repeat(links.segments.sum(weight * wanted))
    accounts, kept = links.segments.where(links.segments.largest(np.where(wanted, weight, np.nan), MAX_LINKS))
    table = np.empty(len(kept), LINK)
    table["other"] = other[kept]
    table["transfers"] = links.total()[kept]
    table["size"] = ratio(links.total(activity.size), sized)[kept]
    table["share"] = np.nan_to_num(ratio(weight, totals)[kept])
    return Links(accounts, table)
