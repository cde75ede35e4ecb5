"""Scoring only the accounts that have new transfers. All others keep what an earlier run gave them."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from engine.graph import Growth, Known, open_graph
from engine.parties import Parties
from engine.ranking.model_card import ModelCard
from engine.ranking.outputs.maps import MAPS_FILE
from engine.ranking.outputs.scores import basis_of, ranks_of, score_table, totals_of
from engine.ranking.parts.base import Scoring
from engine.ranking.parts.priors import priors_of
from engine.ranking.parts.tables import TablePart
from engine.ranking.pipeline import Dataset, Ranking
from engine.store import Ledger, Run
from engine.wording import counted

# Beyond this, scoring everyone costs little more.
MAX_CHANGED_SHARE = 0.5
SAMPLE_TABLES = ("anomaly_sample", "step_scores", "embeddings", "map_sample")
_NOTE = "Only accounts with new transfers"


def growth_since(run: Run, ledger: Ledger) -> Growth | None:
    """None unless all that has happened since the run is that some transfers were added."""
    then, now = run.summary.get("basis"), basis_of(ledger)
    if not then or then["tables"] != now["tables"] or run.summary["mode"] == "unlabelled":
        return None
    graph, added = open_graph(ledger, run.folder), ledger.added_since(then["revision"], ["account"])
    growth = Growth(ledger, then["revision"], graph.kept, run.scores["key"].to_numpy())
    is_whole = (ledger.rows(growth.keys) >= 0).all() and len(added) == 2 * (
        now["transfers"] - then["transfers"]
    )
    return (
        growth
        if graph.has_histories
        and is_whole
        and 0 < len(growth.changed) <= MAX_CHANGED_SHARE * len(ledger.keys)
        else None
    )


def update_into(
    run: Run, previous: Run, data: Dataset, growth: Growth, card: ModelCard, models: Path, parties: Parties
) -> None:
    """The networks need the whole graph, so they sit out and the other parts take over their share."""
    graph, changed, saved = data.graph, growth.changed, card.models(models)
    priors = growth.carried(growth.earlier["priors"], priors_of(graph, saved, changed))
    known = Known.count(graph.kept, data.supervision.exposed_labels, data.supervision.folds, priors)
    parts = [part for part in card.used_parts if isinstance(part, TablePart) and part.scores_everyone]
    scoring = Scoring(graph, known, saved, data.on.scoring_device, data.on.pool, [*parts], changed, False)
    ranking = Ranking(data, card, scoring, {part.name: part.score(scoring) for part in parts})
    fresh = score_table(ranking, parties)
    for name in ("contributions", "is_lead"):
        graph.kept[name] = growth.carried(growth.earlier[name], graph.kept[name][changed])
    _carry_networks(growth, data)

    count = len(previous.scores)
    rows = growth.carried(np.arange(count), count + changed)
    scores = pa.concat_tables([previous.scores, fresh]).take(rows)
    place = scores.schema.get_field_index("rank")
    scores = scores.set_column(place, "rank", [ranks_of(scores["score"].to_numpy())])
    run.put_table("scores", scores)
    for name in (*(f"{table}.arrow" for table in SAMPLE_TABLES), MAPS_FILE, "steps.json"):
        if (previous.folder / name).exists():
            shutil.copy(previous.folder / name, run.folder)
    run.put_document("summary", _summary(previous, len(changed)) | totals_of(scores, data.ledger))


def _carry_networks(growth: Growth, data: Dataset) -> None:
    """What they said of an account no longer holds once it has changed."""
    earlier, kept = growth.earlier, data.graph.kept
    for name in ("embeddings", "attended_weights", "slice_weights"):
        kept[name] = growth.carried(earlier[name], 0)
    kept["attended"] = growth.carried(growth.places[earlier["attended"]].astype(np.int32), -1)
    spans = earlier["slices.spans"].reshape(len(growth.keys), -1)
    kept["slices.spans"] = growth.carried(spans, np.nan).reshape(-1, 3)
    kept["fraud"], kept["fraud_embeddings"] = growth.places[earlier["fraud"]], earlier["fraud_embeddings"]


def _summary(previous: Run, changed: int) -> dict[str, Any]:
    summary = {name: value for name, value in previous.summary.items() if name != "retrained"}
    since = summary.get("all_scored", summary["created"])
    note = (
        f"{_NOTE} have been scored since {since[:16].replace('T', ' ')} UTC, {counted(changed, 'account')} "
        "this time, and without the two graph detectors. Score again to rank all with every part."
    )
    notes = [
        each
        for each in summary["notes"]
        if not each.startswith(_NOTE) and each != previous.summary.get("retrained")
    ]
    trained = summary.get("trained", previous.id)
    return summary | {"kind": "score", "trained": trained, "all_scored": since, "notes": [note, *notes]}
