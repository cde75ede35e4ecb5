"""Small workspaces written straight to the store."""

import pandas as pd
import pyarrow as pa

from engine.store import Workspace

START = pd.Timestamp("2024-01-01", tz="UTC")


def transfer(sender, receiver, amount=1.0, minute=0, **more):
    """One row with the columns of `TRANSFERS`, `minute` minutes after `START`."""
    timestamp = START + pd.Timedelta(minutes=minute)
    return {"timestamp": timestamp, "sender": sender, "receiver": receiver, "amount": amount, **more}


def transfer_table(transfers):
    frame = pd.DataFrame(transfers)
    frame["amount"] = frame.amount.astype(float)
    frame["asset"] = frame.asset.fillna("WAX") if "asset" in frame else "WAX"
    if "amount_text" not in frame:
        frame["amount_text"] = frame.amount.astype(str)
    return pa.Table.from_pandas(frame, preserve_index=False)


def make_workspace(path, transfers, labels=None, **tables):
    """Create or extend a workspace. `labels` maps account to 0 or 1; other side tables are lists of rows."""
    workspace = Workspace.create(path)
    with workspace.change() as change:
        change.add_transfers([transfer_table(transfers)])
        if labels is not None:
            labels = dict(labels)
            change.put_table("labels", pa.table({"account": list(labels), "label": list(labels.values())}))
        for name, rows in tables.items():
            change.put_table(name, pa.Table.from_pylist(rows))
    return workspace
