"""Writing a ranking into a run."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from engine.memory import release_freed_memory
from engine.parties import Parties
from engine.ranking.decision.rules import Decision
from engine.ranking.decision.threshold import NEVER, only_collection_shows
from engine.ranking.explanation.attributions import Attributions
from engine.ranking.explanation.reasons import stored_reasons
from engine.ranking.labels.split import BY_FOLDS, SplitByTime
from engine.ranking.labels.supervision import Floats, Rows
from engine.ranking.parts.starter import saved_starter
from engine.ranking.pipeline import Ranking
from engine.store import SCORES, Ledger, Run, conform
from engine.wording import counted

ALWAYS_EXPLAINED = 500
REASONS_STORED = 3
MAX_PARTIAL_SHARE = 0.2


def publish_ranking(run: Run, ranking: Ranking, parties: Parties, summary: dict[str, Any]) -> None:
    """Write the scores with their reasons, the samples and the summary, and discard the networks' arrays."""
    from engine.ranking.outputs.samples import publish_samples  # It needs the networks, unlike `score_table`.

    data, card = ranking.data, ranking.card
    parties.is_service()  # Of all at once, so that the decision and the reasons need no reads of their own.
    scores = score_table(ranking, parties, anomaly_score=ranking.each_anomaly.mean(axis=1))
    run.put_table("scores", scores)
    parties.keep_in(run, data.ledger.keys[scores["flagged"].to_numpy()])
    run.put_document("steps", data.clock.describe())
    described = {
        "settings": asdict(card.settings),
        "mode": card.mode,
        "split": card.split,
        "threshold": None if card.threshold == NEVER else card.threshold,
        "weights": dict(zip(card.stacker.parts, card.stacker.shares, strict=True)),
        "notes": _notes(ranking, summary),
        "drift": [],
        "device": data.on.device,
    }
    run.put_document("summary", totals_of(scores, data.ledger) | described | summary)
    release_freed_memory()
    publish_samples(run, ranking, np.argsort(scores["rank"].to_numpy()))
    data.graph.scratch.discard()


def score_table(ranking: Ranking, parties: Parties, **more: Floats) -> pa.Table:
    """The table of `SCORES`. What explains it is kept beside the graph."""
    data, decision = ranking.data, ranking.decide(parties)
    ranks, labels = ranks_of(decision.score), data.supervision.labels
    contributions = ranking.card.stacker.contributions(ranking.odds, data.supervision.folds)
    data.graph.kept["contributions"] = contributions.astype(np.float16)
    data.graph.kept["is_lead"] = decision.is_lead
    columns = {
        "key": data.ledger.keys,
        "account": data.ledger.accounts["account"],
        "rank": ranks,
        "score": decision.score,
        "flagged": decision.flagged,
        "withheld": decision.withheld,
        "label": pa.array(labels, mask=labels < 0),
        "coverage": data.graph.coverage,
        "thin": ranking.thin,
        "reasons": _reasons(ranking, parties, decision, np.argsort(ranks)),
    }
    of_parts = {f"{name}_score": expit(odds) for name, odds in ranking.odds.items()}
    return conform(pa.table(of_parts | columns | more), SCORES)


