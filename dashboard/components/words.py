"""The pages' words for the two kinds of workspace: of transfers between accounts, or a transaction graph."""

import re

from dashboard.state import current_workspace

_FOR_TRANSACTIONS = {
    "an account": "a transaction",
    "account": "transaction",
    "transfer": "edge",
    "behaviour and dealings": "features",
    "how it changed over time": "its step's graph",
    "whole histories": "features and neighbours",
}
_WORDS = re.compile("|".join(_FOR_TRANSACTIONS), re.IGNORECASE)


def is_transaction_graph() -> bool:
    return current_workspace().ledger().is_transaction_graph


def noun() -> str:
    return current_workspace().ledger().noun


def worded(text: str) -> str:
    """Our own `text`, written about accounts, in the workspace's words. Never pass users' text."""

    def replacement(found: re.Match[str]) -> str:
        word = _FOR_TRANSACTIONS[found[0].lower()]
        return word.capitalize() if found[0][0].isupper() else word

    return _WORDS.sub(replacement, text) if is_transaction_graph() else text
