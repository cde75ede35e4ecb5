"""Fetching accounts' histories and prices from outside services. Nothing else in the engine goes online."""

from engine.ingest.collect.coingecko import collect_prices
from engine.ingest.collect.histories import Collected, collect
from engine.ingest.collect.sources import chains_for, service_host

__all__ = ["Collected", "chains_for", "collect", "collect_prices", "service_host"]
