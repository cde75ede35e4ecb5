"""A trace of any size as a few boxes and the bands between them. Chains and fans of accounts are folded."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from engine import palette, wording
from engine.arrays import Mask, group_numbers, largest_first, sum_by, with_columns
from engine.investigate.funds.network import nearest_marked
from engine.investigate.funds.result import Ending, Outcome, Role, Trace
from engine.investigate.legs import account_names
from engine.store import Keys

MOST_ACCOUNTS = 8
MOST_COLUMNS = 6
MOST_STARTS = 3
MOST_CUSTODIANS = 5
OPENED_AT_ONCE = 5
LEAST_ACCOUNT_SHARE = 0.05
THINNEST_BAND = 0.02
PASSED_ON = 0.9
COLOURS = {
    Outcome.CUSTODY: palette.PURPLE,
    Outcome.HELD: palette.GREEN,
    Outcome.MIXED: palette.YELLOW,
    Outcome.OTHER_SERVICE: palette.SKY,
    Outcome.UNKNOWN: palette.GREY,
    Outcome.SPENT: palette.GREY,
}
_OUTCOMES = pd.Index(list(Outcome), dtype="str")


@dataclass(frozen=True)
class Box:
    title: str
    funds: str
    detail: str
    colour: str
    account: str | None = None
    fold: str | None = None  # what `fold_trace` takes to open it
    is_ending: bool = False


@dataclass(frozen=True)
class Folded:
    """A graph without cycles that leads from the start. Nodes have a `box`, edges `share` and `funds`."""

    graph: nx.DiGraph
    backward: bool
    notes: list[str] = field(default_factory=list)


def fold_trace(trace: Trace, opened: Sequence[str] = (), columns: int = MOST_COLUMNS) -> Folded:
    """The largest accounts, and behind each one box for the others. Opening that shows its largest."""
    tree = _Tree(trace)
    for count in range(MOST_ACCOUNTS, -1, -1):
        shown = tree.largest(count)
        if nx.dag_longest_path_length(tree.bands(shown)[0]) < columns:
            break
    for fold in opened:
        members = np.flatnonzero(~shown & (tree.anchors(shown).astype(str) == fold))
        shown[members[largest_first(tree.passing[members], OPENED_AT_ONCE)]] = True
    return tree.folded(shown)


class _Tree:
    """The accounts that are no services, each under the one that brought it most. Boxes are numbers: an
    account's position; that plus the number of accounts for the fold under it; and below 0, an ending."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        steps, ends = trace.payments, trace.outcomes
        first = trace.starting_steps
        root = first.near.where(first.role == Role.TRANSFER, first.account)
        starting = with_columns(
            first, root=root, traced=first.fresh, share=first.share * first.fresh / first.traced
        )
        self.starting = sum_by(starting, ["root", "asset"], ["traced", "share"])
        roots = self.starting.root.unique()
        to_service = steps.far.isin(trace.services.index).to_numpy()
        self.keys = pd.Index(np.sort(pd.unique(np.concatenate([roots, steps.near, steps.far[~to_service]]))))
        self.is_root, count = self.keys.isin(roots), len(self.keys)

        at_service = ends.reason == Ending.SERVICE
        ends = ends.assign(title=self._ending_titles(ends[at_service]).reindex(ends.index, fill_value=""))
        numbers, _ = group_numbers(*(pd.factorize(ends[name])[0] for name in ("outcome", "title")))
        largest = ends.loc[ends.share.groupby(numbers).idxmax()]
        order = np.lexsort((-largest.share, _OUTCOMES.get_indexer(pd.Index(largest.outcome))))
        self.endings = [ends[numbers == number] for number in order]
        ending = pd.Series(-1 - np.argsort(order)[numbers], ends.index)
        self.at_services = set(ending[at_service])
        services = trace.services.operator.map(ending[at_service].groupby(ends.operator).first()).dropna()
        far = np.where(
            to_service,
            services.astype(int).reindex(steps.far, fill_value=-1),
            self.keys.get_indexer(steps.far),
        )
        moved = with_columns(
            steps[["asset", "traced", "share"]], near=self.keys.get_indexer(steps.near), far=far
        )
        stayed = ends[["asset", "traced", "share"]].assign(
            near=self.keys.get_indexer(ends.account), far=ending
        )
        stayed = stayed[~at_service & (stayed.near >= 0)]
        self.flows = pd.concat([moved, stayed], ignore_index=True)

        links = sum_by(self.flows[self.flows.far >= 0], ["near", "far"], ["share"])
        brought = np.bincount(links.far, links.share, count)
        self.passing = np.bincount(self.flows.near, self.flows.share, count)
        largest_onward = links.groupby("near").share.max().reindex(range(count), fill_value=0).to_numpy()
        self.is_link_of_chain = largest_onward >= PASSED_ON * self.passing
        lengths = 1e-6 - np.log(links.share / brought[links.far])
        graph = sparse.csr_matrix((lengths, (links.near, links.far)), (count, count))
        _, self.parents, _ = csgraph.dijkstra(
            graph, indices=np.flatnonzero(self.is_root), min_only=True, return_predecessors=True
        )

    def largest(self, count: int) -> Mask:
        """The starts if they are few, and `count` accounts at which much of the money divides or stays."""
        shown = self.is_root & (self.is_root.sum() <= MOST_STARTS)
        others = np.flatnonzero(~self.is_root)
        if len(others) > count:
            others = others[~self.is_link_of_chain[others] & (self.passing[others] >= LEAST_ACCOUNT_SHARE)]
        shown[others[largest_first(self.passing[others], count)]] = True
        return shown

    def anchors(self, shown: Mask) -> Keys:
        """The fold of each account: a shown one's position, else one of the two that follow the last."""
        above, count = nearest_marked(self.parents, shown), len(self.keys)
        return np.where(above >= 0, above, np.where(self.is_root, count, count + 1))

    def boxes(self, shown: Mask) -> Keys:
        anchors = self.anchors(shown)
        # "1 account" says less than its name would.
        alone = np.bincount(anchors[~shown], minlength=len(shown) + 2)[anchors] == 1
        return np.where(shown | alone, np.arange(len(shown)), len(shown) + anchors)

    def bands(self, shown: Mask) -> tuple[nx.DiGraph, pd.DataFrame]:
        """The bands that can be drawn, and all the flows between boxes."""
        boxes, flows = self.boxes(shown), self.flows
        far = np.where(flows.far < 0, flows.far, boxes[flows.far.clip(lower=0)])
        flows = with_columns(flows, near=boxes[flows.near], far=far)
        flows = sum_by(flows[flows.near != flows.far], ["near", "far", "asset"], ["traced", "share"])
        bands = sum_by(flows, ["near", "far"], ["share"]).sort_values("share", ascending=False, kind="stable")
        # However thin, the largest band into a box and out of it says where it belongs.
        wanted = (bands.share >= THINNEST_BAND) | ~bands.far.duplicated() | ~bands.near.duplicated()
        graph = nx.DiGraph()
        graph.add_nodes_from(np.union1d(bands.near, bands.far)[::-1].tolist())
        starts = set(boxes[self.is_root]) if self.is_root.sum() == 1 else set()
        for near, far, share in bands.loc[wanted, ["near", "far", "share"]].itertuples(index=False):
            if far not in starts and not nx.has_path(graph, far, near):
                graph.add_edge(near, far, share=share)
        if len(shown) > MOST_ACCOUNTS:
            to_services = {box for end in self.at_services & set(graph) for box in nx.ancestors(graph, end)}
            large = bands.groupby("near").share.sum() >= THINNEST_BAND
            graph.remove_nodes_from(set(large.index[~large]) - to_services - set(boxes[self.is_root | shown]))
        return graph, flows

    def folded(self, shown: Mask) -> Folded:
        (graph, flows), boxes, trace = self.bands(shown), self.boxes(shown), self.trace
        pairs = flows.groupby(["near", "far"])
        for pair in graph.edges:
            graph.edges[pair]["funds"] = trace.in_words(pairs.get_group(pair))
        for box in graph:
            if box < 0:
                graph.nodes[box]["box"] = self._ending_box(-1 - box)
            else:
                members = np.flatnonzero(boxes == box)
                roots = self.keys[members[self.is_root[members]]]
                brought = (
                    self.starting[self.starting.root.isin(roots)] if len(roots) else flows[flows.far == box]
                )
                graph.nodes[box]["box"] = self._account_box(members, brought, box - len(boxes))
        thin = pairs.ngroups - graph.number_of_edges()
        left_out = f"Not drawn: {wording.counted(thin, 'band')} under {THINNEST_BAND:.0%} or leading back."
        return Folded(graph, trace.backward, [left_out] * bool(thin))

    @staticmethod
    def _ending_titles(ends: pd.DataFrame) -> pd.Series:
        """The largest services of each outcome are named, and no box says "1 more service"."""
        shares = ends.groupby(["outcome", "operator"]).share.sum()
        each, outcomes = shares.groupby("outcome"), shares.index.get_level_values("outcome")
        most = np.where(outcomes == Outcome.CUSTODY, MOST_CUSTODIANS, 1)
        named = shares[
            (each.rank(method="first", ascending=False) <= most) | (each.transform("size") == most + 1)
        ]
        return ends.operator.where(ends.operator.isin(named.index.get_level_values("operator")), "")

    def _ending_box(self, number: int) -> Box:
        ends = self.endings[number]
        first = ends.iloc[ends.share.argmax()]
        outcome, title = first.outcome, first.title
        if title:
            named = ends[~ends.inferred.astype(bool)]
            detail = named.kind.iloc[named.share.argmax()] if len(named) else f"inferred {first.kind}"
        elif first.reason == Ending.SERVICE:
            title, detail = wording.counted(ends.operator.nunique(), "more service"), str(outcome).lower()
        else:
            title, detail = outcome, f"at {wording.counted(ends.account.nunique(), 'account')}"
        return Box(title, self._funds(ends), detail, COLOURS[Outcome(outcome)], is_ending=True)

    def _account_box(self, members: Keys, flows: pd.DataFrame, anchor: int) -> Box:
        trace, keys = self.trace, self.keys[members]
        swapped = "with swaps" * bool(trace.steps.account[trace.steps.role == Role.PROCEEDS].isin(keys).any())
        if len(members) > 1:
            hops = trace.arrivals.hop[trace.arrivals.far.isin(keys)]
            nearest, farthest = hops.min(), hops.max()
            reach = f"hop {nearest}" if nearest == farthest else f"hops {nearest} to {farthest}"
            shape = "start" if self.is_root[members].all() else reach
            title = wording.counted(len(members), "account")
            return Box(
                title,
                self._funds(flows),
                ", ".join(filter(None, [shape, swapped])),
                palette.BLUE,
                fold=str(anchor),
            )
        (account,), name = (
            account_names(trace.state.ledger, keys),
            trace.state.parties.names(keys.to_numpy())[0],
        )
        is_fraud = keys.isin(trace.state.parties.known_fraud)[0]
        detail = name.as_py() or (
            "known fraud" if is_fraud else swapped or "start" * self.is_root[members[0]].item()
        )
        return Box(
            account, self._funds(flows), detail, palette.VERMILION if is_fraud else palette.BLUE, account
        )

    def _funds(self, flows: pd.DataFrame) -> str:
        share = f" ({wording.percent(min(flows.share.sum(), 1))})" if self.trace.has_true_shares else ""
        assets = sum_by(flows, ["asset"], ["traced", "share"])
        return self.trace.in_words(assets.nlargest(1, "share")) + " etc." * (len(assets) > 1) + share
