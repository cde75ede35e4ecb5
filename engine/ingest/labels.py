"""Labels and tags. Only an explicit label, a blacklist or a word for abuse makes an account fraud."""

from collections import Counter
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.ingest.reading.cells import Cells, is_null, matches
from engine.ingest.reading.times import times
from engine.ingest.report import Report
from engine.ingest.side_tables import count_added, is_new, put_frame, stored_frame
from engine.store import Change, keys_of

_ABUSE = (
    "fraud(ulent|ster)?|scam(mer)?|phish(ing)?|hack(er|ed)?|illicit|malicious|ransomware|s?extortion|ponzi|"
    "theft|heist|exploit(er)?|sanction(s|ed)?|(money.)?laundering|drainer|blacklist(ed)?"
)
_FRAUD = rf"^(1([.,]0+)?|true|yes|y|bad|confirmed|(fake.)?({_ABUSE})([\W_](({_ABUSE})|scheme|\d+))?\d*)$"
_NORMAL = r"^(0([.,]0+)?|false|no|n|good|normal|licit|legit(imate)?|benign|clean|cleared|(not?|non).?fraud)$"
_UNKNOWN = r"^(unknown|unlabell?ed|none|null|nan|n/a|-1|\?)$"
_SANCTIONS_LIST = r"\b(ofac|sanction)"


def read_labels(cells: Cells) -> pa.Table:
    """Columns: account, label, labelled_at, tag, category, origin and source. A row has a label or a tag."""
    cells.skip_as_format_says()
    cells.put("label", pc.if_else(matches(cells.text("label"), _UNKNOWN), None, cells.text("label")))
    says = [~is_null(cells.text(name)) for name in ("label", "tag", "category", "abuse")]
    cells.skip(~np.any(says, axis=0), "without a label")

    word, category = cells.text("label"), pc.coalesce(cells.text("abuse"), cells.text("category"))
    is_fraud, is_normal = matches(word, _FRAUD), matches(word, _NORMAL)
    is_tag = ~is_null(word) & ~is_fraud & ~is_normal
    # In a file of ones and zeros, another word is a slip rather than a name.
    _, has_numbers = cells.settle("numbered labels", np.zeros(len(cells), bool), matches(word, r"^\d"))
    is_slip = is_tag & (has_numbers | ~matches(word, r"\pL"))
    cells.refuse(is_slip, "label", "is neither 1 (fraud) nor 0 (normal)")
    is_abuse = ~is_null(cells.text("abuse")) | matches(category, _FRAUD)
    is_fraud |= ~is_normal & (is_abuse | matches(cells.text("pack"), _SANCTIONS_LIST))

    names = [PurePath(file.name).name for file in cells.context.report.files]
    return pa.table(
        {
            "account": cells.account("account"),
            "label": pa.array(is_fraud.astype(np.int8), mask=~(is_fraud | is_normal)),
            "labelled_at": times(cells, "labelled_at", required=False),
            "tag": pc.coalesce(cells.text("tag"), pc.if_else(is_tag, word, None)),
            "category": pc.utf8_lower(pc.coalesce(category, pc.if_else(is_tag, word, None))),
            "origin": pc.coalesce(cells.text("origin"), pa.array(names).take(cells.sources)),
            "source": cells.sources,
        }
    )


def page_tags(cells: Cells) -> list[pa.Table]:
    """The names that an explorer's page prints beside accounts, in the columns of `read_labels`."""
    tables = []
    for role in ("sender", "receiver"):
        if f"{role}_tag" in cells:
            tags = pa.table({"account": cells.account(role), "tag": cells.text(f"{role}_tag")}).drop_null()
            tables.append(tags.append_column("origin", pa.repeat("Etherscan name tag", len(tags))))
    return tables


def store_labels(change: Change, rows: pd.DataFrame, report: Report) -> None:
    """A later ingest corrects an earlier label; one that contradicts itself sets none."""
    rows = rows.rename(columns={"source": "file", "origin": "source"})
    rows = rows.reindex(columns=["account", "label", "labelled_at", "tag", "category", "source", "file"])
    labels, tags = stored_frame(change, "labels"), stored_frame(change, "tags")

    tagged = rows[rows.tag.notna() | rows.category.notna()]
    new_tags = tagged[is_new(tagged, tags, ["account", "tag", "category"])]
    put_frame(change, "tags", pd.concat([tags, new_tags]))

    labelled = rows[rows.label.notna()].sort_values("labelled_at", kind="stable")
    is_torn = labelled.groupby("account").label.transform("nunique") > 1
    torn, labelled = labelled[is_torn], labelled[~is_torn]
    new_labels = labelled[is_new(labelled, labels, ["account", "label"])]
    corrected = labels.account.isin(new_labels.account)
    put_frame(change, "labels", pd.concat([labels[~corrected], new_labels]).sort_values("account"))

    for file, count in Counter(torn.file.astype(int)).items():
        report.files[file].skipped["in conflict"] += count
    count_added(report, rows.file[new_labels.index.union(new_tags.index).difference(torn.index)])
    report.conflicts = sorted({*torn.account, *labels.account[corrected]})
    if len(torn):
        report.note("An account that this ingest calls both fraud and normal got neither label from it.")
    if corrected.any():
        report.note("Where a label contradicts an earlier ingest's, the new one replaces it.")
    accounts = labelled.account.drop_duplicates()
    report.unmatched = sorted(accounts[change.ledger.rows(keys_of(accounts)) < 0])