def ranks_of(scores: Floats) -> Rows:
    ranks = np.empty(len(scores), np.int64)
    ranks[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return ranks


def totals_of(scores: pa.Table, ledger: Ledger) -> dict[str, Any]:
    """The part of a run's summary that says what was scored, and when."""
    flagged = scores["flagged"].to_numpy()
    return {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "data_hash": ledger.data_hash,
        "basis": basis_of(ledger),
        "accounts": len(scores),
        "flagged": int(flagged.sum()),
        "flagged_share": float(flagged.mean()),
    }


def basis_of(ledger: Ledger) -> dict[str, Any]:
    """Enough to tell later whether anything but added transfers could have changed a score."""
    manifest = ledger.manifest
    tables = [manifest.tables.get(name) for name in ("labels", "prices")]
    return {"revision": ledger.revision, "transfers": manifest.counts["transfers"], "tables": tables}


def _reasons(ranking: Ranking, parties: Parties, decision: Decision, order: Rows) -> pa.Array:
    data, wanted = ranking.data, decision.flagged.copy()
    # Known fraud fills the top of the ranking, and the review queue starts below it.
    unlabelled = order[data.supervision.labels[order] < 0]
    for top in (order, unlabelled, unlabelled[~ranking.thin[unlabelled]]):
        wanted[top[: ranking.top(ALWAYS_EXPLAINED)]] = True
    explained = np.flatnonzero(wanted & (decision.score > 0))
    with ranking.scoring.known.holding():
        attributions = Attributions(data.ledger, data.graph, ranking.scoring.models, ranking.card)
        texts = pa.array(stored_reasons(parties, attributions, explained, REASONS_STORED), pa.string())
    places = np.full(len(order), -1)
    places[explained] = np.arange(len(explained))
    return texts.take(pa.array(places, mask=places < 0))


def _notes(ranking: Ranking, summary: dict[str, Any]) -> list[str]:
    data, card = ranking.data, ranking.card
    noun, wanted_split = data.ledger.kind.noun, card.settings.split
    fraud = counted(data.split.training.counts[1], f"known fraud {noun}")
    notes = [summary["retrained"]] if "retrained" in summary else []
    if isinstance(data.split, SplitByTime):
        notes.append(str(data.split))
    elif data.graph.steps is not None and wanted_split != BY_FOLDS and card.mode != "unlabelled":
        notes.append(
            f"The split {wanted_split} needs more labels of both classes in each part, so the labels "
            "were split into folds instead. Accuracy within the same steps is higher than on later ones."
        )
    if "starter" in card.parts:
        trained_on = saved_starter(ranking.scoring.models).card["trained_on"]
        use = "orders the accounts" if card.mode == "unlabelled" else "is one part of the score"
        notes.append(
            f"A starter model {use}. It learned from scams on Ethereum in {trained_on}, not from this data, "
            "and never flags by itself."
        )
    if card.mode == "unlabelled":
        notes.append(
            f"With {fraud} there is too little to learn from, and none is flagged. "
            "Add labels or give verdicts, and train again."
        )
        if "starter" not in card.parts:
            basis = "red flags and by " if "red_flags" in card.parts else ""
            notes.append(f"The {noun}s are ranked by {basis}how unusual they are. That order is unmeasured.")
    elif card.threshold == NEVER and only_collection_shows(
        ranking.score * ~ranking.thin, data.split.validation, data.graph.collected, card.settings.decision
    ):
        notes.append(
            "No account is flagged: the known fraud could not be told from the other accounts whose "
            "histories you brought, so those rank first whatever they did. Bring the histories of some "
            "ordinary accounts too, and train again."
        )
    elif card.threshold == NEVER:
        notes.append(
            f"No {noun} is flagged: with {fraud}, no threshold could be shown to make most flags right. "
            "The order is still the best guess. Add labels or give verdicts, and train again."
        )
    if card.mode == "blacklist":
        notes.append(
            f"There are few or no normal labels, so known fraud was compared with unlabelled {noun}s."
        )
    partial = 1 - float(data.graph.collected.mean())
    if partial > MAX_PARTIAL_SHARE:
        leads = " A model made for such accounts orders them, and flags none." * ("partly_seen" in card.parts)
        notes.append(
            f"{partial:.0%} of the accounts seem to appear only in other accounts' histories.{leads}"
        )
    if data.clock.strays:
        notes.append(
            f"Dates far from all others, as of {counted(data.clock.strays, noun)}, may be mistakes. "
            "Those transfers count in the first or last time step."
        )
    if summary["is_probability"]:
        notes.append("Scores are calibrated: they can be read as probabilities of fraud.")
    elif card.mode != "unlabelled":
        notes.append(f"Scores order the {noun}s. They are not probabilities of fraud.")
    return notes
