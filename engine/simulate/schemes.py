"""Fraud, and the honest business that looks like it.

Every scheme is also played by honest accounts, with settings that overlap the dishonest ones: a presale
collects like a phisher, a move to new wallets peels like a launderer, friends trade like a wash ring, and a
bargain hunter bids like a mirror trader. Over the year, dishonest settings drift towards honest ones.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.simulate.exchanges import deposits
from engine.simulate.population import FIRST_MINTER, Population
from engine.simulate.rows import (
    COLLECTIONS,
    DAY,
    END,
    HOUR,
    MINUTE,
    OFFER,
    TLM,
    UNITS,
    WAX,
    Ints,
    Memo,
    Rows,
    collection_of,
    exact,
    make_rows,
    sales,
    spread,
    typed,
)

CHAIN_LENGTH = 4
RING_SIZE = 3
GANG_SIZE = 3
LONGEST_SCHEME = 45 * DAY


@dataclass
class Troupe:
    """Accounts that play the four schemes, all honestly or all not. `perform` fills in the rest."""

    rng: np.random.Generator
    population: Population
    accounts: Ints
    honest: bool
    spare_addresses: Ints
    next_nft: int
    roles: dict[str, Ints] = field(default_factory=dict)
    transfers: list[Rows] = field(default_factory=list)
    offers: list[Rows] = field(default_factory=list)

    def perform(self) -> None:
        count = len(self.accounts)
        sizes = [int(count * 0.3) // CHAIN_LENGTH * CHAIN_LENGTH, int(count * 0.22) // RING_SIZE * RING_SIZE]
        links, traders, bidders, collectors = np.split(self.accounts, np.cumsum([*sizes, count // 7]))
        self.roles = {
            "phishing": collectors,
            "peel chain": links,
            "wash trading": traders,
            "mirrored offers": bidders,
        }
        self._collect_and_cash_out(collectors, links.reshape(-1, CHAIN_LENGTH))
        self._trade_in_rings(traders.reshape(-1, RING_SIZE))
        self._underbid(bidders)
        # Half of the cast also lives an ordinary life.
        self.population.activity[self.accounts] = self.rng.random(count) < (0.7 if self.honest else 0.4)

    def _starts(self, count: int) -> Ints:
        """Ascending times that cover the year evenly."""
        places = (np.arange(count) + self.rng.random(count)) / max(count, 1)
        return (5 * DAY + places * (END - LONGEST_SCHEME - 5 * DAY)).astype(np.int64)

    def _guise(self, starts: Ints) -> NDArray[np.float64]:
        """From 0 for the crudest fraud to 1 for the most respectable behaviour."""
        centre = 0.75 if self.honest else 0.1 + 0.45 * starts / END
        return (centre + 0.17 * self.rng.standard_normal(len(starts))).clip(0, 1)

    def _enter(self, accounts: Ints, starts: Ints, guise: NDArray[np.float64]) -> None:
        """Crude schemes use fresh accounts and abandon them."""
        age = spread(self.rng, DAY * 60**guise, 0.6, len(accounts))
        self.population.joined[accounts] = (starts - HOUR - age).clip(0)
        self.population.left[accounts] = starts + 10 * DAY * 30**guise

    def _waits(self, median: NDArray[np.float64], longest: int) -> Ints:
        return spread(self.rng, median, 0.7, len(median)).clip(MINUTE, longest).astype(np.int64)

    def _cash_out(self, times: Ints, accounts: Ints, units: Ints) -> None:
        self.transfers.append(deposits(self.rng, self.population, times, accounts, units))

    def _mint(self, times: Ints, holders: Ints) -> Ints:
        nfts = self.next_nft + np.arange(len(times))
        self.next_nft += len(nfts)
        details: dict[str, ArrayLike] = {"asset": collection_of(nfts), "nft": nfts, "memo": Memo.MINT}
        minters = FIRST_MINTER + nfts % COLLECTIONS
        self.transfers.append(make_rows(self.rng, times, sender=minters, receiver=holders, **details))
        return nfts

    def _sell(self, times: Ints, sellers: Ints, buyers: Ints, nfts: Ints, units: Ints) -> None:
        paid = make_rows(self.rng, times, sender=buyers, receiver=sellers, units=units, memo=Memo.SALE)
        self.transfers.append(sales(paid, nfts))

    def _collect_and_cash_out(self, collectors: Ints, chains: Ints) -> None:
        """Many people pay once. A gang shares a deposit address; the later ones launder through a chain."""
        rng, population = self.rng, self.population
        starts = self._starts(len(collectors))
        guise = self._guise(starts)
        self._enter(collectors, starts, guise)
        gang = np.arange(len(collectors)) // (1 if self.honest else GANG_SIZE)
        has_address = gang < len(self.spare_addresses)
        population.deposit_address[collectors[has_address]] = self.spare_addresses[gang[has_address]]

        whose = np.repeat(np.arange(len(collectors)), 4 + rng.poisson(spread(rng, 14, 0.5, len(collectors))))
        span = (DAY * 12**guise)[whose]
        times = starts[whose] + (span * rng.random(len(whose)) ** 2).astype(np.int64)
        payers = population.anyone_at(rng, times)
        # A drained wallet gives all that it has; a buyer pays a round price.
        tokens = spread(rng, population.wealth[payers] * 40 ** (1 - guise[whose]), 0.8, len(whose))
        chose = rng.random(len(whose)) < guise[whose]
        units = np.where(chose, typed(tokens), exact(tokens))
        pretext = (Memo.GIVEAWAY + (starts / END + rng.random(len(starts))) * 2).astype(np.int64)[whose]
        memo = pretext * (chose | (rng.random(len(whose)) < 0.3))
        self.transfers.append(
            make_rows(rng, times, sender=payers, receiver=collectors[whose], units=units, memo=memo)
        )

        # The takings leave in up to three lots, each after its last payment.
        lots, lot = np.unique(
            whose * 3 + ((times - starts[whose]) / span * 3).astype(int), return_inverse=True
        )
        owner = lots // 3
        takings = (np.bincount(lot, units) * (1 - 0.3 * guise[owner] * rng.random(len(lots)))).astype(
            np.int64
        )
        ready = np.zeros(len(lots), np.int64)
        np.maximum.at(ready, lot, times)
        ready += self._waits(20 * MINUTE * 150 ** guise[owner], 8 * DAY)
        biggest = np.lexsort((takings, owner))[np.cumsum(np.bincount(owner)) - 1]
        laundered = biggest[::-1][::2][: len(chains)]
        self._peel(chains, collectors[owner[laundered]], ready[laundered], takings[laundered])
        direct = np.setdiff1d(np.arange(len(lots)), laundered)
        self._cash_out(ready[direct], collectors[owner[direct]], takings[direct])

    def _peel(self, chains: Ints, holders: Ints, times: Ints, units: Ints) -> None:
        """Each link sends a slice to an exchange and the rest to the next link."""
        chains = chains[: len(holders)]
        guise = self._guise(times)
        pause = 10 * MINUTE * 200**guise
        for links in chains.T:
            self._enter(links, times, guise)
            self.transfers.append(make_rows(self.rng, times, sender=holders, receiver=links, units=units))
            times = times + self._waits(pause, 4 * DAY)
            peeled = typed(units / UNITS * self.rng.uniform(0.05, 0.15 + 0.3 * guise))
            self._cash_out(times, links, peeled)
            holders, times, units = links, times + self._waits(pause / 8, DAY), units - peeled
        self._cash_out(times, holders, units)

    def _trade_in_rings(self, rings: Ints) -> None:
        """An NFT goes round at a rising price until an outsider buys it."""
        rng = self.rng
        times = self._starts(len(rings))
        guise = self._guise(times)
        for members in rings.T:
            self._enter(members, times, guise)
        nfts = self._mint(times, rings[:, 0])
        price = spread(rng, 150.0, 0.6, len(rings))
        laps = np.rint(8 ** (1 - guise)).astype(np.int64)
        for turn in range(RING_SIZE * laps.max(initial=0)):
            going = turn < RING_SIZE * laps
            times = times + going * self._waits(HOUR * 40**guise, 36 * HOUR)
            price = price * np.where(going, spread(rng, 1.2 - 0.2 * guise, 0.04, len(rings)), 1)
            sellers, buyers = rings[going, turn % RING_SIZE], rings[going, (turn + 1) % RING_SIZE]
            self._sell(times[going], sellers, buyers, nfts[going], typed(price[going]))
        times = times + self._waits(np.full(len(rings), DAY), 4 * DAY)
        self._sell(times, rings[:, 0], self.population.anyone_at(rng, times), nfts, typed(price))
        self._cash_out(times + self._waits(HOUR * 40**guise, 3 * DAY), rings[:, 0], typed(price * 0.9))

    def _underbid(self, bidders: Ints) -> None:
        """Offers that follow someone else's. A mirror shows the same figure in a token worth a tenth."""
        rng = self.rng
        starts = self._starts(len(bidders))
        guise = self._guise(starts)
        self._enter(bidders, starts, guise)
        whose = np.repeat(np.arange(len(bidders)), 4 + rng.poisson(8, len(bidders)))
        count, bidders, guise = len(whose), bidders[whose], guise[whose]
        times = starts[whose] + rng.integers(20 * DAY, size=count)
        owners, rivals = self.population.anyone_at(rng, times), self.population.anyone_at(rng, times)
        nfts = self._mint(times - rng.integers(HOUR, DAY, count), owners)
        asked = typed(spread(rng, 1500.0 * 0.2**guise, 0.7, count))
        copied = times + self._waits(3 * MINUTE * 300**guise, DAY)
        closed = copied + self._waits(np.full(count, 2 * HOUR), DAY)
        both = {"receiver": owners, "nft": nfts, "closed": closed}
        self.offers.append(make_rows(rng, times, OFFER, sender=rivals, units=asked, **both))

        if self.honest:
            asset, units = np.full(count, WAX), typed(asked / UNITS * rng.uniform(0.3, 0.9, count))
        else:
            # Later mirrors keep the token and move the decimal point.
            shifted = rng.random(count) < times / END
            asset, units = np.where(shifted, WAX, TLM), np.where(shifted, asked // 100, asked)
        won = rng.random(count) < 0.6
        bid = {"sender": bidders, "asset": asset, "units": units}
        self.offers.append(make_rows(rng, copied, OFFER, accepted=won, **bid, **both))
        bought = sales(make_rows(rng, closed, receiver=owners, memo=Memo.OFFER, **bid)[won], nfts[won])
        bought["units"][won.sum() :] //= np.where(asset[won] == TLM, 10, 1)
        self.transfers.append(bought)

        resold = (closed + self._waits(HOUR * 100**guise, 8 * DAY))[won]
        fetched = typed(spread(rng, asked[won] / UNITS * 0.85, 0.1, won.sum()))
        self._sell(resold, bidders[won], self.population.anyone_at(rng, resold), nfts[won], fetched)
        self._cash_out(resold + self._waits(HOUR * 40 ** guise[won], 4 * DAY), bidders[won], fetched * 3 // 4)
