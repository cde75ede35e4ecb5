"""A trace reduced to the few nodes and links that a Sankey chart can show. No share is lost on the way."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from engine.investigate.arrays import largest_first, sum_by, with_columns
from engine.investigate.funds.traces import Ending, Role, Trace
from engine.investigate.legs import account_names, asset_names
from engine.wording import amount, counted, short_asset

NODES_PER_HOP = 6
SMALLEST_NODE_SHARE = 0.01
_OTHERS = 0  # stands in for the key of every account too small to be drawn
_ASSETS_NAMED = 3
_REASONS = pd.Index([reason.value for reason in Ending])


@dataclass(frozen=True)
class Flows:
    """`nodes`, indexed by position: hop, kind ("account", "service", "others" or "ending"), account, name,
    share, service, inferred.

    `links`, pointing away from the start: near, far, share, swap, amounts (in words).
    """

    nodes: pd.DataFrame
    links: pd.DataFrame


@lru_cache(maxsize=4)
def flows(trace: Trace) -> Flows:
    """A swap is drawn as a link from an account to itself, one hop on."""
    steps = trace.links[trace.links.role != Role.PROCEEDS]
    swap = steps.role.to_numpy() == Role.SWAPPED
    steps = with_columns(steps, swap=swap, far=np.where(swap, steps.near, steps.far))
    drawn, others = {0: steps.near[steps.hop == 1].unique()}, {}
    for hop in range(1, trace.hops + 1):
        shares = sum_by(steps[steps.hop == hop], ["far"], ["share"])
        largest = shares.iloc[largest_first(shares.share.to_numpy(), NODES_PER_HOP)]
        largest = largest[largest.share >= SMALLEST_NODE_SHARE]
        # "1 other account" says less than its name would.
        drawn[hop] = (shares if len(shares) == len(largest) + 1 else largest).far.to_numpy()
        others[hop] = len(shares) - len(drawn[hop])

    links = _links(trace, steps, drawn)
    near, far = (
        pd.MultiIndex.from_frame(links[columns], names=["hop", "key"])
        for columns in (["near_hop", "near"], ["hop", "far"])
    )
    sides = [links.share.set_axis(side).groupby(level=[0, 1]).sum() for side in (near, far)]
    passing = pd.concat(sides).groupby(level=[0, 1]).max()
    links = links.assign(near=passing.index.get_indexer(near), far=passing.index.get_indexer(far))
    nodes = _nodes(trace, passing.reset_index(), others)
    return Flows(nodes, links[["near", "far", "share", "swap", "amounts"]])


def _links(trace: Trace, steps: pd.DataFrame, drawn: dict[int, np.ndarray]) -> pd.DataFrame:
    """The endings lie one hop past the limit, with their number in `_REASONS` for a key."""

    def shown(hops: pd.Series, keys: pd.Series) -> np.ndarray:
        is_drawn = np.zeros(len(keys), bool)
        for hop, own in drawn.items():
            is_drawn |= (hops == hop) & keys.isin(own)
        return np.where(is_drawn, keys, _OTHERS)

    before, ends = steps.hop - 1, trace.ends
    moved = with_columns(
        steps, near_hop=before, near=shown(before, steps.near), far=shown(steps.hop, steps.far)
    )
    reason, near = _REASONS.get_indexer(pd.Index(ends.reason)), shown(ends.hop, ends.account)
    ended = with_columns(ends, near_hop=ends.hop, near=near, hop=trace.hops + 1, far=reason, swap=False)
    ended = ended[(ends.reason != Ending.SERVICE) | (near == _OTHERS)]

    pair = ["near_hop", "near", "hop", "far", "swap"]
    parts = pd.concat(sum_by(part, [*pair, "asset"], ["traced", "share"]) for part in (moved, ended))
    parts = parts.sort_values("share", ascending=False, kind="stable")
    parts["amounts"] = list(
        map(amount, parts.traced, map(short_asset, asset_names(trace.state.ledger, parts.asset)))
    )
    return parts.groupby(pair, as_index=False).agg(share=("share", "sum"), amounts=("amounts", _listed))


def _nodes(trace: Trace, nodes: pd.DataFrame, others: dict[int, int]) -> pd.DataFrame:
    services = trace.services[["name", "kind", "inferred"]].rename(columns={"kind": "service"})
    nodes = nodes.assign(account=account_names(trace.state.ledger, nodes.key)).join(services, on="key")
    ending = nodes.hop > trace.hops
    merged, is_service = (nodes.key == _OTHERS) & ~ending, nodes.service.notna() & (nodes.hop > 0)
    nodes["kind"] = np.select([ending, merged, is_service], ["ending", "others", "service"], "account")
    # A deposit address is named after its service.
    nodes["name"] = nodes["name"].where(is_service, nodes.account)
    nodes.loc[merged, "name"] = [counted(others[hop], "other account") for hop in nodes.hop[merged]]
    nodes.loc[ending, "name"] = list(_REASONS[nodes.key[ending].to_numpy()])
    return nodes.drop(columns="key")


def _listed(amounts: pd.Series) -> str:
    more = len(amounts) - _ASSETS_NAMED
    return ", ".join(amounts.iloc[:_ASSETS_NAMED]) + (
        f" and {counted(more, 'more asset')}" if more > 0 else ""
    )
