"""Nobody spends what they have not received: those who would run out first withdraw from an exchange."""

import numpy as np

from engine.simulate.population import FIRST_USER, Population
from engine.simulate.rows import HOUR, JUNK, MINUTE, UNITS, Ints, Memo, Rows, make_rows, spread, typed

_FUNDED_ASSETS = JUNK  # those numbered below it
_LEG_BITS = 28


class Balances:
    def __init__(self, population: Population) -> None:
        self._population = population
        self._units = np.zeros(len(population) * _FUNDED_ASSETS, np.int64)

    def withdrawals_for(self, rng: np.random.Generator, rows: Rows, earliest: int) -> Rows:
        """One withdrawal for each account and asset that `rows`, sorted by time, would overdraw."""
        rows = rows[rows["asset"] < _FUNDED_ASSETS]
        holders = np.stack([self._holders(rows, "sender"), self._holders(rows, "receiver")], axis=1).ravel()
        legs = np.sort(holders << _LEG_BITS | np.arange(len(holders)))
        holders, legs = legs >> _LEG_BITS, legs & (1 << _LEG_BITS) - 1
        changes = rows["units"].copy()[legs // 2] * (legs % 2 * 2 - 1)
        firsts = np.flatnonzero(np.diff(holders, prepend=-1))
        running = np.cumsum(changes)
        opening = self._units[holders[firsts]] - (running - changes)[firsts]
        balances = running + np.repeat(opening, np.diff(firsts, append=len(holders)))

        overdrawn = np.flatnonzero((balances < 0) & (holders >= FIRST_USER * _FUNDED_ASSETS))
        firsts = np.flatnonzero(np.diff(holders[overdrawn], prepend=-1))
        shortfall = -np.minimum.reduceat(balances[overdrawn], firsts) / UNITS
        accounts, assets = np.divmod(holders[overdrawn[firsts]], _FUNDED_ASSETS)
        ahead = MINUTE + spread(rng, HOUR, 1.5, len(firsts)).astype(np.int64)
        return make_rows(
            rng,
            (rows["time"][legs[overdrawn[firsts]] // 2] - ahead).clip(earliest),
            sender=self._population.exchange[accounts],
            receiver=accounts,
            asset=assets,
            units=typed(1 + shortfall * rng.uniform(1, 3, len(firsts))),
            memo=Memo.WITHDRAWAL,
        )

    def record(self, rows: Rows) -> None:
        rows = rows[rows["asset"] < _FUNDED_ASSETS]
        units = rows["units"].copy()
        np.add.at(self._units, self._holders(rows, "receiver"), units)
        np.subtract.at(self._units, self._holders(rows, "sender"), units)

    @staticmethod
    def _holders(rows: Rows, side: str) -> Ints:
        return rows[side].astype(np.int64) * _FUNDED_ASSETS + rows["asset"]
