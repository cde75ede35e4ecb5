"""Whose history is in the data, and who appears only in other accounts' histories. Labels play no part."""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.arrays import Mask, ascending
from engine.parties.batches import in_batches
from engine.parties.remembering import Remembered
from engine.store import Keys, Ledger, column_keys, find

COMPLETE, COLLECTED, UNSURE, GLIMPSED = map(np.float32, (1, 0.95, 0.5, 0.05))
# In data gathered around chosen accounts, most accounts are seen only paying or only being paid, and many
# spend what they are never seen to receive.
SAMPLED_ONE_WAY_SHARE = 0.4
SAMPLED_UNFUNDED_SHARE = 0.1
MIN_OUTER_SHARE = 0.1
MIN_LEAF_SHARE_IF_ONE_WAY = 0.3


def complete(ledger: Ledger, keys: Keys, assets: Keys | None = None) -> Mask:
    """Whether a download or the user has vouched for the whole history. Only then is money "still held".

    A download may lack the coin's transfers, or the tokens'. Then it is complete only for those of the
    `assets`, one for each key, that it does not lack.
    """
    histories = _histories(ledger)
    is_whole = histories.recorded(keys) == COMPLETE
    whole = keys[is_whole]
    if assets is None:
        is_whole[is_whole] = histories.lacks(whole) == ""
    else:
        asked = ledger.assets[["is_nft", "contract"]].iloc[ledger.asset_rows(np.asarray(assets)[is_whole])]
        lacks_nfts = asked.is_nft.to_numpy(bool) & rests_on_download(ledger, whole)
        lacks_kind = histories.lacks(whole) == np.where(asked.contract.isna(), "coin", "tokens")
        is_whole[is_whole] = ~lacks_kind & ~lacks_nfts
    return is_whole


def rests_on_download(ledger: Ledger, keys: Keys) -> Mask:
    """Whether only an explorer's download vouches for the history. It may have been limited to some dates."""
    return _histories(ledger).sources(keys) == "download"


def was_asked_for(ledger: Ledger, keys: Keys) -> Mask:
    """Whether it is on record that the account's own history was downloaded, whole or not."""
    return ~np.isnan(_histories(ledger).recorded(keys))


def collected(ledger: Ledger, keys: Keys) -> Mask:
    """Whether the history is complete, or the shape of the data suggests that it was collected."""
    histories = _histories(ledger)
    recorded = histories.recorded(keys)
    is_open = np.isnan(recorded)
    answer = recorded == COMPLETE
    answer[is_open] = histories.look_collected(keys[is_open])
    return answer


def coverage(ledger: Ledger, keys: Keys | None = None) -> NDArray[np.float32]:
    """`COMPLETE`, `COLLECTED`, `UNSURE` or `GLIMPSED` for these accounts, or for all.

    A transfer is in the data because one of its accounts was collected. So an account is only glimpsed if all
    its counterparties were; otherwise, or if its download was cut short, it is unsure.
    """
    keys = ledger.keys if keys is None else keys
    levels = _histories(ledger).recorded(keys)
    levels[np.isnan(levels) & collected(ledger, keys)] = COLLECTED
    doubtful = ascending(keys[np.isnan(levels) & (ledger.rows(keys) >= 0)])

    def unexplained(batch: Keys) -> pd.DataFrame:
        legs = ledger.legs(batch, ["account", "counterparty"], in_order=False)
        own, others = (column.to_numpy() for column in legs.columns)
        codes, distinct = pd.factorize(others)
        is_explained = was_asked_for(ledger, distinct) | collected(ledger, distinct)
        return pd.DataFrame({"account": own[(own != others) & ~is_explained[codes]]})

    unsure = ascending(in_batches(ledger, doubtful, unexplained).account)
    return np.where(np.isnan(levels), np.where(find(unsure, keys) >= 0, UNSURE, GLIMPSED), levels)


