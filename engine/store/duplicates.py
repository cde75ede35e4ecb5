"""Which incoming legs are new.

Identical transfers are told apart by counting. The ledger keeps as many of them as any one file shows,
or as many as have distinct ids at their source, whichever is more.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

IDENTITY_COLUMNS = ["account", "outgoing", "id", "occurrence", "source_id"]


def _groups(content: NDArray[np.int64], legs: pa.Table) -> NDArray[np.int64]:
    # Both legs of a transfer can lie in one partition, and each is counted apart.
    return content * 2 + legs["outgoing"].to_numpy()


def number_new_legs(incoming: pa.Table, stored: pa.Table) -> NDArray[np.int32]:
    """Each incoming leg's occurrence number, or -1 if it is a duplicate. `incoming["id"]` is its content."""
    group = _groups(incoming["id"].to_numpy(), incoming)
    stored_group = _groups(stored["id"].to_numpy() - stored["occurrence"].to_numpy(), stored)
    ordered = np.sort(np.concatenate([group, stored_group]))
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    occurrence = np.zeros(len(incoming), np.int32)
    if len(repeated) == 0:
        return occurrence

    rows = np.flatnonzero(pd.Index(group).isin(repeated))
    new = incoming.select(["source", "source_id", "amount", "position", "memo"]).take(rows).to_pandas()
    new = new.assign(group=group[rows], row=rows)
    old = pd.DataFrame({"group": stored_group, "source_id": stored["source_id"].to_numpy()})
    old = old[old.group.isin(new.group)]

    named = pd.concat([old, new[old.columns]]).query("source_id != 0").drop_duplicates()
    new = new[(new.source_id == 0) | ~new.duplicated(["group", "source", "source_id"])]
    in_one_file = new.groupby(["group", "source"]).size().groupby("group").max()
    wanted = np.maximum(in_one_file, named.group.value_counts().reindex(in_one_file.index, fill_value=0))

    # Rows with an id that is not stored yet come first, then each file's rows in an order of their own.
    new = new.sort_values(["group", "source", "amount", "position", "memo", "source_id"])
    identity = ["group", "source_id"]
    seen = pd.concat([old, new[identity]]).duplicated().to_numpy()[len(old) :] & (new.source_id != 0)
    new["preference"] = np.where(seen, 2, new.source_id == 0)
    new["file_rows"] = -new.groupby(["group", "source"]).group.transform("size")
    new["from_end"] = new.groupby(["group", "source"]).cumcount(ascending=False)
    held = old.group.value_counts()
    # A file that repeats what is stored and adds more gives its last rows.
    new["turn"] = np.where(new.group.isin(held.index), new.from_end, -new.from_end)
    new = new.sort_values(["group", "preference", "file_rows", "source", "turn"])
    number = new.groupby("group").cumcount().to_numpy() + held.reindex(new.group, fill_value=0).to_numpy()
    occurrence[rows] = -1
    occurrence[new.row] = np.where(number < pd.Series(wanted).loc[new.group].to_numpy(), number, -1)
    return occurrence
