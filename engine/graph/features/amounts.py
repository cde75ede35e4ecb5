"""What an account received, and what it sent: how much, how often and with whom."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from engine.graph.features.behaviour import BEHAVIOUR, Legs, entropy
from engine.graph.segments import ratio


def _top_party_share(legs: Legs) -> NDArray:
    return ratio(legs.parties.range(legs.activity.link_values[legs.links]).high, legs.sums.value)


def _holders(legs: Legs) -> NDArray:
    activity, assets = legs.activity, legs.activity.ledger.assets
    accounts, tokens = legs.accounts.where(activity.is_token[legs.rows])
    holders = np.log1p(assets.senders.to_numpy() + assets.receivers.to_numpy())
    return np.exp(ratio(accounts.sum(holders[activity.asset[legs.rows[tokens]]]), legs.sums.tokens))


def _declare(side: str, verb: str, party: str, pace: str) -> None:
    def add(name: str, measure: Callable[[Legs], NDArray], *words: str, revision: int = 1) -> None:
        BEHAVIOUR.add(f"{side}_{name}", lambda b: measure(getattr(b, verb)), *words, revision=revision)

    moved, amounts, parties, tokens = f"value {verb}", f"amounts {verb}", f"{party}s", f"tokens {verb}"
    rounded, hours = f"round {amounts}", "hours of activity"
    add("count", lambda s: s.count, moved)
    add("value", lambda s: s.sums.value, moved)
    add("smallest", lambda s: s.values.low, amounts)
    add("largest", lambda s: s.values.high, amounts)
    add("mean", lambda s: s.values.mean, amounts)
    add("median", lambda s: s.values.median, amounts)
    add("largest_share", lambda s: ratio(s.values.high, s.sums.value), amounts)
    add("size", lambda s: s.sizes.median, amounts)
    add("size_deviation", lambda s: s.sizes.deviation, amounts)
    add("size_below_usual", lambda s: s.sizes.median - s.sizes.low, amounts)
    add("size_above_usual", lambda s: s.sizes.high - s.sizes.median, amounts)
    add("first_value", lambda s: s.accounts.first(s.value), amounts)
    add("last_value", lambda s: s.accounts.last(s.value), amounts)
    add("round_share", lambda s: ratio(s.sums.round, s.habits.with_digits), rounded)
    add("digits", lambda s: ratio(s.habits.coin_digits, s.habits.coins_with_digits), rounded)
    add("distinct_amounts", lambda s: s.amounts.segments.sizes, amounts)
    add("same_amount_share", lambda s: s.mean(s.amounts.segments.range(s.amounts.counts).high), amounts)
    add("parties", lambda s: s.sums.parties, parties)
    add("parties_per_transfer", lambda s: s.mean(s.sums.parties), parties)
    add("one_time_share", lambda s: ratio(s.parties.sum(s.with_party == 1), s.sums.parties), parties)
    add("most_with_one_party", lambda s: s.parties.range(s.with_party).high, parties)
    add("top_party_share", _top_party_share, parties)
    add("party_entropy", lambda s: entropy(s.parties, s.with_party, s.count), parties)
    add("span", lambda s: s.accounts.last(s.age) - s.accounts.first(s.age), pace)
    add("gap", lambda s: s.gaps.median, pace)
    add("shortest_gap", lambda s: s.gaps.low, pace)
    add("around_midnight", lambda s: s.mean(s.habits.around_midnight), hours)
    add("around_six", lambda s: s.mean(s.habits.around_six), hours)
    add("first_digits", lambda s: s.accounts.first(s.digits), rounded)
    add("last_digits", lambda s: s.accounts.last(s.digits), rounded)
    add("token_share", lambda s: s.mean(s.sums.tokens), tokens)
    add("token_size", lambda s: ratio(s.habits.token_size, s.habits.tokens_with_size), tokens)
    add("token_holders", _holders, tokens)
    add("assets", lambda s: s.accounts.distinct(s.activity.asset[s.rows]).segments.sizes, tokens)
    add("nfts", lambda s: s.accounts.count(s.activity.is_nft[s.rows]), tokens)


_declare("in", "received", "sender", "pace of receipts")
_declare("out", "sent", "receiver", "pace of payments")
