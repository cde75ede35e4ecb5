"""How money passed through an account, and what else it did."""

from engine.graph.features.behaviour import BEHAVIOUR, Behaviour
from engine.graph.kernels import Floats
from engine.graph.segments import ratio
from engine.store import Kind


def _left_by_sweep(behaviour: Behaviour) -> Floats:
    sweeps, rows = behaviour.accounts.where((behaviour.legs.drained > 0.5) & (behaviour.legs.drained <= 1))
    return sweeps.spread(behaviour.legs.balance[rows]).median


def _parties(behaviour: Behaviour) -> Floats:
    links = behaviour.legs.links
    return links.segments.distinct(behaviour.legs.party[links.firsts]).segments.sizes.astype(float)


add, _DIRECTION = BEHAVIOUR.add, "direction of transfers"
add("transfers", lambda b: b.count, "activity")
add("turnover", lambda b: b["in_value"] + b["out_value"], "activity")
add("sent_share", lambda b: ratio(b.sent.count, b.count), _DIRECTION)
add("sent_over_received", lambda b: ratio(b["out_value"], b["in_value"]), "emptying")
add("net_value", lambda b: b["in_value"] - b["out_value"], "emptying")
add("peak_balance", lambda b: b.peaks.balance, "balance")
add("final_balance", lambda b: b.accounts.last(b.legs.balance), "emptying")
add("peak_share", lambda b: ratio(b["peak_balance"], b["in_value"]), "balance")
add("drained", lambda b: ratio(b.sent.habits.drained, b.sent.habits.with_drained), "emptying")
add("emptied_share", lambda b: ratio(b.sent.sums.emptied, b.sent.habits.draining), "emptying")
add("overdrawn_share", lambda b: ratio(b.sent.sums.overdrawn, b.sent.habits.draining), "balance")
add("forwarded_in_minutes", lambda b: ratio(b.sent.habits.forwarded, b["in_value"]), "holding time")
add("forwarded_in_day", lambda b: ratio(b.sent.sums.forwarded, b["in_value"]), "holding time")
add("shortest_hold", lambda b: b.holds.low, "holding time")
add("longest_hold", lambda b: b.holds.high, "holding time")
add("median_hold", lambda b: b.holds.median, "holding time")
add("turn_share", lambda b: ratio(b.habits.turns.sum(axis=0), b.count - 1), _DIRECTION)
add("receipts_before_send", lambda b: b.sent.accounts.first(b.sent.rows) - b.accounts.bounds[:-1], _DIRECTION)
add(
    "send_position",
    lambda b: ratio(b.sent.mean(b.sent.accounts.sum(b.sent.rows)) - b.accounts.bounds[:-1] + 1, b.count),
    _DIRECTION,
)
add("ends_by_sending", lambda b: b.accounts.last(b.legs.outgoing), "emptying")
add("last_gap", lambda b: b.accounts.last(b.legs.gap), "lifespan")
add("left_by_sweep", _left_by_sweep, "emptying")

add("parties", _parties, "activity")
add("mutual_parties", lambda b: b["in_parties"] + b["out_parties"] - b["parties"], "round trips")
add("fan_in", lambda b: ratio(b["in_parties"], b["out_parties"]), "senders")
add("assets", lambda b: b.accounts.distinct(b.legs.asset).segments.sizes, "tokens received")
add("assets_kept", lambda b: b["assets"] - b["out_assets"], "tokens received")
add("calls", lambda b: b.sent.sums.calls, "contract calls")
add("call_share", lambda b: b.sent.mean(b["calls"]), "contract calls")
add("dust_sent", lambda b: b.accounts.count(b.legs.kind == Kind.DUST.value), "dust sent")
