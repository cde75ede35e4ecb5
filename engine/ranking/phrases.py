"""Each feature in an analyst's words."""

import math
import string
from typing import NamedTuple

from engine.graph import Unit
from engine.wording import amount, counted, number


class Phrase(NamedTuple):
    """`text` has an account as its unspoken subject. Features of one `topic` make one reason together."""

    topic: str
    text: str
    evidence: str = "all"  # which of the account's transfers show it; see `explanation.py`
    if_zero: str | None = None  # None drops the reason when there is nothing to count


def _side(side: str, verb: str, prep: str, party: str) -> dict[str, Phrase]:
    moved, amounts, parties, tokens = f"value {verb}", f"amounts {verb}", f"{party}s", f"tokens {verb}"
    pace = f"pace of {'receipts' if side == 'in' else 'payments'}"
    phrases = {
        "count": (moved, f"{verb} {{:#transfer}}", f"{verb} nothing"),
        "value": (moved, f"{verb} {{:value}} in all"),
        "smallest": (amounts, f"{verb} {{:value}} in its smallest transfer"),
        "largest": (amounts, f"{verb} {{:value}} in its largest transfer"),
        "mean": (amounts, f"{verb} {{:value}} a transfer on average"),
        "median": (amounts, f"typically {verb} {{:value}} at a time"),
        "largest_share": (amounts, f"{verb} {{:share}} of its total in one transfer"),
        "size": (amounts, f"typically {verb} {{:times}} the usual amount"),
        "size_deviation": (
            amounts,
            f"{verb} amounts that vary by a factor of {{:factor}}",
            f"always {verb} the same amount",
        ),
        "size_below_usual": (amounts, f"{verb} one amount {{:factor}} times smaller than its usual one"),
        "size_above_usual": (amounts, f"{verb} one amount {{:factor}} times larger than its usual one"),
        "first_value": (amounts, f"first {verb} {{:value}}"),
        "last_value": (amounts, f"last {verb} {{:value}}"),
        "round_share": (
            f"round {amounts}",
            f"{verb} round amounts {{:share}} of the time",
            f"never {verb} a round amount",
        ),
        "digits": (f"round {amounts}", f"{verb} amounts that are exact to about {{:#digit}}"),
        "distinct_amounts": (amounts, f"{verb} {{:#different amount}}"),
        "same_amount_share": (amounts, f"{verb} its commonest amount in {{:share}} of transfers"),
        "parties": (parties, f"{verb} funds {prep} {{:#account}}"),
        "parties_per_transfer": (parties, f"had a new {party} for {{:share}} of the transfers it {verb}"),
        "one_time_share": (
            parties,
            f"dealt only once with {{:share}} of its {parties}",
            f"had only repeat {parties}",
        ),
        "most_with_one_party": (parties, f"{verb} at most {{:#transfer}} {prep} any one account"),
        "top_party_share": (parties, f"{verb} {{:share}} of its total {prep} one account"),
        "party_entropy": (parties, f"had about {{:#bits regular {party}}}", f"had a single {party}"),
        "span": (pace, f"{verb} everything within {{:time}}"),
        "gap": (pace, f"typically {verb} a transfer every {{:time}}"),
        "shortest_gap": (pace, f"{verb} transfers as little as {{:time}} apart"),
        "around_midnight": ("hours of activity", f"{verb} funds mostly {{:night}} UTC"),
        "around_six": ("hours of activity", f"{verb} funds mostly {{:morning}} UTC"),
        # One amount's digits tell an analyst nothing, but their weight counts towards the topic.
        "first_digits": (f"round {amounts}", ""),
        "last_digits": (f"round {amounts}", ""),
        "token_share": (tokens, f"{verb} tokens in {{:share}} of transfers", f"{verb} no tokens"),
        "token_size": (tokens, f"{verb} {{:times}} the usual amount of tokens"),
        "token_holders": (tokens, f"{verb} tokens that about {{:#account}} use"),
        "assets": (tokens, f"{verb} {{:#kind}} of asset"),
        "nfts": (tokens, f"{verb} {{:#NFT}}"),
    }
    return {
        f"{side}_{name}": Phrase(topic, text, side, *rest) for name, (topic, text, *rest) in phrases.items()
    }


