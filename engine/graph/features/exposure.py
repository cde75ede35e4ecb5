"""The family that is made from other accounts' labels: known and suspected fraud around an account."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from engine.graph.exposure import Exposure, Peers
from engine.graph.features.catalogue import Family
from engine.graph.segments import only

EXPOSURE = Family[Exposure]()


def _declare(side: str) -> None:
    known, suspects, shared = f"known fraud among its {side}", f"suspect {side}", f"{side} shared with fraud"

    def add(name: str, measure: Callable[[Peers], NDArray], *words: str, revision: int = 1) -> None:
        EXPOSURE.add(f"{side}.{name}", lambda e: measure(e.peers[side]), *words, revision=revision)

    add("fraud", lambda p: p.sum(p.is_fraud), known)
    add("fraud_share", lambda p: p.mean(p.is_fraud), known)
    add("fraud_value_share", lambda p: p.sum(p.is_fraud * p.share), known)
    add("fraud_smallest_size", lambda p: p.range(only(p.size, p.is_fraud)).low, known)
    add("normal_share", lambda p: p.mean(p.labels == 0), suspects)
    add("suspects", lambda p: p.sum(p.suspicion), suspects)
    add("suspect_share", lambda p: p.mean(p.suspicion), suspects)
    add("suspect_closeness", lambda p: p.sum(p.suspicion / (p.count + 1)), suspects)
    add("suspect_fewest_peers", lambda p: p.range(only(p.count, p.suspicion > 0.5)).low, suspects)
    add("surprise", lambda p: p.sum(p.surprise), known)
    add("surprise_closeness", lambda p: p.sum(p.surprise / (p.count + 1)), known)
    add("peer_odds", lambda p: p.odds.mean, shared)
    add("peer_odds_low", lambda p: p.odds.low, shared)
    add("peer_odds_high", lambda p: p.odds.high, shared)
    add("peer_odds_by_value", lambda p: p.sum(p.odds_by_value), shared)
    add("shared_with_fraud", lambda p: p.mean(p.fraud > 0), shared)
    add("shared_with_normal", lambda p: p.mean(p.normal > 0), shared)
    add("peer_fraud_rate", lambda p: p.fraud_rate.mean, shared)
    add("peer_fraud_rate_high", lambda p: p.fraud_rate.high, shared)
    add("peer_balance", lambda p: p.sum((p.fraud - p.normal) / (p.count + 2)), shared)
    add("peer_surprise", lambda p: p.range(p.unexpected).high, shared)
    add("suspect_peer_surprise", lambda p: p.range(p.unexpected * p.suspicion).high, shared)
    add("peer_suspicion", lambda p: p.range(p.crowding).high, shared)
    add("suspect_peer_suspicion", lambda p: p.range(p.crowding * p.suspicion).high, shared)


def _lean(exposure: Exposure) -> NDArray:
    """A score of its own: the log-odds by which the suspicion of an account's peers exceeds everyone's."""
    sides = exposure.peers.values()
    leans, counts = sum(p.sum(p.lean * p.leans) for p in sides), sum(p.sum(p.leans) for p in sides)
    return np.asarray(leans / (counts + 1))


_declare("senders")
_declare("receivers")
EXPOSURE.add("peers.lean", _lean, "senders shared with fraud")
