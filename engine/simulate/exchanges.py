"""Putting money into an exchange, which honest and dishonest accounts do in the same way."""

import numpy as np

from engine.simulate.population import Population
from engine.simulate.rows import MINUTE, Ints, Rows, deposit_memo, join, make_rows

LONGEST_SWEEP = 40 * MINUTE


def deposits(
    rng: np.random.Generator, population: Population, time: Ints, customer: Ints, units: Ints
) -> Rows:
    """WAX sent with the customer's memo, or to a deposit address that the exchange soon sweeps."""
    address = population.deposit_address[customer]
    swept = address >= 0
    sent = make_rows(
        rng,
        time,
        sender=customer,
        receiver=np.where(swept, address, population.exchange[customer]),
        units=units,
        memo=np.where(swept, 0, deposit_memo(customer)),
    )
    address = address[swept]
    sweep_time = time[swept] + rng.integers(2 * MINUTE, LONGEST_SWEEP, len(address))
    sweeps = make_rows(
        rng, sweep_time, sender=address, receiver=population.exchange[address], units=units[swept]
    )
    return join([sent, sweeps])