BEHAVIOUR = {
    **_side("in", "received", "from", "sender"),
    **_side("out", "sent", "to", "receiver"),
    "lifespan": Phrase("lifespan", "was active for {:time}", "all", "was active at a single moment"),
    "active_days": Phrase("lifespan", "was active on {:#day}"),
    "transfers_per_day": Phrase("bursts", "made about {:#transfer} on an active day"),
    "shortest_gap": Phrase(
        "bursts", "had transfers as little as {:time} apart", "all", "had several transfers at once"
    ),
    "longest_gap": Phrase("lifespan", "was never quiet for more than {:time}"),
    "mean_gap": Phrase("bursts", "had a transfer every {:time} on average"),
    "median_gap": Phrase("bursts", "typically had a transfer every {:time}"),
    "burstiness": Phrase("bursts", "had pauses that vary by {:share} of their average"),
    "longest_gap_share": Phrase("bursts", "spent {:share} of its life in one silence"),
    "busiest_hour": Phrase("bursts", "had {:#transfer} in its busiest hour"),
    "busiest_day_share": Phrase("bursts", "had {:share} of its transfers within one day"),
    "first_day_share": Phrase("lifespan", "had {:share} of its transfers on its first day"),
    "first_week_share": Phrase("lifespan", "had {:share} of its transfers in its first week"),
    "hour_entropy": Phrase("hours of activity", "was active in about {:#bits hour} of the day"),
    "wait_to_first_send": Phrase("holding time", "first sent funds {:time} after it appeared", "out"),
    "last_send_after_receipt": Phrase(
        "holding time", "made its last payment {:order} its last receipt", "out"
    ),
    "sends_after_receipts": Phrase("holding time", "on average sent funds {:order} receiving them", "out"),
    "transfers": Phrase("activity", "had {:#transfer} in all"),
    "turnover": Phrase("activity", "moved {:value} in all"),
    "sent_share": Phrase("direction of transfers", "was the sender in {:share} of its transfers", "out"),
    "sent_over_received": Phrase("emptying", "sent on {:share} of what it received", "out"),
    "net_value": Phrase("emptying", "took in a net {:value}"),
    "peak_balance": Phrase("balance", "held at most {:value}"),
    "final_balance": Phrase(
        "emptying", "kept {:value} of what it received", "out", "kept nothing of what it received"
    ),
    "peak_share": Phrase("balance", "gathered {:share} of its income before moving it"),
    "drained": Phrase("emptying", "sent {:share} of its balance in an average payment", "out"),
    "emptied_share": Phrase("emptying", "emptied its balance with {:share} of its payments", "emptied"),
    "overdrawn_share": Phrase("balance", "made {:share} of its payments from funds not seen arriving", "out"),
    "forwarded_in_minutes": Phrase(
        "holding time", "sent on {:share} of what it received within 10 minutes", "minutes"
    ),
    "forwarded_in_day": Phrase("holding time", "sent on {:share} of what it received within a day", "day"),
    "shortest_hold": Phrase(
        "holding time",
        "sent funds on as soon as {:time} after a receipt",
        "out",
        "sent funds on as they arrived",
    ),
    "longest_hold": Phrase("holding time", "always sent funds on within {:time} of a receipt", "out"),
    "median_hold": Phrase("holding time", "typically sent funds on {:time} after a receipt", "out"),
    "turn_share": Phrase(
        "direction of transfers", "switched between receiving and sending at {:share} of transfers"
    ),
    "receipts_before_send": Phrase(
        "direction of transfers", "collected {:#transfer} before it first sent any", "in"
    ),
    "send_position": Phrase(
        "direction of transfers", "made its average payment {:share} of the way through its history", "out"
    ),
    "ends_by_sending": Phrase("emptying", "fell silent after a payment out", "out"),
    "last_gap": Phrase("lifespan", "made its last transfer {:time} after the one before"),
    "left_by_sweep": Phrase("emptying", "typically left {:value} behind when it cashed out", "emptied"),
    "parties": Phrase("activity", "dealt with {:#account}"),
    "mutual_parties": Phrase(
        "round trips", "both paid and was paid by {:#account}", "mutual", "never paid a sender back"
    ),
    "fan_in": Phrase("senders", "had {:#sender} for each account that it paid", "in"),
    "assets": Phrase("tokens received", "used {:#kind} of asset"),
    "assets_kept": Phrase(
        "tokens received", "kept {:#kind} of asset untouched", "in", "passed on every asset it received"
    ),
    "calls": Phrase("contract calls", "made {:#contract call}", "calls", "made no contract calls"),
    "call_share": Phrase(
        "contract calls",
        "used {:share} of its transactions for contract calls",
        "calls",
        "made no contract calls",
    ),
    "dust_sent": Phrase("dust sent", "sent dust {:#time}", "dust"),
}


