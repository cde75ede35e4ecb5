"""Starting and watching jobs. Their state is in the workspace, so every browser sees the same."""

from collections.abc import Collection
from typing import Any

import streamlit as st

from dashboard.components.messages import plain_errors
from dashboard.components.text import plain
from dashboard.state import current_workspace
from engine.jobs import Job, active_jobs, name_uploads, recent_jobs, start_job
from engine.store import Workspace
from engine.wording import utc

REPORT_LINES_SHOWN = 30


def job_button(
    label: str, kind: str, arguments: dict[str, Any] | None = None, disabled: bool = False, **button: Any
) -> None:
    """`button` holds options of `st.button`."""
    workspace = current_workspace()
    busy = any(job.kind == kind for job in active_jobs(workspace))
    if st.button(label, disabled=busy or disabled, **button):
        with plain_errors():
            start_job(workspace, kind, **arguments or {})
            st.rerun()


def job_panel(workspace: Workspace, kinds: Collection[str]) -> None:
    """Those jobs of these kinds that are running, or else how the last one ended."""
    jobs = [job for job in recent_jobs(workspace) if job.kind in kinds]
    running = [job for job in jobs if job.state == "running"]
    with st.container():
        if running:
            _watch(running)
        elif jobs:
            _outcome(workspace, jobs[0])


def jobs_in_brief(workspace: Workspace) -> None:
    if running := active_jobs(workspace):
        _watch_in_brief(running)


@st.fragment(run_every=1)
def _watch(jobs: list[Job]) -> None:
    for job in map(Job.refreshed, jobs):
        if job.state != "running":
            st.rerun()
        with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
            st.progress(job.done, f"**{job.title}** · {plain(job.stage)} · {job.done:.0%}")
            st.button("Cancel", key=f"cancel-{job.id}", on_click=job.cancel, icon=":material/close:")


@st.fragment(run_every=2)
def _watch_in_brief(jobs: list[Job]) -> None:
    """It never reruns the page: a list must not change under an analyst who is about to judge it."""
    for job in map(Job.refreshed, jobs):
        if job.state == "running":
            st.progress(job.done, job.title)
        else:
            st.caption(f"{job.title}: {job.state}")


def _outcome(workspace: Workspace, job: Job) -> None:
    lines = [plain(name_uploads(workspace, line)) for line in job.report[:REPORT_LINES_SHOWN]]
    if len(job.report) > len(lines):
        lines.append(f"…and {len(job.report) - len(lines):,} more lines.")
    text = "  \n".join([f"**{job.title}: {job.state}.** Started {plain(utc(job.started))}.", *lines])
    if job.state == "done":
        st.success(text, icon=":material/check_circle:")
    elif job.state == "failed":
        st.error(text, icon=":material/error:")
    else:
        st.info(text, icon=":material/cancel:")
