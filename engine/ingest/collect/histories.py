"""Collecting named accounts' histories with their counterparties', and keeping histories up to date."""

from collections.abc import Iterable

import numpy as np

from engine.chains.addresses import normalise_account
from engine.chains.networks import CHAINS, chain_name
from engine.chains.system_accounts import SYSTEM_ACCOUNTS
from engine.errors import LedgerhoundError
from engine.ingest.collect.collector import (
    MOST_ROWS_OF_COUNTERPARTY,
    MOST_ROWS_OF_NAMED,
    Collected,
    Collector,
    collecting,
)
from engine.ingest.collect.endpoints import PUBLIC_HOSTS
from engine.ingest.collect.sources import Source, chains_for
from engine.ingest.collect.staging import collected_chains, hosts_of, published_marks
from engine.progress import Progress, silent, within
from engine.store import Workspace, WorkspaceLike, keys_of

MOST_COUNTERPARTIES = 1000
_FETCHING_SHARE = 0.9


def collect(
    workspace: WorkspaceLike,
    chain: str,
    accounts: Iterable[str] | str,
    *,
    hops: int = 0,
    endpoint: str | None = None,
    atomic_endpoint: str | None = None,
    max_transfers: int | None = None,
    rate: float | None = None,
    progress: Progress = silent,
) -> Collected:
    """Fetch what the workspace lacks of these accounts' histories, and of their counterparties' to `hops`.

    `max_transfers` caps each list of an account, and `rate` is in requests a second. If a service fails,
    what came before is published and the error is raised; the same call then goes on from there.
    """
    source = Source.named(chain, endpoint, atomic_endpoint)
    named = list(dict.fromkeys(map(source.checked, [accounts] if isinstance(accounts, str) else accounts)))
    if not named:
        raise LedgerhoundError("Name at least one account to collect.")
    if hops < 0 or (max_transfers is not None and max_transfers < 1):
        raise LedgerhoundError("Hops cannot be negative, and the cap must be above 0.")
    with collecting(workspace, source, rate, max_transfers) as collector:
        frontier = named
        for hop in range(hops + 1):
            cap = max_transfers or (MOST_ROWS_OF_COUNTERPARTY if hop else MOST_ROWS_OF_NAMED)
            stage = f"Fetching counterparties at hop {hop}" if hop else "Fetching histories"
            _fetch_all(
                collector, frontier, cap, stage, within(progress, hop / (hops + 1), (hop + 1) / (hops + 1))
            )
            if collector.has_given_up or hop == hops:
                break
            # Following an exchange's customers would collect the whole chain.
            followed = [account for account in frontier if hop == 0 or account not in collector.capped]
            reached = dict.fromkeys(other for one in followed for other in _counterparties(collector, one))
            fetched = set(collector.result.accounts)
            frontier = [account for account in reached if account not in fetched]
        collector.raise_failure()
        result, ledger = collector.result, collector.workspace.ledger()
    absent = (name for name in named if name not in ledger and name not in result.incomplete)
    result.notes += [f"{name} has no transfers on {source.chain}." for name in absent]
    return result


def fetch_new(
    workspace: WorkspaceLike,
    accounts: Iterable[str],
    *,
    chain: str | None = None,
    endpoint: str | None = None,
    rate: float | None = None,
) -> Collected:
    """Bring histories up to date. A service's fault is not raised: it is in the result's `silent`.

    Without `chain`, an account is fetched where it was before, or else where the workspace's others were.
    So a workspace of files alone makes no request, and one that was filled from a private endpoint makes
    none to a public service.
    """
    workspace, total = Workspace.open(workspace), Collected()
    marks, known = published_marks(workspace), collected_chains(workspace)
    wanted: dict[tuple[str, str], list[str]] = {}
    for account in dict.fromkeys(map(normalise_account, accounts)):
        hosts = {chain_name(chain): ""} if chain else hosts_of(marks.get(account, {})) or known
        for name in hosts.keys() & chains_for(account):
            wanted.setdefault((name, hosts[name]), []).append(account)
    for (name, host), listed in sorted(wanted.items()):
        try:
            if not (chain or endpoint or host in PUBLIC_HOSTS):
                raise LedgerhoundError(
                    f"These {CHAINS[name].title} histories came from {host or 'an unrecorded service'}. "
                    "Name its endpoint, or name the chain to use a public service."
                )
            source = Source.named(name, endpoint)
        except LedgerhoundError as error:
            total.silent[host or name] = str(error)
            continue
        with collecting(workspace, source, rate) as collector:
            collector.result = total
            earlier = total.incomplete
            _fetch_all(collector, listed, MOST_ROWS_OF_NAMED, "Fetching new transfers", silent)
            total.incomplete |= earlier
    return total


def _fetch_all(collector: Collector, accounts: list[str], cap: int, stage: str, progress: Progress) -> None:
    for number, account in enumerate(accounts):
        progress(stage, _FETCHING_SHARE * number / len(accounts))
        collector.fetch(account, cap)
        if collector.has_given_up:
            break
    collector.publish(within(progress, _FETCHING_SHARE, 1))


def _counterparties(collector: Collector, account: str) -> list[str]:
    """The most frequent first."""
    ledger, chain = collector.workspace.ledger(), CHAINS[collector.source.chain]
    met = ledger.legs(keys_of([account]), ["counterparty"])["counterparty"].to_numpy()
    keys, counts = np.unique(met, return_counts=True)
    ranked = sorted(zip(-counts, ledger.names(keys).to_pylist(), strict=True))
    others = [
        name for _, name in ranked if name != account and name not in SYSTEM_ACCOUNTS and chain.holds(name)
    ]
    if len(others) > MOST_COUNTERPARTIES:
        collector.result.notes.append(
            f"{account} is a hub with {len(others):,} counterparties. "
            f"Only the {MOST_COUNTERPARTIES:,} most frequent were followed."
        )
    return others[:MOST_COUNTERPARTIES]