def _network(side: str, party: str, dealt: str, direction: str) -> dict[str, Phrase]:
    known, shared, suspects = (
        f"known fraud among its {party}s",
        f"{party}s shared with fraud",
        f"suspect {party}s",
    )
    phrases = {
        "fraud": Phrase(known, f"{dealt} {{:#known fraud account}}", f"fraud_{direction}"),
        "shared_with_fraud": Phrase(
            shared, f"shares {{:least}} of its {party}s with known fraud", f"shared_{direction}"
        ),
        "suspects": Phrase(suspects, f"{dealt} an estimated {{:#suspect account}}", f"suspect_{direction}"),
    }
    for kind, words in {"low": "as little as", "high": "at most", "usual": "typically"}.items():
        topic = f"amounts with its {party}s"
        phrases[f"{kind}.size"] = Phrase(
            topic, f"moved {words} {{:times}} the usual amount with a {party}", direction
        )
        phrases[f"{kind}.size_for_them"] = Phrase(
            topic, f"moved {words} {{:times}} a {party}'s own usual amount", direction
        )
        phrases[f"{kind}.share_of_theirs"] = Phrase(
            f"{party}s", f"was the other side of {words} {{:share}} of a {party}'s transfers", direction
        )
    # These have no plain reading of their own, but their weight counts towards their topic.
    silent = {
        known: ("fraud_share", "fraud_value_share", "fraud_smallest_size", "surprise", "surprise_closeness"),
        suspects: ("suspect_share", "suspect_closeness", "suspect_fewest_peers", "normal_share"),
        shared: (
            *(
                "peer_odds",
                "peer_odds_low",
                "peer_odds_high",
                "peer_odds_by_value",
                "shared_with_normal",
                "peer_balance",
            ),
            *(
                "peer_fraud_rate",
                "peer_fraud_rate_high",
                "peer_surprise",
                "suspect_peer_surprise",
                "peer_suspicion",
            ),
            "suspect_peer_suspicion",
        ),
    }
    phrases |= {name: Phrase(topic, "") for topic, names in silent.items() for name in names}
    return {f"{side}.{name}": phrase for name, phrase in phrases.items()}


