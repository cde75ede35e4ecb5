"""Which services hold a chain's histories."""

import re
from dataclasses import dataclass
from typing import Any

import httpx

from engine.chains.addresses import normalise_account, normalise_hash
from engine.chains.networks import CHAINS, chain_name, chains_of_account, chains_of_transaction
from engine.errors import LedgerhoundError
from engine.ingest.collect import atomic, explorer, hyperion, trongrid
from engine.ingest.collect.endpoints import ATOMIC_ASSETS, default_endpoint, explorer_key, key_advice
from engine.ingest.collect.feeds import Api, Feed
from engine.ingest.collect.service import Rate, Service, key_for, parse_endpoint

WAX, TRON = "wax", "tron"
COLLECTED_CHAINS = [name for name, chain in CHAINS.items() if chain.id or name in (WAX, TRON)]


def chains_for(name: str) -> list[str]:
    """The chains with a collector on which an account or a transaction could have this name."""
    possible = chains_of_account(normalise_account(name)) or chains_of_transaction(normalise_hash(name))
    return [chain for chain in possible if chain in COLLECTED_CHAINS]


def service_host(chain: str, endpoint: str | None = None) -> str:
    """Who will be asked, and so learn which accounts are of interest."""
    source = Source.named(chain, endpoint)
    return " and ".join(dict.fromkeys(url.host for url in (source.url, source.atomic_url) if url))


@dataclass(frozen=True)
class Source:
    chain: str
    url: httpx.URL
    atomic_url: httpx.URL | None = None

    @classmethod
    def named(cls, chain: str, endpoint: str | None = None, atomic_endpoint: str | None = None) -> "Source":
        name = chain_name(chain)
        if name not in COLLECTED_CHAINS:
            choices = ", ".join(COLLECTED_CHAINS)
            raise LedgerhoundError(f"There is no collector for {chain!r}. Choose from {choices}.")
        url = parse_endpoint(endpoint or default_endpoint(name))
        if CHAINS[name].id:
            return cls(name, url)
        url = url.copy_with(path=re.sub(r"/(v1|v2(/history(/get_actions)?)?)/?$", "/", url.path))
        if name == TRON:
            return cls(name, url)
        # Whoever names a server of their own does not expect a public one to be asked as well.
        own = url if endpoint and not atomic_endpoint else None
        return cls(name, url, own or parse_endpoint(atomic_endpoint or ATOMIC_ASSETS))

    def checked(self, account: str) -> str:
        """The account as a workspace spells it, if it can exist on this chain."""
        name, chain = normalise_account(account), CHAINS[self.chain]
        if not chain.holds(name):
            form = chain.spelling.account_in_words
            raise LedgerhoundError(f"{name!r} is not an account on {self.chain}, which has {form}.")
        return name

    def connect(
        self, client: httpx.Client, most_rows: int, per_second: float | None
    ) -> tuple[Api, list[Feed]]:
        """The chain's main service, and all the feeds of a history."""

        def service(name: str, url: httpx.URL, rate: Rate, page_size: int, **secrets: Any) -> Service:
            rate = Rate(1, 1 / per_second) if per_second else rate
            size, advice = min(page_size, most_rows), key_advice(self.chain)
            return Service(name, client, url, rate, size, key_advice=advice, **secrets)

        api: Api
        others = []
        if self.atomic_url:
            api = hyperion.Hyperion(service("Hyperion", self.url, hyperion.RATE, hyperion.PAGE_SIZE))
            nfts = service("AtomicAssets", self.atomic_url, atomic.RATE, atomic.PAGE_SIZE)
            others = atomic.Atomic(nfts).feeds()
        elif self.chain == TRON:
            key = key_for(self.url, "TRONGRID_API_KEY", "trongrid.io")
            headers = {trongrid.KEY_HEADER: key} if key else {}
            grid = service("TronGrid", self.url, trongrid.RATE, trongrid.PAGE_SIZE, secret_headers=headers)
            api = trongrid.TronGrid(grid)
        else:
            makers = (
                name for name in ("Etherscan", "Blockscout", "Routescan") if name.lower() in self.url.host
            )
            name, key = next(makers, "The explorer"), explorer_key(self.url)
            rate = explorer.ROUTESCAN_RATE if name == "Routescan" else explorer.RATE
            params = {"apikey": key} if key else {}
            lists = service(name, self.url, rate, explorer.PAGE_SIZE, secret_params=params)
            api = explorer.Explorer(lists, CHAINS[self.chain].id or 0)
        return api, api.feeds() + others
