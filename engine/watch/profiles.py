"""The part of screening that reads histories. A server works it out for every account in advance."""

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.arrays import ascending, at_rows
from engine.investigate import Standing, standing
from engine.parties import COLLECTED, GLIMPSED, Parties, coverage
from engine.store import Keys, Run, WorkspaceLike, find
from engine.watch.exposures import exposures

MOST_TRANSFERS_PREPARED = 50_000_000

_prepared: dict[tuple[Parties, Run | None], tuple[Keys, pa.Table]] = {}


def profiles(state: Standing, keys: Keys) -> dict[str, pa.ChunkedArray]:
    """For each key: kind (of service), why, role, history, and the columns of `exposures`."""
    known, table = _prepared.get((state.parties, state.run)) or _profile(
        state.parties, state.flagged_keys, ascending(keys)
    )
    rows = find(known, keys)
    return {name: at_rows(table[name], rows) for name in table.column_names}


def prepare_screening(workspace: WorkspaceLike) -> None:
    """Make this process's answers look-ups, until the data, the ranking, a verdict or a name changes."""
    state = standing(workspace)
    basis = state.parties, state.run
    if basis not in _prepared and state.ledger.manifest.counts["transfers"] <= MOST_TRANSFERS_PREPARED:
        _prepared.clear()
        parties = state.parties
        keys = ascending(parties.ledger.keys, parties.declared.index, parties.known_victims, state.suspects)
        _prepared[basis] = _profile(parties, state.flagged_keys, keys)


def _profile(parties: Parties, flagged: Keys, keys: Keys) -> tuple[Keys, pa.Table]:
    ledger, services = parties.ledger, parties.services(keys)
    present = keys[ledger.rows(keys) >= 0]
    levels = coverage(ledger, present)
    history = np.select([levels >= COLLECTED, levels > GLIMPSED], ["collected", "unsure"], "glimpsed")
    # A service's exposure is its customers', and reading its history would take seconds.
    read = present[(find(services.index.to_numpy(), present) < 0) & ledger.kind.has_amounts]
    parts = [services[["kind", "why"]], pd.DataFrame({"history": history}, present), exposures(parties, read)]
    columns = {
        name: at_rows(pa.array(part[name]), find(part.index.to_numpy(), keys))
        for part in parts
        for name in part
    }
    return keys, pa.table(columns | {"role": parties.roles(keys, flagged)})
