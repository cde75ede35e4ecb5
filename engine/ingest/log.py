"""The workspace's record of the files that it was made from."""

import pandas as pd
import pyarrow as pa

from engine.ingest.report import Report
from engine.store import TABLES, Change, Workspace, WorkspaceLike, conform


def ingest_log(workspace: WorkspaceLike) -> pd.DataFrame:
    """One row a file, newest ingest first. An ingest that changed nothing is not listed."""
    return Workspace.open(workspace).ledger().table("ingest_log").to_pandas()


def record(change: Change, report: Report) -> None:
    rows = pa.Table.from_pandas(report.frame().assign(at=pd.Timestamp.now("UTC")))
    log = pa.concat_tables([conform(rows, TABLES["ingest_log"]), change.ledger.table("ingest_log")])
    change.put_table("ingest_log", log)
