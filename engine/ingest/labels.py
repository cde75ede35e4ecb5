"""Labels and tags, read through the one vocabulary. What it does not know makes no label."""

import html
import re
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.chains.words import (
    FRAUD,
    NORMAL,
    SERVICE_KINDS,
    SUSPECT,
    VICTIM,
    is_yes_or_no,
    meaning,
    name_meaning,
    says_sanctioned,
    tag_meaning,
)
from engine.ingest.formats.side import ACCOUNT_LIST, LABELS
from engine.ingest.names import normalise_accounts, rewrite_each
from engine.ingest.options import column_option
from engine.ingest.reading.cells import Cells, Mask, as_mask, is_null, matches
from engine.ingest.reading.numbers import AS_A_FLOAT
from engine.ingest.reading.tidying import TOTALS_REASON
from engine.ingest.reading.times import times
from engine.ingest.report import first_few, title_of

_NO_LABEL = r"^(unknown|unlabell?ed|none|null|nan|n/a|-1?|\?)$"
_WORDS = ("label", "category", "status", "abuse", "tag", "pack")
_APART = "\x1f"
_LISTED_WORDS = 8
_SANCTIONED = "sanctioned"


class _Said(NamedTuple):
    meaning: str | None
    tag: str | None
    category: str | None
    implied: bool  # only its name accuses the account


def read_labels(cells: Cells) -> pa.Table:
    """Columns: account, label, implied, labelled_at, tag, category, origin and source.

    A row has a label or a tag. An `implied` label comes from a name alone, and yields to any other.
    """
    cells.skip_as_format_says()
    cells.skip(is_null(cells.text("account")), "without an account")
    cells.skip(matches(cells.text("account"), "(?-i)^(Grand )?(Totals?|TOTALS?):?$"), TOTALS_REASON)
    _drop_what_says_nothing(cells)
    if cells.layout.format is ACCOUNT_LIST:
        _label_list(cells)
    elif "label" not in cells and "category" not in cells and "status" not in cells:
        _label_nameless(cells)
    cells.skip(np.all([is_null(cells.text(name)) for name in _WORDS], axis=0), "without a label")

    rows = pc.binary_join_element_wise(*map(cells.text, _WORDS), _APART, null_handling="replace")
    distinct = rows.dictionary_encode()
    said = [_judge(*row.split(_APART, len(_WORDS) - 1)) for row in distinct.dictionary.to_pylist()]
    meanings, tags, categories = (
        pa.array([each[part] for each in said], pa.string()).take(distinct.indices) for part in range(3)
    )
    _refuse_slips(cells, meanings)
    _note_what_is_no_label(cells, said)
    names = [PurePath(file.name).name for file in cells.context.report.files]
    return pa.table(
        {
            "account": cells.account("account"),
            "label": pc.index_in(meanings, pa.array([NORMAL, FRAUD])).cast(pa.int8()),
            "implied": pa.array([each.implied for each in said], pa.bool_()).take(distinct.indices),
            "labelled_at": times(cells, "labelled_at", required=False),
            "tag": tags,
            "category": categories,
            "origin": pc.coalesce(cells.text("origin"), pa.array(names).take(cells.sources)),
            "source": cells.sources,
        }
    )


def page_tags(cells: Cells) -> list[pa.Table]:
    """The names that an explorer prints beside accounts: account, tag, label, implied and origin."""
    tables = []
    for role in ("sender", "receiver"):
        if f"{role}_tag" in cells:
            names, accounts = cells.text(f"{role}_tag"), cells.account(role)
            # Where it knows no name, a source may repeat the address.
            rows = pa.table({"account": accounts, "tag": names}).filter(
                pc.not_equal(normalise_accounts(names), accounts)
            )
            tags = rows.group_by(rows.column_names, use_threads=False).aggregate([]).to_pydict()
            tags["tag"] = [html.unescape(name) for name in tags["tag"]]
            accuses = [name_meaning(name) == FRAUD for name in tags["tag"]]
            tags["label"] = pa.array([1 if each else None for each in accuses], pa.int8())
            tags["origin"] = [cells.layout.constants["tag_source"]] * len(accuses)
            tables.append(pa.table(tags | {"implied": accuses}))
    return tables


