"""A trace reduced to the few nodes and links that a Sankey chart can show. No share is lost on the way."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from engine.investigate.funds.moves import account_names, asset_names
from engine.investigate.funds.traces import Ending, Trace
from engine.wording import amount, counted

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
    steps, swap = trace.steps, trace.steps.role == "swapped"
    steps = steps.assign(swap=swap, far=steps.far.mask(swap, steps.near))[steps.role != "proceeds"]
    steps = steps.groupby(["hop", "near", "far", "swap", "asset"], as_index=False, sort=False)[
        ["traced", "share"]
    ].sum()
    shares = steps.groupby(["hop", "far"]).share.sum()
    place = shares.groupby("hop").rank(method="first", ascending=False)
    drawn = (place <= NODES_PER_HOP) & (shares >= SMALLEST_NODE_SHARE)
    # "1 other account" says less than its name would.
    drawn |= (~drawn).groupby("hop").transform("sum") == 1

    links = _links(trace, steps, drawn.index[drawn])
    near, far = (
        pd.MultiIndex.from_frame(links[columns], names=["hop", "key"])
        for columns in (["near_hop", "near"], ["hop", "far"])
    )
    sides = [links.share.set_axis(side).groupby(level=[0, 1]).sum() for side in (near, far)]
    passing = pd.concat(sides).groupby(level=[0, 1]).max()
    links = links.assign(near=passing.index.get_indexer(near), far=passing.index.get_indexer(far))
    nodes = _nodes(trace, passing.reset_index(), others=(~drawn).groupby("hop").sum())
    return Flows(nodes, links[["near", "far", "share", "swap", "amounts"]])


def _links(trace: Trace, steps: pd.DataFrame, drawn: pd.Index) -> pd.DataFrame:
    """The endings lie one hop past the limit, with their number in `_REASONS` for a key."""

    def shown(hop: pd.Series, key: pd.Series) -> pd.Series:
        return key.where((hop == 0) | pd.MultiIndex.from_arrays([hop, key]).isin(drawn), _OTHERS)

    before = steps.hop - 1
    moved = steps.assign(near_hop=before, near=shown(before, steps.near), far=shown(steps.hop, steps.far))
    ends = trace.ends.assign(near=shown(trace.ends.hop, trace.ends.account))
    ends = ends[(ends.reason != Ending.SERVICE) | (ends.near == _OTHERS)]
    reason = _REASONS.get_indexer(pd.Index(ends.reason))
    ended = ends.assign(near_hop=ends.hop, hop=trace.hops + 1, far=reason, swap=False)

    pair = ["near_hop", "near", "hop", "far", "swap"]
    parts = pd.concat([part[[*pair, "asset", "traced", "share"]] for part in (moved, ended)])
    parts = parts.groupby([*pair, "asset"], as_index=False).sum().sort_values("share", ascending=False)
    parts["amounts"] = list(map(amount, parts.traced, asset_names(trace.state.ledger, parts.asset)))
    return parts.groupby(pair, as_index=False).agg(share=("share", "sum"), amounts=("amounts", _listed))


def _nodes(trace: Trace, nodes: pd.DataFrame, others: pd.Series) -> pd.DataFrame:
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
