"""The list of red flags, checked for one account or used to filter many."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from engine.errors import LedgerhoundError
from engine.investigate.flags import businesses, crowds, laundering, theft, trading
from engine.investigate.flags.activity import Activity, Matches
from engine.investigate.legs import described, key_in
from engine.investigate.standings import money_standing
from engine.parties import collected, transfer_counts
from engine.parties.payments import LATEST_TRANSFERS
from engine.store import Keys, Ledger, Workspace, WorkspaceLike, key_of

_ACCOUNTS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Flag:
    title: str
    checks: tuple[Callable[[Activity], Matches], ...]
    benign: bool = False
    parts: Callable[[Activity], pd.DataFrame] | None = None
    """For a pattern among several accounts: the part that each `account` could play in one, by its own
    history alone, in columns of keys or ids. No such pattern begins unless somebody's part is new."""


FLAGS = {
    "phishing": Flag("Phishing cash-out", (theft.phishing_cash_out,)),
    "funnel": Flag("Many small inflows, one outflow", (laundering.funnel,)),
    "structuring": Flag("Structuring", (laundering.under_threshold, laundering.split_payments)),
    "peel_chain": Flag("Peel chain", (laundering.peel_chain,), parts=laundering.peelers),
    "linked_accounts": Flag("Many linked accounts", (crowds.linked_accounts,), parts=crowds.linkable),
    "bot_farm": Flag("Bot farm", (crowds.bot_farm,), parts=crowds.workers),
    "withdrawn_orders": Flag(
        "Orders placed and withdrawn", (trading.cancelled_offers, trading.withdrawn_deposits)
    ),
    "mirrored_offer": Flag("Mirrored buy offer", (trading.mirrored_offers,)),
    "wash_trading": Flag("Wash trading", (trading.circling_nfts, trading.circling_funds)),
    "poisoning": Flag("Address poisoning", (theft.poisoner,)),
    "poisoned": Flag("Target of address poisoning", (theft.poisoned,), benign=True),
    "exchange": Flag("Looks like an exchange", (businesses.exchange,), benign=True),
    "trading_bot": Flag("Looks like a trading bot", (businesses.trading_bot,), benign=True),
}
RED_FLAGS = {key: flag.title for key, flag in FLAGS.items()}


@dataclass(frozen=True)
class Finding:
    """A `benign` one explains an account rather than accuses it."""

    key: str
    title: str
    text: str
    benign: bool
    evidence: list[int]  # transfer ids, some of them the neighbours'
    accounts: list[str]  # others that are involved
    holders: list[int]  # for each id, the key of an account that has it

    def transfers(self, workspace: WorkspaceLike, limit: int | None = None) -> pd.DataFrame:
        """The evidence, described."""
        holders = np.array(self.holders[:limit], np.int64)
        return described(Workspace.open(workspace).ledger(), holders, self.evidence[:limit])


@dataclass(frozen=True)
class RedFlags:
    found: list[Finding]
    unchecked: dict[str, str]  # from a flag's title to what the data lacks for it


def red_flags(workspace: WorkspaceLike, account: str) -> RedFlags:
    """A declared service gets only the benign ones: its customers' patterns are not its own."""
    state = money_standing(workspace, "Checking red flags")
    activity = Activity(state, np.array([key_in(state.ledger, account)]))
    is_service = key_of(account) in state.parties.declared.index
    found = []
    for key, flag in FLAGS.items():
        results = [check(activity) for check in flag.checks if flag.benign or not is_service]
        if matched := [matches for matches in results if len(matches.evidence)]:
            found.append(_finding(activity, key, matched))
    return RedFlags(found, _unchecked(activity))


def keys_with_red_flag(workspace: WorkspaceLike, flag: str, among: Keys) -> Keys:
    """Those of `among` that show one of `RED_FLAGS`, in the same order. Answers are remembered."""
    if flag not in FLAGS:
        raise LedgerhoundError(f"{flag!r} is not a red flag. Choose from {', '.join(FLAGS)}.")
    state = money_standing(workspace, "Checking red flags")
    services = state.parties.declared.index
    answers = _answers(state.ledger, state.parties.services_version, flag)
    new = np.array([key for key in among.tolist() if key not in answers], np.int64)
    subjects = new[(state.ledger.rows(new) >= 0) & (FLAGS[flag].benign | ~np.isin(new, services))]
    shown = np.zeros(len(new), bool)
    for start in range(0, len(subjects), _ACCOUNTS_AT_ONCE):
        activity = Activity(state, subjects[start : start + _ACCOUNTS_AT_ONCE])
        for check in FLAGS[flag].checks:
            shown |= np.isin(new, check(activity).evidence.subject.to_numpy(np.int64))
    answers.update(zip(new.tolist(), shown.tolist(), strict=True))
    return among[np.array([answers[key] for key in among.tolist()], bool)]


@lru_cache(maxsize=32)
def _answers(ledger: Ledger, services: bytes, flag: str) -> dict[int, bool]:
    """Kept across most verdicts, so that working through a filtered queue stays quick."""
    return {}


def _finding(activity: Activity, key: str, matched: list[Matches]) -> Finding:
    columns = ["account", "counterparty", "id"]
    legs = pd.concat([matches.evidence[columns].dropna().astype(np.int64) for matches in matched])
    legs = legs.drop_duplicates("id")
    others = pd.concat([legs.account, legs.counterparty]).drop_duplicates()
    others = others[~others.isin(activity.keys)]
    return Finding(
        key,
        FLAGS[key].title,
        " ".join(matches.explain(matches.evidence) for matches in matched),
        FLAGS[key].benign,
        evidence=legs.id.tolist(),
        accounts=activity.state.ledger.names(others.to_numpy()).to_pylist(),
        holders=legs.account.tolist(),
    )


def _unchecked(activity: Activity) -> dict[str, str]:
    ledger, gaps = activity.state.ledger, {}
    if not collected(ledger, activity.keys)[0]:
        gaps["All flags"] = (
            "This account's own history seems not to be in the data, so a pattern may be out of sight."
        )
    elif transfer_counts(ledger, activity.keys)[0] > LATEST_TRANSFERS:
        gaps["All flags"] = f"Only its latest {LATEST_TRANSFERS:,} transfers were checked."
    if activity.plain.value_usd.isna().any():
        gaps[RED_FLAGS["structuring"]] = "Unpriced payments cannot be compared with reporting thresholds."
    if not len(ledger.table("offers")):
        gaps[RED_FLAGS["mirrored_offer"]] = "The data holds no buy offers."
        gaps[RED_FLAGS["withdrawn_orders"]] = (
            "The data holds no orders, so only returned deposits were checked."
        )
    if not ledger.assets.is_nft.any():
        gaps[RED_FLAGS["wash_trading"]] = "The data holds no NFTs, so only round trips of funds were checked."
    return gaps