def _judge(label: str, category: str, status: str, abuse: str, name: str, pack: str) -> _Said:
    """What one row's words say together. Each is empty where the row lacks it."""
    word = abuse or next((word for word in (label, category) if meaning(word)), category or label)
    is_sanctioned = any(map(says_sanctioned, (label, abuse, pack)))
    if (said := meaning(label)) in (FRAUD, NORMAL):
        word = abuse or category
        is_name = bool(re.search(r"[^\W\d]\W?\d", label))
    else:
        said = FRAUD if abuse or is_sanctioned else tag_meaning(name, word)
        is_name = said is None or (said in SERVICE_KINDS and label.lower() not in (said, f"{said}s"))
    is_implied = said == FRAUD and not (abuse or is_sanctioned or FRAUD in (meaning(label), meaning(word)))
    # A status such as "confirmed" or "ok" adds nothing to the rest, but "cleared" withdraws an accusation.
    withdraws = said == FRAUD and meaning(status) in (NORMAL, SUSPECT, VICTIM) and not is_yes_or_no(status)
    if withdraws or (said is None and meaning(status)):
        said, is_implied = meaning(status), False
        word = "" if said in (FRAUD, NORMAL) else status
    elif said is None:
        word = word or status
    word = _SANCTIONED if is_sanctioned and said == FRAUD else word.lower()
    return _Said(said, name or (label if is_name else "") or None, word or None, is_implied)


def _drop_what_says_nothing(cells: Cells) -> None:
    """A `type` of 1 is some code, and so may be a `status` of 1 unless the file was given as labels."""
    for name, may_answer in (("label", True), ("category", False), ("status", _is_given(cells))):
        if name in cells:
            words = cells.text(name)
            answers = [word for word in words.drop_null().unique().to_pylist() if is_yes_or_no(word)]
            is_code = as_mask(pc.is_in(words, pa.array(answers, pa.string()))) & ~np.array(may_answer)
            cells.put(name, pc.if_else(is_code | matches(words, _NO_LABEL), None, words))


def _is_given(cells: Cells) -> Mask:
    return np.array([source.role == "labels" for source in cells.context.sources])[cells.sources]


def _label_list(cells: Cells) -> None:
    """A list given as labels holds fraud, unless a word beside an account or its own name says otherwise."""
    titles = [title_of(file.name) for file in cells.context.report.files]
    kinds = pa.array(map(_kind_of_list, titles), pa.string()).take(cells.sources)
    for title in set(kinds.drop_null().to_pylist()) - {_SANCTIONED}:
        cells.context.report.note(f"The list called {title} was taken to hold {title}, not fraud.")
    remarks = cells.text("remark")
    words = rewrite_each(remarks, remarks.is_valid(), _word_in_remark)
    cells.put("label", pc.coalesce(words, kinds, "1"))


def _kind_of_list(title: str) -> str | None:
    if says_sanctioned(title):
        return _SANCTIONED
    is_plural = re.fullmatch("[a-z]+s", title := title.lower())
    return title if is_plural and meaning(title) in (VICTIM, *SERVICE_KINDS) else None


def _word_in_remark(remark: str) -> str | None:
    """In "victim" the word is about the account; in "sent it to Binance" it is not."""
    return remark if meaning(remark) and len(re.findall(r"[^\W\d_]+", remark)) <= 2 else None


def _label_nameless(cells: Cells) -> None:
    """Explorers' lists of scams have a column of names, which is empty for some. Those are a bare list."""
    names = cells.text("tag")
    meanings = rewrite_each(names, names.is_valid(), name_meaning)
    accuses = as_mask(pc.equal(meanings, FRAUD))
    _, only_accuses = cells.settle("names accuse", ~is_null(meanings) & ~accuses, accuses)
    cells.put("label", pc.if_else(only_accuses & _is_given(cells) & is_null(names), "1", None))


def _refuse_slips(cells: Cells, meanings: pa.Array) -> None:
    """In a file of ones and zeros, another word is a slip rather than a name."""
    labels = cells.text("label")
    _, has_numbers = cells.settle(
        "numbered labels", np.zeros(len(cells), bool), matches(labels, f"^[01]{AS_A_FLOAT}$")
    )
    is_slip = is_null(meanings) & ~is_null(labels) & (has_numbers | ~matches(labels, r"\pL"))
    cells.refuse(is_slip, "label", "is neither 1 (fraud) nor 0 (normal), nor a known word")


def _note_what_is_no_label(cells: Cells, said: list[_Said]) -> None:
    def note(sentence: str, words: list[str | None]) -> None:
        if distinct := [repr(word[:40]) for word in dict.fromkeys(words) if word]:
            cells.context.report.note(sentence.format(first_few(distinct, _LISTED_WORDS)))

    advice = ""
    if cells.layout.format is LABELS:
        options = " and ".join(column_option(name) for name in _WORDS if name in cells.layout.indices)
        advice = f" If every account in the file is fraud, give it with --labels and {options}."
    note(
        "Words and names that are not known were kept as tags, and make neither fraud nor a service: {}."
        + advice,
        [each.category or each.tag for each in said if each.meaning is None],
    )
    note(
        "Suspicions were kept as tags, and are not fraud labels: {}.",
        [each.category or each.tag for each in said if each.meaning == SUSPECT],
    )
