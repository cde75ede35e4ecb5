"""Finding accounts and transactions from what an analyst types or pastes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.ingest import normalise_account, normalise_hash
from engine.investigate.arrays import largest_first
from engine.investigate.standings import Standing, standing
from engine.store import WorkspaceLike

_WORD = re.compile(r"""[^\s,;"'`<>()\[\]{}/?#=|]+""")
_ELLIPSIS = re.compile(r"…|\.{3}")
# Chains spell hashes differently. Addresses are passed over, since a long list holds many that are absent.
_HASH = re.compile(r"(?!0x[0-9a-fA-F]{40}\b)[0-9a-zA-Z]{16,}[.:!]*")


@dataclass(frozen=True)
class Found:
    accounts: list[str]
    total: int  # more than `accounts` holds where a prefix matched too many
    transfers: pd.DataFrame  # of the transactions named, described
    missing: list[str]  # the words that matched nothing


def search(workspace: WorkspaceLike, text: str, limit: int = 50, *, prefix: bool = True) -> Found:
    """Look up an account, a transaction hash, or all those in a pasted list, sentence or explorer link.

    With `prefix`, a lone word that matches nothing whole can start names, or shorten one: "0x12…cdef".
    """
    state = standing(workspace)
    ledger = state.ledger
    accounts, transactions, missing = [], [], []
    words = _words(state, text)
    for word in words:
        if account := _account(state, word):
            accounts.append(account)
        elif (len(words) == 1 or _HASH.fullmatch(word)) and len(
            found := ledger.transaction(normalise_hash(word.rstrip(".:!")))
        ):
            transactions.append(found)
        else:
            missing.append(word)
    accounts = list(dict.fromkeys(accounts))
    transfers = pd.concat(transactions, ignore_index=True) if transactions else ledger.history([])
    if prefix and len(words) == len(missing) == 1:
        rows = np.flatnonzero(name_matches(ledger.accounts["account"], words[0]))
        if len(rows):
            return Found(_most_suspicious(state, rows, limit), len(rows), transfers, [])
    return Found(accounts, len(accounts), transfers, missing)


def name_matches(names: pa.ChunkedArray, text: str) -> NDArray[np.bool_]:
    """Which names start with `text`, or start and end as it does around an ellipsis."""
    matches = np.zeros(len(names), bool)
    for spelling in {text, text.lower()}:
        start, *end = _ELLIPSIS.split(spelling, maxsplit=1)
        found = pc.starts_with(names, start)
        if end:
            found = pc.and_(found, pc.ends_with(names, end[0]))
        matches |= found.to_numpy()
    return matches


def _words(state: Standing, text: str) -> list[str]:
    # A line is tried whole first, since an account's name may hold spaces or punctuation.
    lines = filter(None, map(str.strip, text.splitlines()))
    words = (word for line in lines for word in ([line] if line in state.ledger else _WORD.findall(line)))
    return list(dict.fromkeys(words))


def _account(state: Standing, word: str) -> str | None:
    spellings = (word, normalise_account(word), normalise_account(word.rstrip(".:!")))
    return next((name for name in spellings if name in state.ledger), None)


def _most_suspicious(state: Standing, rows: np.ndarray, limit: int) -> list[str]:
    scores = np.zeros(len(rows))
    if state.run:
        score_rows = state.run.rows(state.ledger.keys[rows]) if state.unscored else rows
        scores = np.where(score_rows >= 0, state.run.scores["score"].to_numpy()[score_rows], -np.inf)
    return state.ledger.accounts["account"].take(rows[largest_first(scores, limit)]).to_pylist()
