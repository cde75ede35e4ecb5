"""How far to trust the ranking."""

from typing import Any

import streamlit as st

from dashboard.components.controls import choice, lazy_tabs
from dashboard.components.jobs import job_button, job_panel
from dashboard.components.messages import (
    empty_state,
    link_to_training,
    page_header,
    require_run,
    require_training,
)
from dashboard.components.text import plain
from dashboard.links import link
from dashboard.state import current_kind, current_workspace
from dashboard.views.models.accuracy import PARTS, STEP_MEASURES, measures_table, step_chart
from dashboard.views.models.anomalies import anomaly_plot
from dashboard.views.models.experiments import experiments
from engine.investigate import queue_counts
from engine.ranking import stored_evaluation
from engine.store import Run
from engine.wording import counted, utc

KNOWING = {"then": "What was known then", "now": "With hindsight"}


def headline(run: Run, evaluation: dict[str, Any]) -> None:
    summary = run.summary
    measured = f"On labelled {current_kind().nouns}, each scored by models that never saw its label."
    normal = f"The share of the {current_kind().nouns} known to be normal that are flagged all the same."
    rare = (
        "The share of flags that would be right if 1 in 100 were fraud, and the rest like your normal labels."
    )
    figures = [
        ("Average precision", evaluation["ap"], ".3f", measured),
        ("F1", evaluation["f1"], ".3f", measured),
        ("Normal flagged", evaluation.get("normal_flagged"), ".1%", normal),
        ("Precision at 1% fraud", evaluation.get("precision_if_rare"), ".0%", rare),
        ("Threshold", summary["threshold"], ".3f", "A score of this or more is flagged."),
    ]
    with st.container(horizontal=True):
        for label, value, form, meaning in figures:
            st.metric(label, None if value is None else format(value, form), help=meaning, border=True)
        flagged = f"Flagged, of {counted(summary['accounts'], current_kind().noun)}"
        to_review = (
            f"Known fraud counts too. {queue_counts(current_workspace())['flagged']:,} are left to review."
        )
        share = f"{summary['flagged']:,} ({summary['flagged_share']:.2%})"
        st.metric(flagged, share, help=to_review, border=True)
    st.caption(plain(evaluation["note"]))
    for warning in summary["drift"]:
        st.warning(plain(warning), icon=":material/warning:")


def needs_labels() -> None:
    with empty_state(
        "Nothing to measure against",
        f"Add known fraud {current_kind().nouns} or give verdicts, and train again.",
    ):
        link("data", "Bring data", ":material/upload:")


def over_time(evaluation: dict[str, Any]) -> None:
    if not evaluation["per_step"]:
        needs_labels()
        return
    steps, known = evaluation["per_step_by_part"], "In a graph of transactions, no step sees a later one."
    with st.container(horizontal=True, vertical_alignment="center"):
        measure = choice("Measure", STEP_MEASURES, key="measure")
        if current_kind().has_dates:
            known = "With hindsight: each account is scored on its whole history, later transfers included."
            if evaluation["at_the_time"] is None:
                job_button("Score each step as it was", "evaluate", {"forward": False, "by_step": True})
            elif choice("Knowing", KNOWING, key="knowing") == "then":
                steps = evaluation["at_the_time"]
                known = "As known at the time: each step is scored on the transfers and labels up to its end."
    st.caption(f"{known} No model saw the labels that judge it. Click the legend to show more models.")
    job_panel("evaluate")
    step_chart(steps, measure)


def held_out(evaluation: dict[str, Any]) -> None:
    if evaluation["held_out"] is None:
        needs_labels()
    else:
        measures_table(evaluation["held_out"])


def forward_in_time(trained: Run, evaluation: dict[str, Any]) -> None:
    forward = evaluation["forward"]
    if forward is None and trained.summary["data_hash"] != current_workspace().ledger().data_hash:
        with empty_state(
            "The data has changed since training", "Train again, and then test forward in time."
        ):
            link_to_training()
        return
    if forward is None:
        job_panel("evaluate")
        advice = "It trains again, on what was known by a cut-off, and judges the accounts that came later."
        with empty_state("Not tested forward in time yet", advice, ":material/fast_forward:"):
            job_button("Test forward in time", "evaluate", type="primary")
        return
    if forward["table"]:
        st.markdown(
            f"Trained on what was known by **{plain(utc(forward['cutoff']))}**, and judged on later accounts."
        )
        measures_table(forward["table"])
    if forward["note"]:
        st.info(plain(forward["note"]), icon=":material/info:")


def retraining(evaluation: dict[str, Any]) -> None:
    job_panel("evaluate")
    forward = evaluation["forward"]
    if forward is None:
        advice = "Frozen models fail when fraud changes. This retrains the trees before each test step."
        with empty_state("Not retrained step by step yet", advice, ":material/fast_forward:"):
            job_button("Retrain before each step", "evaluate", type="primary")
        return
    st.caption(plain(forward["note"]))
    if forward["table"]:
        measure = choice("Measure", STEP_MEASURES, key="measure")
        step_chart({"score": evaluation["per_step"], **forward["per_step"]}, measure)
        measures_table(forward["table"])


def how_it_was_made(run: Run) -> None:
    summary = run.summary
    weights, reading = st.columns(2)
    with weights.card("Share of the final score"):
        for part, share in sorted(summary["weights"].items(), key=lambda item: -item[1]):
            st.progress(float(share), f"{PARTS.get(part, part)} · {share:.0%}")
    with reading.card("Reading the scores"):
        st.markdown("\n".join(f"- {plain(note)}" for note in summary["notes"]))
        st.caption(plain(f"Run {run.id} · data hash {summary['data_hash']}"))


page_header("Accuracy", "How far to trust the ranking.")
latest, trained = require_run(), require_training()
evaluation = stored_evaluation(trained)
headline(latest, evaluation)
sections = {
    "Over time": lambda: over_time(evaluation),
    f"Held-out {current_kind().nouns}": lambda: held_out(evaluation),
    "Forward in time": lambda: forward_in_time(trained, evaluation),
    "Retraining": lambda: retraining(evaluation),
    "Anomaly scores": lambda: anomaly_plot(trained),
    "Papers": lambda: experiments(current_workspace()),
    "About this run": lambda: how_it_was_made(latest),
}
lazy_tabs(sections)
