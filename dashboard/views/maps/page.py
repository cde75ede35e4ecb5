"""t-SNE and UMAP views of what the detectors learnt, with a lasso that selects accounts for review."""

import pandas as pd
import streamlit as st

from dashboard.components.controls import choice
from dashboard.components.jobs import job_button, show_jobs
from dashboard.components.messages import empty_state, nothing_here, page_header, require_training
from dashboard.components.scatter import account_scatter, review_selection, select_accounts
from dashboard.state import current_kind, current_workspace
from engine.investigate import fullest_step, nearness_to_fraud
from engine.jobs import recent_jobs, start_job
from engine.ranking import read_maps
from engine.store import Run

VIEWS = {"temporal": "One time step", "contrastive": "Contrastive embeddings"}
METHODS = {"tsne": "t-SNE", "umap": "UMAP"}
CAPTIONS = {
    "temporal": f"A sample of {current_kind().nouns} as Balanced-BiEGCN sees them in this step. "
    f"Synthetic anomalies are what its generator makes from normal {current_kind().nouns}, "
    "for training only.",
    "contrastive": f"A sample of {current_kind().nouns} as the contrastive detector sees their "
    f"{current_kind().whole_evidence}. It learnt "
    "from these labels, so a clean split here does not measure accuracy.",
}


def wait_for_maps(run: Run) -> None:
    """Have them drawn unasked, but only once: that job may have failed or been cancelled."""
    workspace, icon = current_workspace(), ":material/scatter_plot:"
    jobs = [job for job in recent_jobs(workspace) if job.kind == "maps"]
    running = [job for job in jobs if job.state == "running"]
    tried = [job for job in jobs if job.arguments.get("run_id") == run.id]
    if running or not tried:
        advice = "They are drawn once after each training. You can work elsewhere meanwhile."
        with empty_state("Drawing the maps", advice, icon), st.container(width=560):
            show_jobs(running or [start_job(workspace, "maps", run_id=run.id)])
    else:
        show_jobs(tried[:1])
        with empty_state("The maps are not drawn", "Drawing takes some seconds.", icon):
            job_button("Draw the maps", "maps", {"run_id": run.id})


def choose_step(run: Run, points: pd.DataFrame) -> int:
    steps = sorted(map(int, points.step.unique()))
    starts = {
        step["step"]: f", from {step['start'][:10]} UTC" for step in run.document("steps") if step["start"]
    }
    return st.selectbox(
        "Time step",
        steps,
        index=steps.index(fullest_step(points)),
        format_func=lambda step: f"Step {step}{starts.get(step, '')}",
        label_visibility="collapsed",
        width=260,
        key="step",
        bind="query-params",
    )


page_header(
    "Maps",
    f"{current_kind().nouns.capitalize()} that behave alike lie close together. "
    "Axes and long distances mean nothing.",
)
run = require_training()
maps = read_maps(run)
if maps is None:
    wait_for_maps(run)
    st.stop()

with st.container(horizontal=True, vertical_alignment="center"):
    view = choice("View", VIEWS, key="view")
    method = choice("Method", METHODS, key="method")
    points = maps[maps.view == view]
    step = choose_step(run, points) if view == "temporal" and len(points) else None
if step is not None:
    points = points[points.step == step]
if points.empty:
    nothing_here(
        "Nothing to draw", "This detector was not trained. Add labels and transfers, and train again."
    )
    st.stop()

figure = account_scatter(points, f"{method}_x", f"{method}_y")
figure.update_xaxes(visible=False).update_yaxes(visible=False)
key = f"map-{run.id}-{method}-{step}"
if view == "temporal" and (near := nearness_to_fraud(run)):
    ordinary = f"ordinary {current_kind().noun}"
    st.markdown(
        f"Over all steps, **{near.synthetic:.0%}** of {near.points:,} synthetic anomalies lie nearer to "
        f"known fraud than to any other {ordinary}, against {near.origins:.0%} of the {ordinary}s "
        "that they were made from."
    )
with st.container(border=True):
    selected = select_accounts(figure, points, key, 500, f"{METHODS[method]} map of {current_kind().nouns}")
    st.caption(CAPTIONS[view])
review_selection(selected, key)
