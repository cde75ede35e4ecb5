"""The part that an account plays around suspects, and the money that is at risk through it."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Mask, ascending, per, rows_where, sum_by, with_columns
from engine.parties.batches import in_batches
from engine.parties.dealings import remembered_dealings
from engine.parties.payments import read_payments
from engine.store import Keys, find, is_among

if TYPE_CHECKING:
    from engine.parties.identities import Parties

SERVICE, COLLECTOR, MULE, VICTIM = ROLES = ("service", "collector", "mule", "victim")
REPAID_SHARE = 0.99
MOST_NARROWED = 10_000
"""For more accounts, reading every suspect costs less than finding those that they dealt with."""
_NEVER = np.iinfo(np.int64).max
MULE_SHARE_OF_PAYOUT = 0.1
"""A scammer can pay anybody a little. It takes this much of all that a suspect paid out to make a mule."""


class Scene:
    """Some accounts, or all, and their dealings with suspects. Those are read from the suspects' side."""

    def __init__(self, parties: "Parties", suspects: Keys, keys: Keys | None) -> None:
        self._parties, self._ledger, self._suspects = parties, parties.ledger, suspects
        self._keys = None if keys is None else ascending(keys)

    @cached_property
    def _of_suspects(self) -> pd.DataFrame:
        """The `dealings` of every suspect that matters here."""
        ledger, near = self._ledger, self._suspects
        if not ledger.kind.has_amounts:
            near = near[:0]
        elif self._keys is not None and len(self._keys) <= MOST_NARROWED and len(near):
            keys = self._keys[ledger.rows(self._keys) >= 0]
            keys = keys[~self._parties.is_service(keys) & (find(near, keys) < 0)]
            near = near[is_among(near, np.append(self._keys, ledger.counterparties(keys)))]
        return remembered_dealings(ledger).among(near)

    @cached_property
    def ties(self) -> pd.DataFrame:
        """The `dealings` with suspects of the accounts that are none, from their side, by `account`.

        `payout` is the size of all that the suspect paid to anyone.
        """
        rows = self._of_suspects
        rows = with_columns(rows, payout=rows["size"] * rows.outgoing, suspect=rows.index)
        others = rows.counterparty.to_numpy()
        wanted = ~is_among(others, self._suspects)
        if self._keys is not None:
            wanted &= is_among(others, self._keys)
        turned = with_columns(
            rows,
            account=others,
            counterparty=rows.index,
            outgoing=~rows.outgoing,
            payout=per(rows, "suspect", "payout", "sum"),
        )
        return turned[wanted].drop(columns="suspect").set_axis(others[wanted]).sort_index(kind="stable")

    @cached_property
    def victims(self) -> Keys:
        """Those that gave suspects more than they got from them, and mostly money of their own."""
        if self._of_suspects.empty or (ties := self.ties).empty:
            return self._parties.known_victims
        sums = _sizes(ties, ["account"], given=ties.outgoing & ties.is_gift, got=~ties.outgoing)
        lost = sums.account.to_numpy()[sums.got < REPAID_SHARE * sums.given]
        lost = np.setdiff1d(lost, self._go_betweens()) if len(lost) and not ties.outgoing.all() else lost
        return ascending(lost, self._parties.known_victims)

    def _go_betweens(self) -> Keys:
        """Those that other suspects had first paid most of each asset that they gave to suspects.

        A victim's payouts follow what it paid, and a thief who drains its tokens only sends it gas.
        """
        ties = self.ties
        outgoing, is_gift = ties.outgoing.to_numpy(), ties.is_gift.to_numpy()
        paying = with_columns(ties, last=np.where(outgoing, ties["last"], -_NEVER))
        is_ahead = (ties["first"].to_numpy() <= _first(ties, outgoing)) & (
            ties["last"].to_numpy() <= per(paying, "account", "last", "max").to_numpy()
        )
        is_paid = per(ties, ["account", "counterparty"], "outgoing", "max").to_numpy()
        sums = _sizes(
            ties, ["account", "asset"], handed=is_ahead & ~is_paid & is_gift, given=outgoing & is_gift
        )
        account, handed, given = (sums[name].to_numpy() for name in ("account", "handed", "given"))
        return np.setdiff1d(account[given > 0], account[(given > 0) & (handed <= given / 2)])

    @cached_property
    def _funds(self) -> pd.DataFrame:
        """For each suspect, all that it `received`, what suspects `fed` it and what it `passed` to them."""
        own = self._of_suspects
        outgoing, with_suspect = (
            own.outgoing.to_numpy(),
            is_among(own.counterparty.to_numpy(), self._suspects),
        )
        parts = {"received": ~outgoing, "fed": ~outgoing & with_suspect, "passed": outgoing & with_suspect}
        return _sizes(with_columns(own, account=own.index), ["account"], **parts).set_index("account")

    @cached_property
    def _mules(self) -> Keys:
        """Those with most of their money from suspects, and suspects seen mostly feeding others."""
        if self._of_suspects.empty:
            return self._suspects[:0]
        funds = self._funds
        between_suspects = funds.index[(funds.fed > funds.received / 2) | (funds.passed > 2 * funds.received)]

        ties = self.ties
        outgoing = ties.outgoing.to_numpy()
        if outgoing.all():
            return ascending(between_suspects)
        # Whoever paid in first and was then paid out is a customer: of a Ponzi scheme, say, or refunded.
        is_customer = _first(ties, outgoing) < _first(ties, ~outgoing)
        is_victim = is_among(ties.account.to_numpy(), self.victims)
        got = rows_where(ties, ~outgoing & ties.is_gift.to_numpy() & ~is_customer & ~is_victim)
        cut = per(got, ["account", "counterparty"], "size", "sum")
        keys = ascending(got.account[cut >= MULE_SHARE_OF_PAYOUT * got.payout])
        keys = keys[~self._parties.is_service(keys)]
        if not len(keys):
            return ascending(between_suspects)
        received = in_batches(self._ledger, keys, self._received)["size"].reindex(keys, fill_value=0)
        from_suspects = got.groupby("account")["size"].sum()[keys]
        return ascending(between_suspects, keys[from_suspects > received / 2])

    def _received(self, keys: Keys) -> pd.DataFrame:
        paid = read_payments(self._ledger, keys)
        return paid[~paid.outgoing].groupby("account")[["size"]].sum()

    def roles(self, keys: Keys) -> pa.Array:
        """For keys that are among the scene's."""
        parties = self._parties
        is_suspect = (find(self._suspects, keys) >= 0) & self._ledger.kind.has_amounts
        # Some scams have their victims pay straight into their deposit address.
        scams_own = parties.deposit_addresses(keys[is_suspect]) if is_suspect.any() else keys[:0]
        tests = [
            (VICTIM, find(parties.with_verdict("victim"), keys) >= 0),
            (SERVICE, parties.is_service(keys) & (find(scams_own, keys) < 0)),
            (VICTIM, find(self.victims, keys) >= 0),
            # Somebody has looked at it and found it honest.
            (None, find(parties.known_normal, keys) >= 0),
            (MULE, find(self._mules, keys) >= 0),
            (COLLECTOR, is_suspect),
        ]
        codes = np.select([test for _, test in tests], np.arange(len(tests)), len(tests))
        return pa.array([*(role for role, _ in tests), None], pa.string()).take(codes)

    def with_role(self, role: str) -> Keys:
        """Ascending keys, in a scene of all accounts."""
        if role == SERVICE:
            keys = self._ledger.keys[self._parties.is_service()]
        else:
            keys = ascending(self._suspects, self.victims, self._mules)
        return keys[pc.equal(self.roles(keys), role).fill_null(False).to_numpy(zero_copy_only=False)]

    @cached_property
    def at_risk(self) -> pd.DataFrame:
        """The `dealings` that make up each account's money at risk, by key.

        That is what a victim paid to suspects, and what they paid to anyone else but a service. For a
        suspect it is all that it received, or what it passed to other suspects if that is far more.
        """
        own, ties = self._of_suspects, self.ties
        if self._keys is not None:
            own = own[find(self._keys, own.index.to_numpy()) >= 0]
        funds = self._funds.loc[own.index]
        to_suspect = own.outgoing & (find(self._suspects, own.counterparty.to_numpy()) >= 0)
        own = own[np.where(funds.passed > 2 * funds.received, to_suspect, ~own.outgoing)]
        is_victim = find(self.victims, ties.index.to_numpy()) >= 0
        ties = ties[np.where(is_victim, ties.outgoing & ties.is_gift, ~ties.outgoing)]
        ties = ties[~self._parties.is_service(ties.index.to_numpy())]
        return pd.concat([own, ties.drop(columns=["payout", "account"])]).sort_index(kind="stable")


def _sizes(rows: pd.DataFrame, by: list[str], **parts: Mask | pd.Series) -> pd.DataFrame:
    """For each group, the summed size of each of these parts of its rows."""
    size = rows["size"].to_numpy()
    columns = {name: size * np.asarray(part) for name, part in parts.items()}
    return sum_by(pd.DataFrame({name: rows[name].to_numpy() for name in by} | columns), by, list(parts))


def _first(ties: pd.DataFrame, chosen: Mask) -> Keys:
    """For each tie, when the first of its account's chosen ties began."""
    times = pd.DataFrame({"account": ties.index, "first": np.where(chosen, ties["first"], _NEVER)})
    return per(times, "account", "first", "min").to_numpy()
