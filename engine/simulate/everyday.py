"""What ordinary accounts do, one period at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.simulate.exchanges import LONGEST_SWEEP, deposits
from engine.simulate.population import DEX, FIRST_MINTER, GAME, SPAMMER, Population
from engine.simulate.rows import (
    COLLECTIONS,
    DAY,
    HOUR,
    JUNK,
    MEMO_TEXTS,
    MINUTE,
    OFFER,
    ROW,
    TLM,
    UNITS,
    USDT,
    WAX,
    Ints,
    Memo,
    Rows,
    exact,
    in_return,
    join,
    make_rows,
    sales,
    spread,
    typed,
)

SWAP_FEE = 0.003


class Collectibles:
    """The NFTs that people trade: who holds each, and what it fetches in WAX."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.holder = FIRST_MINTER + np.arange(count) % COLLECTIONS
        self.worth = spread(rng, 120.0, 1.2, count)


@dataclass(frozen=True)
class Period:
    """Whole days from `start` up to `end`. Each behaviour makes at most `count` transfers in them."""

    rng: np.random.Generator
    population: Population
    prices: NDArray[np.float64]
    start: int
    end: int
    active: Ints

    def transfers(self, count: int, collectibles: Collectibles) -> tuple[Rows, Rows]:
        """About two thirds of `count` transfers, and the buy offers behind some of them."""
        traded, offers = self._nft_trades(int(count * 0.13), collectibles)
        behaviours = {
            self._payments: 0.27,
            self._deposits: 0.14,
            self._swaps: 0.07,
            self._bot_swaps: 0.07,
            self._farming: 0.08,
            self._spam: 0.015,
        }
        return join([traded, *(act(int(count * share)) for act, share in behaviours.items())]), offers

    def rewards(self, count: int) -> Rows:
        """Exactly `count` payments from the game to its players."""
        players, times = self._people(count)
        units = exact(spread(self.rng, 60.0, 1.0, count))
        return make_rows(
            self.rng, times, sender=GAME, receiver=players, asset=TLM, units=units, memo=Memo.REWARD
        )

    def _people(self, count: int) -> tuple[Ints, Ints]:
        """People, and times at which they are awake."""
        who = self.rng.choice(self.active, count)
        days = self.rng.integers((self.end - self.start) // DAY, size=count)
        clock = self.population.waking_time[who] + self.rng.triangular(0, 11 * HOUR, 16 * HOUR, count)
        return who, self.start + days * DAY + clock.astype(np.int64) % DAY

    def _usual_amounts(self, who: Ints, times_usual: float = 1.0) -> NDArray[np.float64]:
        return spread(self.rng, self.population.wealth[who] * times_usual, 1.0, len(who))

    def _payments(self, count: int) -> Rows:
        rng, people = self.rng, self.population.people
        senders, times = self._people(count)
        # Friends are a few people who joined a little earlier.
        friends = (senders - rng.integers(1, 5, count) ** 2).clip(people[0])
        receivers = np.where(rng.random(count) < 0.65, friends, rng.choice(self.active, count))
        asset = np.where(rng.random(count) < 0.06, USDT, WAX)
        tokens = self._usual_amounts(senders) * self.prices[WAX, 0] / self.prices[asset, 0]
        payments = make_rows(
            rng,
            times,
            sender=senders,
            receiver=receivers,
            asset=asset,
            units=np.where(rng.random(count) < 0.7, typed(tokens), exact(tokens)),
            memo=rng.integers(Memo.THANKS, len(MEMO_TEXTS), count) * (rng.random(count) < 0.25),
        )
        return payments[senders != receivers]

    def _deposits(self, count: int) -> Rows:
        customers, times = self._people(count // 2)
        times = np.where(times < self.end - LONGEST_SWEEP, times, times - LONGEST_SWEEP)
        return deposits(self.rng, self.population, times, customers, typed(self._usual_amounts(customers, 3)))

    def _swaps(self, count: int) -> Rows:
        traders, times = self._people(count // 2)
        return self._swapped(traders, times, self._usual_amounts(traders))

    def _bot_swaps(self, count: int) -> Rows:
        bots = self.rng.choice(self.population.bots, count // 2)
        times = self.rng.integers(self.start // MINUTE, self.end // MINUTE, len(bots)) * MINUTE
        return self._swapped(bots, times, spread(self.rng, self.population.wealth[bots] * 4, 0.2, len(bots)))

    def _swapped(self, traders: Ints, times: Ints, wax: NDArray[np.float64]) -> Rows:
        other = np.where(self.rng.random(len(times)) < 0.8, TLM, USDT)
        selling = self.rng.random(len(times)) < 0.55
        given, taken = np.where(selling, other, WAX), np.where(selling, WAX, other)
        days = times // DAY
        usd = wax * self.prices[WAX, days]
        units = exact(usd / self.prices[given, days])
        sent = make_rows(
            self.rng, times, sender=traders, receiver=DEX, asset=given, units=units, memo=Memo.SWAP
        )
        returned = exact(usd * (1 - SWAP_FEE) / self.prices[taken, days])
        return join([sent, in_return(sent, asset=taken, units=returned)])

    def _farming(self, count: int) -> Rows:
        """A farm's workers claim rewards on a timer and pass them to its owner."""
        population, rng = self.population, self.rng
        places = rng.integers(len(population.farm_workers), size=count // 2)
        places = places[population.joined[population.farm_workers[places]] <= self.start]
        workers, owners = population.farm_workers[places], population.farm_owner[places]
        shifts = rng.integers((self.end - self.start) // (6 * HOUR), size=len(places))
        times = self.start + shifts * 6 * HOUR + population.waking_time[owners] % (5 * HOUR)
        times += rng.integers(2 * MINUTE, size=len(places))
        units = exact(spread(rng, 60.0, 0.3, len(places)))
        claims = make_rows(
            rng, times, sender=GAME, receiver=workers, asset=TLM, units=units, memo=Memo.REWARD
        )
        passed_on = make_rows(rng, times + MINUTE, sender=workers, receiver=owners, asset=TLM, units=units)
        return join([claims, passed_on])

    def _spam(self, count: int) -> Rows:
        """Dust and a worthless token, both sent for the sake of the memo."""
        targets, times = self._people(count)
        dust = self.rng.random(count) < 0.5
        asset, units = np.where(dust, WAX, JUNK), np.where(dust, 1, 1000 * UNITS)
        return make_rows(
            self.rng, times, sender=SPAMMER, receiver=targets, asset=asset, units=units, memo=Memo.SPAM
        )

    def _nft_trades(self, count: int, collectibles: Collectibles) -> tuple[Rows, Rows]:
        rng = self.rng
        # An NFT changes hands at most once in a period, so its seller always holds it.
        nfts = np.flatnonzero(np.bincount(rng.integers(len(collectibles.holder), size=count // 2)))
        buyers, times = self._people(len(nfts))
        possible = buyers != collectibles.holder[nfts]
        nfts, buyers, times = nfts[possible], buyers[possible], times[possible]
        offered = rng.random(len(nfts)) < 0.08
        bids = make_rows(
            rng,
            times,
            OFFER,
            sender=buyers,
            receiver=collectibles.holder[nfts],
            units=typed(spread(rng, collectibles.worth[nfts], 0.3, len(nfts))),
            memo=np.where(offered, Memo.OFFER, Memo.SALE),
            accepted=~offered | (rng.random(len(nfts)) < 0.5),
            closed=times,
        )
        sold = bids["accepted"]
        collectibles.holder[nfts[sold]] = buyers[sold]
        traded = sales(bids[sold][list(ROW.names or ())].astype(ROW), nfts[sold])
        bids["nft"] = nfts
        bids["time"] = (times - spread(rng, 5 * HOUR, 1.0, len(nfts))).clip(0)
        return traded, bids[offered]
