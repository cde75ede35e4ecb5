"""What a trace is asked to follow. A case keeps this, and not the answer, which grows with the data."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from engine.arrays import Mask
from engine.chains.addresses import fold_case
from engine.errors import LedgerhoundError
from engine.investigate.funds.mixing import METHODS, Method
from engine.investigate.funds.moves import own_moves, read_moves
from engine.investigate.legs import key_in, named_assets
from engine.investigate.transfers import instant
from engine.parties import transfer_counts
from engine.store import Kind, Ledger, is_among, keys_of

DEFAULT_BREADTH = 10_000
BROWSING_BREADTH = 150


@dataclass(frozen=True)
class Start:
    """Some transfers of some accounts: those given by id, or else all that they sent or `received`."""

    accounts: tuple[str, ...]
    received: bool = False
    transfers: tuple[int, ...] = ()
    start: date | None = None
    end: date | None = None  # not included
    asset: str | None = None

    def __post_init__(self) -> None:
        """One question has one spelling, so that it is answered and saved once."""
        times = {"start": self.start, "end": self.end}
        spelled: dict[str, object] = {
            name: instant(time).item() for name, time in times.items() if time is not None
        }
        spelled |= {
            "accounts": tuple(map(fold_case, self.accounts)),
            "transfers": tuple(map(int, self.transfers)),
        }
        for name, value in spelled.items():
            object.__setattr__(self, name, value)

    def chosen(self, ledger: Ledger, moves: pd.DataFrame) -> Mask:
        chosen = is_among(moves.account.to_numpy(), keys_of(self.accounts)) & (moves.amount.to_numpy() > 0)
        if self.transfers:
            chosen &= moves.id.isin(self.transfers).to_numpy()
        else:
            chosen &= moves.outgoing.to_numpy() != self.received
        if self.start is not None:
            chosen &= moves.time.to_numpy() >= instant(self.start).astype(np.int64)
        if self.end is not None:
            chosen &= moves.time.to_numpy() < instant(self.end).astype(np.int64)
        if self.asset is not None:
            keys = named_assets(ledger, [self.asset])
            if not len(keys):
                raise LedgerhoundError(f"This workspace has no asset named {self.asset}.")
            chosen &= moves.asset.to_numpy() == keys[0]
        elif not self.transfers:  # Anyone can forge a spam token's transfer, from any account.
            chosen &= moves.kind.to_numpy() != Kind.SPAM
        return chosen


@dataclass(frozen=True)
class TraceQuery:
    starts: tuple[Start, ...]
    backward: bool = False
    hops: int | None = None
    breadth: int = DEFAULT_BREADTH
    method: Method = "proportional"
    summed: bool = False  # like starting transfers are added up, which gives the same answer but no `rows`

    def __post_init__(self) -> None:
        if not self.accounts:
            raise LedgerhoundError("A trace needs an account to start from.")
        if (self.hops is not None and self.hops < 1) or self.breadth < 1:
            raise LedgerhoundError("A trace needs at least one hop, and at least one account to follow.")
        if self.method not in METHODS:
            raise LedgerhoundError(f"{self.method!r} is not a method. Choose from {', '.join(METHODS)}.")

    @property
    def accounts(self) -> list[str]:
        return list(dict.fromkeys(account for start in self.starts for account in start.accounts))

    def to_json(self) -> str:
        """The question alone. Whoever reads it later may need the single transfers, so it is not `summed`."""
        fields = {name: value for name, value in asdict(self).items() if name != "summed"}
        return json.dumps(fields, default=lambda moment: moment.isoformat())

    @classmethod
    def from_json(cls, text: str) -> "TraceQuery":
        fields = json.loads(text)
        return cls(**fields | {"starts": tuple(Start(**start) for start in fields["starts"])})

    def for_browsing(self, ledger: Ledger) -> "TraceQuery":
        """Narrower and `summed` where it starts from a hub, whose counterparties take long to read."""
        keys = np.array([key_in(ledger, account) for account in self.accounts])
        by_id = all(start.transfers for start in self.starts)
        is_hub = not by_id and transfer_counts(ledger, keys).max() > self.breadth
        return replace(self, breadth=BROWSING_BREADTH, summed=True) if is_hub else self

    def own_moves(self, ledger: Ledger) -> pd.DataFrame:
        """The moves of the starting accounts."""
        keys = np.array([key_in(ledger, account) for account in self.accounts])
        return own_moves(ledger, self.accounts[0]) if len(keys) == 1 else read_moves(ledger, keys)

    def chosen(self, ledger: Ledger, moves: pd.DataFrame) -> Mask:
        return np.any([start.chosen(ledger, moves) for start in self.starts], axis=0)
