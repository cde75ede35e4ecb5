"""What a red flag's check is given and what it returns. A check looks at many accounts at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.arrays import ascending, rows_where, with_columns
from engine.investigate.funds.moves import read_moves
from engine.investigate.funds.pools import Pools
from engine.investigate.legs import account_names
from engine.investigate.standings import Standing
from engine.parties import HUB, transfer_counts
from engine.parties.payments import LATEST_TRANSFERS
from engine.parties.remembering import Remembered
from engine.store import Keys, Kind, is_among, keys_of
from engine.wording import amount, short_asset

LONG_ADDRESS = 26

Explain = Callable[[pd.DataFrame], str]


@dataclass(frozen=True, eq=False)
class Activity:
    """The accounts under examination, which are called subjects."""

    state: Standing
    keys: Keys

    @cached_property
    def moves(self) -> pd.DataFrame:
        return read_moves(self.state.ledger, self.keys, latest=LATEST_TRANSFERS)

    @cached_property
    def paid(self) -> pd.DataFrame:
        return rows_where(self.moves, self.moves.kind == Kind.PAYMENT)

    @cached_property
    def plain(self) -> pd.DataFrame:
        return plain_payments(self.moves)

    @cached_property
    def pools(self) -> Pools:
        """Of the `plain` payments."""
        return Pools(self.plain)

    @cached_property
    def offers(self) -> pd.DataFrame:
        """The subjects' buy offers, a row for each NFT in one."""
        ledger = self.state.ledger
        offers = ledger.table("offers")
        made = offers.filter(pc.is_in(offers["buyer"], ledger.names(self.keys).combine_chunks())).to_pandas()
        return made.assign(subject=keys_of(made.buyer.tolist()))

    def around(self, keys: pd.Series | pd.Index) -> pd.DataFrame:
        """The moves of any accounts, apart from the largest hubs. No history is read twice."""
        wanted = ascending(keys)
        wanted = wanted[transfer_counts(self.state.ledger, wanted) < LATEST_TRANSFERS]
        others = self._neighbours.among(wanted[~is_among(wanted, self.keys)])
        return pd.concat([of_accounts(self.moves, wanted), others], ignore_index=True)

    @cached_property
    def _neighbours(self) -> Remembered:
        ledger = self.state.ledger
        return Remembered(ledger, lambda keys: read_moves(ledger, keys).set_index("account", drop=False))

    def service_kinds(self, keys: pd.Series) -> pd.Series:
        """Null for an account that is not a service."""
        if keys.empty:
            return keys.astype("str")
        return keys.map(self.state.parties.services(keys.to_numpy(np.int64)).kind)

    def may_be_sweeps(self, sent: pd.DataFrame) -> pd.Series:
        """Which go straight to an exchange, as a deposit address's do. Chains of names use memos instead."""
        is_address = pd.Series(account_names(self.state.ledger, sent.account)).str.len() >= LONG_ADDRESS
        return self.service_kinds(sent.counterparty).isin(["exchange", HUB]) & is_address.to_numpy()

    def name(self, key: int) -> str:
        return self.state.parties.introduced(np.array([key]))[0]

    def amount(self, value: float, asset: int) -> str:
        return amount(value, short_asset(self.state.ledger.assets.name[asset]))


@dataclass(frozen=True)
class Matches:
    """`evidence` has the rows that show the pattern: moves or offers, and the `subject` each speaks against.

    A row with no `id` is not a transfer. `explain` puts one subject's rows into words.
    """

    evidence: pd.DataFrame
    explain: Explain


NO_MATCH = Matches(pd.DataFrame({"subject": np.empty(0, np.int64)}), lambda rows: "")
"""What a check returns as soon as nobody is left. Most do, and work on empty frames is not free."""


def own(moves: pd.DataFrame) -> pd.DataFrame:
    """These moves as evidence against their own accounts."""
    return with_columns(moves, subject=moves.account)


def of_accounts(moves: pd.DataFrame, keys: Keys | pd.Series | pd.Index) -> pd.DataFrame:
    return rows_where(moves, is_among(moves.account.to_numpy(), pd.unique(np.asarray(keys, np.int64))))


def plain_payments(moves: pd.DataFrame) -> pd.DataFrame:
    """Payments that are neither NFTs nor a side of a swap."""
    return rows_where(moves, (moves.nft == 0) & (moves.swap < 0) & (moves.kind == Kind.PAYMENT))


def in_bursts(moves: pd.DataFrame, by: list[str], count: int, span: int) -> pd.DataFrame:
    """The moves that are among `count` of one group within `span` microseconds."""
    moves = moves.sort_values([*by, "time"], kind="stable")
    closes = (moves.time - moves.groupby(by).time.shift(count - 1) <= span).to_numpy()
    closed = np.append(0, closes.cumsum())
    ahead = np.minimum(np.arange(len(moves)) + count, len(moves))
    return moves[closed[ahead] > closed[:-1]]
