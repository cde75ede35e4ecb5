"""A trace reduced to the few nodes and links that a Sankey chart can show. No share is lost on the way."""

from dataclasses import dataclass

import pandas as pd

from engine.investigate.funds.moves import account_names, asset_names
from engine.investigate.funds.traces import Ending, Trace
from engine.wording import amount, counted

NODES_PER_HOP = 6
SMALLEST_NODE_SHARE = 0.01
_OTHERS = 0  # stands in for the key of every account too small to be drawn
_ASSETS_NAMED = 3


@dataclass(frozen=True)
class Flows:
    """`nodes`, indexed by position: hop, kind ("account", "service", "others" or "ending"), account, name,
    share. `links`, pointing away from the start: near, far, share, swap, amounts (in words).
    """

    nodes: pd.DataFrame
    links: pd.DataFrame


def flows(trace: Trace) -> Flows:
    steps = trace.steps[trace.steps.role != "proceeds"]
    swap = steps.role == "swapped"
    steps = steps.assign(swap=swap, far=steps.far.mask(swap, steps.near))
    shares = steps.groupby(["hop", "far"]).share.sum()
    drawn = (shares.groupby("hop").rank(method="first", ascending=False) <= NODES_PER_HOP) & (
        shares >= SMALLEST_NODE_SHARE
    )
    # "1 other account" says less than its name would.
    drawn |= (~drawn).groupby("hop").transform("sum") == 1
    others = (~drawn).groupby("hop").sum()

    def shown(hop: pd.Series, key: pd.Series) -> pd.Series:
        return key.where((hop == 0) | pd.MultiIndex.from_arrays([hop, key]).isin(drawn.index[drawn]), _OTHERS)

    ends = trace.ends.assign(near=shown(trace.ends.hop, trace.ends.account))
    ends = ends[(ends.reason != Ending.SERVICE) | (ends.near == _OTHERS)]
    reasons = list(Ending)
    last = int(steps.hop.max()) + 1
    moved = steps.assign(
        near_hop=steps.hop - 1, near=shown(steps.hop - 1, steps.near), far=shown(steps.hop, steps.far)
    )
    ended = ends.assign(
        near_hop=ends.hop, hop=last, far=pd.Index(reasons).get_indexer(ends.reason), swap=False
    )
    pair = ["near_hop", "near", "hop", "far", "swap"]
    by_asset = pd.concat([part[[*pair, "asset", "traced", "share"]] for part in (moved, ended)])
    by_asset = by_asset.groupby([*pair, "asset"], as_index=False).sum().sort_values("share", ascending=False)
    by_asset["asset"] = asset_names(trace.state.ledger, by_asset.asset)
    by_asset["amounts"] = list(map(amount, by_asset.traced, by_asset.asset))
    links = by_asset.groupby(pair, as_index=False).agg(share=("share", "sum"), amounts=("amounts", _listed))

    near, far = (
        pd.MultiIndex.from_frame(links[ends], names=["hop", "key"]) for ends in (pair[:2], pair[2:4])
    )
    passing = pd.concat(
        [links.share.set_axis(side).groupby(level=[0, 1]).sum() for side in (near, far)], axis=1
    )
    passing = passing.max(axis=1).sort_index()
    nodes = passing.rename("share").reset_index()
    nodes["account"] = account_names(trace.state.ledger, nodes.key)
    service = nodes.key.map(trace.services["name"]).where(nodes.hop > 0)
    nodes["kind"] = service.notna().map({True: "service", False: "account"})
    nodes["name"] = service.astype("str").fillna(nodes.account)
    merged, ending = (nodes.key == _OTHERS) & (nodes.hop < last), nodes.hop == last
    nodes.loc[merged, "kind"], nodes.loc[ending, "kind"] = "others", "ending"
    nodes.loc[merged, "name"] = [counted(others[hop], "other account") for hop in nodes.hop[merged]]
    nodes.loc[ending, "name"] = [reasons[number].value for number in nodes.key[ending]]
    nodes = nodes.join(trace.services[["kind", "inferred"]].rename(columns={"kind": "service"}), on="key")
    links = links.assign(near=passing.index.get_indexer(near), far=passing.index.get_indexer(far))
    return Flows(nodes.drop(columns="key"), links[["near", "far", "share", "swap", "amounts"]])


def _listed(amounts: pd.Series) -> str:
    more = len(amounts) - _ASSETS_NAMED
    return ", ".join(amounts.iloc[:_ASSETS_NAMED]) + (
        f" and {counted(more, 'more asset')}" if more > 0 else ""
    )