NETWORK = {
    **_network("senders", "sender", "was paid by", "in"),
    **_network("receivers", "receiver", "paid", "out"),
    "ring.triangles": Phrase("rings", "forms about {:#triangle} with its counterparties", "all"),
    "ring.cycles": Phrase("rings", "lies on about {:#payment ring} of three accounts", "all"),
    "peers.lean": Phrase("senders shared with fraud", ""),
    "ring.closed_share": Phrase("rings", ""),
    "ring.of_two": Phrase("rings", "pays back and forth with about {:#suspect account}", "mutual"),
    "ring.of_three": Phrase(
        "rings", "lies on about {:#payment ring} of three suspect accounts", "suspect_all"
    ),
    "ring.of_four": Phrase("rings", "lies on about {:#payment ring} of four suspect accounts", "suspect_all"),
    "ring.of_five": Phrase("rings", "lies on about {:#payment ring} of five suspect accounts", "suspect_all"),
    "ring.among_receivers": Phrase(
        "rings", "paid about {:#pair} of suspects who pay each other", "suspect_out"
    ),
    "ring.among_senders": Phrase(
        "rings", "was paid by about {:#pair} of suspects who pay each other", "suspect_in"
    ),
}

_SUBJECTS = {
    "senders": {
        "mean": "its typical sender",
        "chief": "its first funder",
        "least": "one sender",
        "most": "one sender",
    },
    "receivers": {
        "mean": "its typical receiver",
        "chief": "its main receiver",
        "least": "one receiver",
        "most": "one receiver",
    },
}
# Counterparties' histories are often partial, and an average of their rates and shares describes nobody.
_SAID_OF_OTHERS = {
    "parties": "dealt with {:#account} in this data",
    "in_parties": "was paid by {:#account} in this data",
    "out_parties": "paid {:#account} in this data",
    "in_count": "received {:#transfer} in this data",
    "out_count": "sent {:#transfer} in this data",
    "active_days": "was active on {:#day} in this data",
}
_LEAST_WORTH_SAYING = {
    "#": 0.5,
    ":share": 0.005,
    ":least": 0.01,
    ":times": 0,
    ":time}": 0.5,
    ":night": 0.4,
    ":morning": 0.4,
    ":factor": 0.05,
}
_HALVES_OF_DAY = {
    "night": ("between 06:00 and 18:00", "between 18:00 and 06:00"),
    "morning": ("between 12:00 and 24:00", "between 00:00 and 12:00"),
}


def phrase_of(feature: str) -> Phrase:
    if feature in BEHAVIOUR or feature in NETWORK:
        return BEHAVIOUR.get(feature) or NETWORK[feature]
    side, summary, behaviour = feature.split(".")
    text = f"{_SUBJECTS[side][summary]} {_SAID_OF_OTHERS[behaviour]}" if behaviour in _SAID_OF_OTHERS else ""
    return Phrase(f"behaviour of its {side}", text, "in" if side == "senders" else "out")


def is_log_scaled(feature: str) -> bool:
    return feature not in NETWORK


class Wording(string.Formatter):
    """Fills phrases in. A format spec names the kind of value; `#noun` is a count."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit

    def say(self, phrase: Phrase, value: float) -> str | None:
        """None where the value gives nothing to say."""
        if math.isnan(value) or not phrase.text:
            return None
        least = next((least for spec, least in _LEAST_WORTH_SAYING.items() if spec in phrase.text), 1e-9)
        if abs(value) < least:
            return phrase.if_zero
        return self.format(phrase.text, value)

    def format_field(self, value: float, spec: str) -> str:
        if spec.startswith("#bits "):
            return counted(round(2**value), spec.removeprefix("#bits "))
        if spec.startswith("#"):
            return counted(round(value), spec[1:])
        if spec == "value":
            return amount(value, self.unit.name)
        if spec in _HALVES_OF_DAY:
            return _HALVES_OF_DAY[spec][int(value > 0)]
        if spec == "least":
            return "all" if value > 0.999 else f"at least {math.floor(value * 100 + 1e-4)}%"
        if spec == "share":
            return f"{value:,.0%}"
        if spec in ("times", "factor"):
            return number(float(f"{math.exp(value):.2g}")) + (" times" if spec == "times" else "")
        return _duration(abs(value)) + (
            {True: " after", False: " before"}[value >= 0] if spec == "order" else ""
        )


def _duration(seconds: float) -> str:
    for name, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), name)
    return counted(round(seconds), "second")
