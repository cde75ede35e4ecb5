"""One account's score, explained on request. Needs neither torch nor a second scoring."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.detectors import Scale
from engine.graph import ACTIVITY_COLUMNS, EMPTIED, Activity, Arrays, Graph, open_graph
from engine.ranking.fusion import PARTS
from engine.ranking.metrics import Flags
from engine.ranking.reasons import Reason, Reasoner
from engine.ranking.recipe import MODELS_FOLDER, Recipe
from engine.ranking.supervision import GROUPS, Rows
from engine.store import Kind, Ledger, Run, Workspace, WorkspaceLike, find, keys_of

REASONS_SHOWN = 5
SIMILAR_SHOWN = 5
MAX_EVIDENCE = 200
# A hub's evidence comes from its latest transfers, so that its page still opens at once.
MAX_LEGS_SEARCHED = 50_000


@dataclass(frozen=True)
class Explanation:
    reasons: list[Reason]
    shares: dict[str, float]  # each part's share of what raised the score
    counterparties: pd.DataFrame  # account, weight: where the attention went
    slices: pd.DataFrame  # start, end, transfers, weight: the attention paid to counterparties in each slice
    similar: pd.DataFrame  # account, similarity: the nearest known fraud


def explain(workspace: WorkspaceLike, account: str, run: Run | None = None) -> Explanation | None:
    """None if no run has scored the account."""
    workspace = Workspace.open(workspace)
    run = run or workspace.latest_run()
    if run is None or not (run.folder / MODELS_FOLDER).exists() or run.rows(keys_of([account]))[0] < 0:
        return None
    return _explain(workspace.ledger(), run, account)


@lru_cache(maxsize=64)
def _explain(ledger: Ledger, run: Run, account: str) -> Explanation:
    rows, models = run.rows(keys_of([account])), run.folder / MODELS_FOLDER
    row, recipe, graph = int(rows[0]), Recipe.load(models), open_graph(ledger, run.folder)
    reasons = (
        Reasoner(graph, models, recipe).reasons(rows, REASONS_SHOWN)[0]
        if run.scores["score"][row].as_py()
        else []
    )
    if not ledger.is_transaction_graph:
        evidence = _Evidence(ledger, run, recipe, graph, row)
        reasons = [replace(reason, evidence=evidence.ids(reason.shown_by)) for reason in reasons]
    if recipe.fusion is None:
        return Explanation(reasons, {"anomaly": 1.0}, *_nothing())
    raised = graph.kept["contributions"][row].astype(float).clip(min=0)
    shares = dict(zip(PARTS, (raised / max(raised.sum(), 1e-12)).tolist(), strict=True))
    return Explanation(
        reasons,
        shares,
        _attended(run, graph.kept, row),
        _slices(graph.kept, row),
        _similar(run, graph.kept, row),
    )


def _nothing() -> list[pd.DataFrame]:
    columns = (["account", "weight"], ["start", "end", "transfers", "weight"], ["account", "similarity"])
    return [pd.DataFrame(columns=names) for names in columns]


def _names(run: Run, rows: Rows) -> list[str]:
    return run.scores["account"].take(rows).to_pylist()


def _attended(run: Run, kept: Arrays, row: int) -> pd.DataFrame:
    others, total = kept["attended"][row], kept["slice_weights"][row].astype(float).sum()
    weights = pd.Series(
        kept["attended_weights"][row][others >= 0].astype(float), _names(run, others[others >= 0])
    )
    weights = weights.groupby(level=0).sum().sort_values(ascending=False) / max(total, 1e-9)
    return weights.rename_axis("account").reset_index(name="weight")


def _slices(kept: Arrays, row: int) -> pd.DataFrame:
    weights = kept["slice_weights"][row].astype(float)
    spans = kept["slices.spans"].reshape(-1, len(weights), 3)[row]
    start, end = (pd.to_datetime(spans[:, column], unit="s", utc=True) for column in (0, 1))
    slices = pd.DataFrame(
        {"start": start, "end": end, "transfers": spans[:, 2], "weight": weights / max(weights.sum(), 1e-9)}
    )
    return slices.dropna().astype({"transfers": int})


def _similar(run: Run, kept: Arrays, row: int) -> pd.DataFrame:
    """Close both in the encoder that scored the account and in behaviour.

    The encoder is taught to draw all fraud to one point, so alone it cannot say which fraud is nearest.
    """
    fraud, group = kept["fraud"], kept["folds"][row] % GROUPS
    embedded = kept["fraud_embeddings"][group].astype(np.float32) @ kept["embeddings"][row].astype(np.float32)
    behaviour = kept["features"][np.append(fraud, row)]
    behaviour = Scale.fit(behaviour)(behaviour)
    behaviour /= np.maximum(np.linalg.norm(behaviour, axis=1, keepdims=True), 1e-9)
    similarity = (embedded * (1 + behaviour[:-1] @ behaviour[-1]) / 2).astype(float)
    nearest = np.argsort(-similarity, kind="stable")
    nearest = nearest[(fraud[nearest] != row) & (similarity[nearest] > 0)][:SIMILAR_SHOWN]
    return pd.DataFrame(
        {"account": _names(run, fraud[nearest]), "similarity": similarity[nearest].clip(max=1)}
    )


class _Evidence:
    """The transfers behind a reason, largest first."""

    def __init__(self, ledger: Ledger, run: Run, recipe: Recipe, graph: Graph, row: int) -> None:
        keys = run.scores["key"].to_numpy()
        legs: pa.Table = ledger.legs(keys[row : row + 1], [*ACTIVITY_COLUMNS, "id"])
        self.activity = Activity(ledger, keys[row : row + 1], legs[-MAX_LEGS_SEARCHED:], recipe.unit)
        self.others = find(keys, self.activity.legs["counterparty"].to_numpy())
        self.kept, self.row = graph.kept, row

    def ids(self, kind: str) -> list[int]:
        activity = self.activity
        rows = np.flatnonzero(self._marked(kind))
        rows = rows[np.argsort(-np.nan_to_num(activity.size[rows], nan=-99), kind="stable")[:MAX_EVIDENCE]]
        return activity.legs["id"].to_numpy()[rows].tolist()

    def _marked(self, kind: str) -> Flags:
        activity, outgoing = self.activity, self.activity.outgoing
        directions = {"in": ~outgoing, "out": outgoing, "all": outgoing | True, "none": outgoing & False}
        if kind in directions:
            return directions[kind]
        if "_" in kind:
            party, direction = kind.split("_")
            return directions[direction] & (self.others >= 0) & self._parties(party, direction)
        return {
            "emptied": activity.drained >= EMPTIED,
            "minutes": activity.forwarded[0] > 0,
            "day": activity.forwarded[1] > 0,
            "mutual": np.isin(
                activity.other, np.intersect1d(activity.other[outgoing], activity.other[~outgoing])
            ),
            "calls": activity.kind == Kind.CALL,
            "dust": activity.kind == Kind.DUST,
        }[kind]

    def _parties(self, party: str, direction: str) -> Flags:
        kept, others = self.kept, self.others
        labels, fold = kept["labels"][others], kept["folds"][self.row]
        if party == "shared":
            side = "senders" if direction == "in" else "receivers"
            fraud_peers = kept[f"{side}.by_fold"][kept[f"{side}.slots"][others], :, 0].sum(axis=1)
            return fraud_peers > (kept["labels"][self.row] == 1)
        return (labels == 1) | (
            (party == "suspect") & (labels < 0) & (kept["priors"][others, fold % GROUPS] >= 0.2)
        )
