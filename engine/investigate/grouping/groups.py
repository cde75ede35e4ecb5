"""Groups of suspects: those that their transfers link, and those that merely behave alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from networkx.utils import UnionFind

from engine.investigate.grouping.behaviour import (
    LARGEST_CLUSTER,
    MOST_CLUSTERS,
    MOST_COMPARED,
    behaviour_clusters,
)
from engine.investigate.grouping.links import find_links
from engine.investigate.legs import account_names, described
from engine.investigate.sizes import value_in_words
from engine.investigate.standings import Standing, flagged_by, listed_fraud, money_standing
from engine.store import Casebook, Keys, Ledger, Run, WorkspaceLike, keys_of
from engine.wording import counted, short

MOST_SUSPECTS = 5_000
# Chains of shared members reach far, and one verdict on hundreds of loosely linked accounts is no review.
LARGEST_MERGED = 50
BEHAVIOUR = "behaviour"
_TITLES = {
    "funder": "Funded by {anchor}",
    "collector": "Paying {anchor}",
    "deposit address": "Depositing at {anchor}",
    "deposit memo": "Depositing at {anchor} with memo {memo}",
    BEHAVIOUR: "Behaving like {anchor}",
}


@dataclass(frozen=True, eq=False)
class Group:
    """A funder or collector that is a suspect is a member too. Any other is only named by the links."""

    id: str
    title: str
    ties: list[str]  # every id that finds it
    kinds: list[str]
    members: list[str]
    unreviewed: int  # members with no label or verdict
    known_fraud: int
    state: Standing
    all_rows: pd.DataFrame = field(repr=False)  # behind the links of every group
    positions: Keys = field(repr=False)  # of its own

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self.all_rows.iloc[self.positions]

    @property
    def by_behaviour(self) -> bool:
        return self.kinds == [BEHAVIOUR]

    @cached_property
    def links(self) -> pd.DataFrame:
        """Columns: member, kind, anchor, memo, detail (in words), evidence (transfer ids)."""
        names = self.state.ledger.assets.name
        links = []
        for (member, kind, anchor, memo), rows in self.rows.groupby(["member", "kind", "anchor", "memo"]):
            if kind == BEHAVIOUR:
                apart = 1 - rows.closeness.iloc[0]
                detail = f"Differs from it by {apart:.0%} of what is usual between two suspects"
                detail = "The centre of the cluster" if member == anchor else detail
            else:
                totals = rows.groupby("asset")[["amount", "size"]].sum().sort_values("size", ascending=False)
                moved = value_in_words(totals.amount.iloc[0], names[totals.index[0]], len(totals), np.nan)
                detail = f"{moved} in {counted(len(rows), 'transfer')}"
            links.append((member, kind, anchor, memo, detail, rows.id.dropna().tolist()))
        return pd.DataFrame(links, columns=["member", "kind", "anchor", "memo", "detail", "evidence"])

    def transfers(self, links: pd.DataFrame | None = None, limit: int | None = None) -> pd.DataFrame:
        """The evidence for some of `links`, or for all, described."""
        links = self.links if links is None else links
        ids = [transfer for evidence in links.evidence for transfer in evidence][:limit]
        return described(self.state.ledger, keys_of(links.member), ids)

    def remove(self, casebook: Casebook, accounts: Iterable[str]) -> None:
        """Cut these members' links. They stay cut after retraining, and the group may fall apart."""
        accounts = list(accounts)
        for tie, rows in self.rows.groupby("tie"):
            tied = {*rows.member, *rows.anchor}
            casebook.remove_from_group(str(tie), [account for account in accounts if account in tied])


def groups(workspace: WorkspaceLike) -> list[Group]:
    """Linked groups, then behaviour clusters; within each, those with most left to review come first."""
    return _groups(money_standing(workspace, "Finding groups"))


def groups_left_out(workspace: WorkspaceLike, by_behaviour: bool = False) -> str:
    """A sentence on what the limits kept out of the groups, or "" if nothing."""
    state = money_standing(workspace, "Finding groups")
    suspects = state.suspects[state.ledger.rows(state.suspects) >= 0]
    examined = np.append(_suspects(state.ledger, state.run), state.parties.with_verdict("fraud"))
    count = int(np.isin(suspects, examined).sum())
    count = min(count, MOST_COMPARED) if by_behaviour else count
    sentences = [f"Of {len(suspects):,} suspects, {count:,} were examined."] * (count < len(suspects))
    if by_behaviour:
        sentences.append(f"At most {MOST_CLUSTERS} groups of {LARGEST_CLUSTER} accounts are made.")
    return " ".join(sentences)


def groups_of(workspace: WorkspaceLike, account: str) -> list[Group]:
    return [group for group in groups(workspace) if account in group.members]


def find_group(workspace: WorkspaceLike, id: str) -> Group | None:
    """An id names one of a group's links, so it still finds the group after members have come and gone."""
    return next((group for group in groups(workspace) if id in group.ties), None)


def restore_members(casebook: Casebook, accounts: Iterable[str]) -> None:
    """Give these accounts back every link that was cut."""
    removed = casebook.removed_members()
    for tie, rows in removed[removed.account.isin(list(accounts))].groupby("group"):
        casebook.restore_to_group(str(tie), rows.account)


