"""The services that nobody has named: hubs and deposit addresses."""

from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from engine.arrays import ascending, per, with_columns
from engine.parties.batches import rows_of
from engine.parties.deposits import find_sweepers
from engine.parties.hubs import HUB_CHANCE, find_hubs
from engine.parties.kinds import DEPOSIT_ADDRESS, HUB, as_services
from engine.parties.remembering import Remembered
from engine.store import Keys, Ledger, find
from engine.wording import counted

if TYPE_CHECKING:
    from engine.parties.identities import Parties

SWEEPS_TO_OTHERS = 3
"""One sweep to a named exchange will do. People do pay other services directly, so there it takes a habit."""


class Shapes:
    """What the transfers alone show, which no verdict, label or tag changes."""

    def __init__(self, ledger: Ledger) -> None:
        self.hubs = Remembered(ledger, partial(find_hubs, ledger), "hubs")
        self.sweepers = Remembered(ledger, partial(find_sweepers, ledger), "sweepers")


shapes_of = lru_cache(maxsize=4)(Shapes)


class Inferred:
    """Those of some ascending keys that are inferred to be services."""

    def __init__(self, parties: "Parties", keys: Keys) -> None:
        self._parties, self._shapes = parties, shapes_of(parties.ledger)
        keys = keys[parties.is_open(keys)]
        self._hubs = self._hubs_among(keys)
        self._sweeps = self._deposits_among(keys[find(self._hubs.index.to_numpy(), keys) < 0])
        self.keys = ascending(self._hubs.index, self._sweeps.index)

    def services(self, keys: Keys) -> pd.DataFrame:
        """For some of its `keys`, in the columns of `Parties.services`."""
        return rows_of(self._table, keys)

    @cached_property
    def _table(self) -> pd.DataFrame:
        of_hubs = [
            f"Deals with a crowd, as exchanges do: {counted(senders, 'sender')} and "
            f"{counted(receivers, 'receiver')} in {counted(days, 'day')}."
            for senders, receivers, days in self._hubs[["senders", "receivers", "days"]].to_numpy().tolist()
        ]
        parties, keys = self._parties, self._sweeps.index.to_numpy()
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        receivers = self._sweeps.receiver.to_numpy()[firsts]
        operators = parties.declared.operator.reindex(receivers).tolist()
        sweeps = np.add.reduceat(self._sweeps.sweeps.to_numpy(), firsts).tolist()
        of_deposits = [
            f"Passed its whole balance to {operator if isinstance(operator, str) else called} "
            f"{'once' if times == 1 else f'{times} times'}, and paid nobody else."
            for operator, called, times in zip(operators, parties.called(receivers), sweeps, strict=True)
        ]
        index = np.append(self._hubs.index, keys[firsts])
        columns = {
            "kind": [HUB] * len(of_hubs) + [DEPOSIT_ADDRESS] * len(of_deposits),
            "name": parties.names(index).to_pylist(),
            "operator": [None] * len(of_hubs) + operators,
            "why": of_hubs + of_deposits,
        }
        return as_services(
            pd.DataFrame(columns | {"inferred": True, "source": "Inferred"}, index)
        ).sort_index()

    def _hubs_among(self, keys: Keys) -> pd.DataFrame:
        hubs = self._shapes.hubs.among(keys)
        return hubs[hubs.chance >= HUB_CHANCE] if len(hubs) else hubs

    def _deposits_among(self, keys: Keys) -> pd.DataFrame:
        """The sweeps of the accounts whose every receiver is one custodian's."""
        sweeps = self._shapes.sweepers.among(keys)
        if sweeps.empty:
            return sweeps
        receivers = sweeps.receiver.to_numpy()
        named = self._parties.declared[["kind", "custodial", "operator"]].reindex(receivers)
        habitual = sweeps.prompt.to_numpy() >= SWEEPS_TO_OTHERS
        hubs = self._hubs_among(receivers[habitual & self._parties.is_open(receivers)]).index.to_numpy()
        is_custodian = named.custodial.eq(True).to_numpy() | (find(hubs, receivers) >= 0)
        fits = named.kind.eq("exchange").to_numpy() | (habitual & is_custodian)
        each = pd.DataFrame({"account": sweeps.index, "operator": pd.factorize(named.operator)[0]})
        fits &= (each.operator < 0) | (each.operator == per(each, "account", "operator", "max"))
        return sweeps[per(with_columns(each, fits=fits), "account", "fits", "min").to_numpy()]
