"""Finding transfers by their memo, and an NFT's chain of custody by its id."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.chains.system_accounts import MINT_AND_BURN_ACCOUNTS
from engine.investigate.legs import described
from engine.investigate.transfers import Selection
from engine.store import NUMBER_COLUMNS, Ledger, Workspace, WorkspaceLike

_NFT_PREFIX = re.compile(r"^(nft\s*)?#?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Custody:
    asset: str
    nft_id: str
    transfers: pd.DataFrame  # described, in the order of the handovers
    holders: list[str]  # after the last transfer in the data; several if it has copies, none if it was burnt
    gaps: int  # times that someone passed it on who was not seen to receive it


@dataclass(frozen=True)
class FoundTransfers:
    with_memo: Selection  # the text is their whole memo
    in_memo: Selection  # it is their memo or part of it, in any case
    nfts: list[Custody]  # several collections may use one id


def search_transfers(workspace: WorkspaceLike, text: str) -> FoundTransfers:
    """Neither memos nor NFTs have an index, so this reads those two columns of the whole workspace."""
    return _search(Workspace.open(workspace).ledger(), text.strip())


@lru_cache(maxsize=4)
def _search(ledger: Ledger, text: str) -> FoundTransfers:
    def sent(column: str, test: Callable[[pa.Array], pa.Array]) -> pa.Table:
        columns = [*NUMBER_COLUMNS, column]
        legs = ledger.matching(column, test, columns) if text else ledger.legs(ledger.keys[:0], columns)
        return legs.filter(legs["outgoing"]).sort_by(
            [(name, "ascending") for name in ("timestamp", "account", "id")]
        )

    in_memo = sent("memo", lambda memos: pc.match_substring(memos, text, ignore_case=True))
    with_memo = in_memo.filter(pc.equal(pc.utf8_trim_whitespace(in_memo["memo"]), text))
    nft_id = pa.scalar(_NFT_PREFIX.sub("", text))
    of_nft = sent("nft_id", lambda ids: pc.equal(ids, nft_id))
    handovers = described(ledger, of_nft["account"].to_numpy(), of_nft["id"].to_numpy())
    return FoundTransfers(
        Selection(ledger, with_memo.select(NUMBER_COLUMNS), {}),
        Selection(ledger, in_memo.select(NUMBER_COLUMNS), {}),
        [_custody(transfers) for _, transfers in handovers.groupby("asset_key", sort=False)],
    )


def _custody(transfers: pd.DataFrame) -> Custody:
    transfers = _in_order_of_handover(transfers)
    minted = transfers.sender.isin(MINT_AND_BURN_ACCOUNTS)
    if (transfers.amount > 1).any() or minted.sum() > 1:
        received, sent = (transfers.groupby(side).amount.sum() for side in ("receiver", "sender"))
        held = received.sub(sent, fill_value=0).sort_values(ascending=False)
        holders, gaps = held.index[held > 0].tolist(), 0
    else:
        holders = [transfers.receiver.iloc[-1]]
        gaps = int((transfers.sender != transfers.receiver.shift())[1:].sum())
    holders = [holder for holder in holders if holder not in MINT_AND_BURN_ACCOUNTS]
    return Custody(transfers.asset.iloc[0], transfers.nft_id.iloc[0], transfers, holders, gaps)


def _in_order_of_handover(transfers: pd.DataFrame) -> pd.DataFrame:
    """A sale passes it through a market within one instant, which many sources do not break up."""
    order: list[int] = []
    senders, receivers = transfers.sender.tolist(), transfers.receiver.tolist()
    instants = transfers.groupby(["timestamp", "block", "position"], dropna=False, sort=False).ngroup()
    for rows in pd.Series(range(len(transfers))).groupby(instants.to_numpy()).agg(list):
        while rows:
            holder, awaited = receivers[order[-1]] if order else None, {receivers[row] for row in rows}
            order.append(min(rows, key=lambda row: (senders[row] != holder, senders[row] in awaited)))
            rows.remove(order[-1])
    return transfers.iloc[order].reset_index(drop=True)