@lru_cache(maxsize=2)
def _groups(state: Standing) -> list[Group]:
    rows = _links_in_force(state)
    ties = rows.drop_duplicates(["tie", "member"])
    anchors = ties[ties.anchor_is_member].drop_duplicates("tie")
    edges = pd.concat([ties, anchors.assign(member=anchors.anchor, member_key=anchors.anchor_key)])
    edges = edges[edges.groupby("tie").member.transform("size") >= 2]
    number_of = _merge_ties(edges)

    found = []
    settled, known = {*state.labels.index, *state.verdicts.index}, set(state.known_fraud.tolist())
    rows_of = rows.groupby(rows.tie.map(number_of)).indices
    edges = edges.assign(called=state.parties.called(edges.anchor_key.to_numpy(np.int64)).array)
    records = edges[["tie", "kind", "called", "memo", "member", "member_key"]].to_numpy()
    for number, positions in edges.groupby(edges.tie.map(number_of).to_numpy()).indices.items():
        tie, kind, called, memo, member, key = records[positions].T
        names, firsts, counts = np.unique(tie, return_index=True, return_counts=True)
        main = firsts[counts.argmax()]
        title = _TITLES[kind[main]].format(anchor=called[main], memo=short(memo[main]))
        found.append(
            Group(
                id=tie[main],
                title=title + (f", and {counted(len(names) - 1, 'more link')}" if len(names) > 1 else ""),
                ties=names.tolist(),
                kinds=sorted(set(kind)),
                members=sorted(set(member)),
                unreviewed=len(set(key) - settled),
                known_fraud=len(set(key) & known),
                state=state,
                all_rows=rows,
                positions=np.asarray(rows_of[number]),
            )
        )
    return sorted(found, key=lambda g: (g.by_behaviour, -g.unreviewed, -len(g.members), g.id))


def _merge_ties(edges: pd.DataFrame) -> dict[str, int]:
    """Number each tie's group. Largest first, a tie joins the groups that share a member with it."""
    members: dict[int, set[str]] = {}
    group_of: dict[str, int] = {}
    merged, number_of = UnionFind(), {}
    names, kinds = edges.member.to_numpy(), edges.kind.to_numpy()
    ties = sorted(edges.groupby("tie").indices.items(), key=lambda tie: -len(tie[1]))
    for number, (tie, rows) in enumerate(ties):
        number_of[str(tie)], members[number] = number, set(names[rows])
        # Behaviour is weaker evidence than a transfer, so it never joins one group to another.
        if kinds[rows[0]] == BEHAVIOUR:
            continue
        for name in names[rows]:
            mine, other = merged[number], merged[group_of.setdefault(name, number)]
            together = members[mine] | members[other] if mine != other else None
            if together and len(together) <= max(LARGEST_MERGED, len(members[mine]), len(members[other])):
                merged.union(mine, other)
                members[merged[mine]] = together
    return {tie: merged[number] for tie, number in number_of.items()}


def _links_in_force(state: Standing) -> pd.DataFrame:
    """Without the members that verdicts have cleared or analysts have removed."""
    verdicts = state.verdicts.verdict
    added = np.setdiff1d(verdicts.index[verdicts == "fraud"], _suspects(state.ledger, state.run))
    added = added[state.ledger.rows(added) >= 0]
    unlinking = state.parties.services_version + state.parties.known_victims.tobytes()
    rows = _links(_Inputs(state.ledger, state.run, tuple(added), unlinking, state))
    cut = pd.MultiIndex.from_frame(Casebook(state.workspace).removed_members())
    member, anchor = (
        state.is_suspect(rows[f"{side}_key"].to_numpy())
        & ~pd.MultiIndex.from_frame(rows[["tie", side]]).isin(cut)
        for side in ("member", "anchor")
    )
    return rows.assign(anchor_is_member=anchor & rows.kind.isin(["funder", "collector"]))[member]


@dataclass(frozen=True)
class _Inputs:
    """What the links depend on. Most verdicts change none of it, so the transfers are not read again."""

    ledger: Ledger
    run: Run | None
    added: tuple[int, ...]
    unlinking: bytes  # who is a service or a victim
    state: Standing = field(compare=False)


@lru_cache(maxsize=2)
def _links(inputs: _Inputs) -> pd.DataFrame:
    state, ledger = inputs.state, inputs.ledger
    keys = np.append(_suspects(ledger, state.run), np.array(inputs.added, np.int64))
    keys = keys[~np.isin(keys, state.parties.declared.index)]
    rows = find_links(state, keys).astype({"id": "Int64", "asset": "Int64"})
    if state.run is not None:
        rows = pd.concat(
            [rows, behaviour_clusters(state.run, keys, state.known_fraud).assign(kind=BEHAVIOUR, memo="")]
        )
    rows = rows.astype({"kind": "str", "memo": "str"}).reset_index(drop=True)
    rows = rows.assign(
        member_key=rows.member,
        anchor_key=rows.anchor,
        member=account_names(ledger, rows.member),
        anchor=account_names(ledger, rows.anchor),
    )
    return rows.assign(tie=(rows.kind + " " + rows.anchor + " " + rows.memo).str.rstrip())


@lru_cache(maxsize=2)
def _suspects(ledger: Ledger, run: Run | None) -> Keys:
    """Flagged accounts by rank, then listed fraud. If both are many, each gets half of the places."""
    listed, flagged = listed_fraud(ledger), flagged_by(run)
    listed = listed[ledger.rows(listed) >= 0]
    flagged = flagged[~np.isin(flagged, listed)][: max(MOST_SUSPECTS // 2, MOST_SUSPECTS - len(listed))]
    return np.append(flagged, listed)[:MOST_SUSPECTS]