class _Histories:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        records = ledger.table("coverage")
        keys = column_keys(records["account"]) if len(records) else ledger.keys[:0]
        order = np.argsort(keys)
        levels = np.where(records["complete"].fill_null(False).to_numpy(), COMPLETE, UNSURE)
        self._recorded_keys, self._levels = keys[order], np.append(levels[order], np.float32("nan"))
        self._lacks = np.append(records["lacks"].fill_null("").to_numpy()[order], "")
        self._sources = np.append(records["source"].fill_null("").to_numpy()[order], "")

        self._sent, self._received = _counts(ledger)
        seen = np.count_nonzero(self._sent | self._received)
        unfunded = seen - np.count_nonzero(self._received)
        one_way = unfunded + seen - np.count_nonzero(self._sent)
        rows = ledger.rows(self._recorded_keys)
        recorded_legs = (self._sent[rows[rows >= 0]] + self._received[rows[rows >= 0]]).sum()
        # A few accounts fetched into a whole chain's export do not make a sample of it.
        self._is_sampled = 2 * recorded_legs >= self._sent.sum() or (
            one_way >= SAMPLED_ONE_WAY_SHARE * seen and unfunded >= SAMPLED_UNFUNDED_SHARE * seen
        )
        self._centres = Remembered(ledger, lambda keys: in_batches(ledger, keys, self._find_centres))

    def recorded(self, keys: Keys) -> NDArray[np.float32]:
        """NaN where there is no record."""
        return self._levels[find(self._recorded_keys, keys)]

    def lacks(self, keys: Keys) -> NDArray[np.object_]:
        return self._lacks[find(self._recorded_keys, keys)]

    def sources(self, keys: Keys) -> NDArray[np.object_]:
        return self._sources[find(self._recorded_keys, keys)]

    def look_collected(self, keys: Keys) -> Mask:
        if not len(keys) or not self._is_sampled or not self.ledger.kind.has_amounts:
            return self.ledger.rows(keys) >= 0
        return find(self._centres.among(keys).index.to_numpy(), keys) >= 0

    def _find_centres(self, keys: Keys) -> pd.DataFrame:
        """The accounts that explain why accounts at the data's outer edge are there at all.

        Those are seen only paying, only being paid, or with one counterparty. An exchange that is only seen
        through its customers has none around it, however busy it is.
        """
        rows = self.ledger.rows(keys)
        pairs = _pairs(self.ledger, keys[self._sent[rows] + self._received[rows] > 1])
        keys, own = np.unique(pairs.account.to_numpy(), return_inverse=True)
        others = pairs.counterparty.to_numpy()
        rows, other_rows = self.ledger.rows(keys), self.ledger.rows(others)
        needs_explaining = np.isnan(self.recorded(others))
        is_leaf = needs_explaining & (
            pairs.transfers.to_numpy() == self._sent[other_rows] + self._received[other_rows]
        )
        is_outer = is_leaf | (needs_explaining & self._is_one_way(other_rows))
        parties, leaves, outer = np.bincount(own), np.bincount(own, is_leaf), np.bincount(own, is_outer)
        is_busy_end = (parties > 1) & (leaves >= MIN_LEAF_SHARE_IF_ONE_WAY * parties)
        is_centre = (outer >= MIN_OUTER_SHARE * parties) & (~self._is_one_way(rows) | is_busy_end)
        return pd.DataFrame(index=pd.Index(keys[is_centre]))

    def _is_one_way(self, rows: Keys) -> Mask:
        return (self._sent[rows] == 0) | (self._received[rows] == 0)


_histories = lru_cache(maxsize=4)(_Histories)


def _pairs(ledger: Ledger, keys: Keys) -> pd.DataFrame:
    """Columns: account, counterparty, transfers. Dust counts: it too had to be collected to be here."""
    legs = ledger.legs(keys, ["account", "counterparty"], in_order=False)
    pairs = legs.group_by(legs.column_names, use_threads=False).aggregate([([], "count_all")])
    frame = pairs.to_pandas().rename(columns={"count_all": "transfers"})
    return frame[frame.account != frame.counterparty]


def _counts(ledger: Ledger) -> tuple[Keys, Keys]:
    """How many transfers each account had sent and received by the ledger's cutoff."""
    if ledger.cutoff is None:
        return ledger.accounts["sent"].to_numpy(), ledger.accounts["received"].to_numpy()
    counts = np.zeros((2, len(ledger.keys)), np.int64)
    for number in ledger.partitions:
        legs = ledger.partition(number, ["account", "outgoing"])
        sides = legs["outgoing"].to_numpy().astype(np.intp)
        np.add.at(counts, (sides, ledger.rows(legs["account"].to_numpy())), 1)
    return counts[1], counts[0]
