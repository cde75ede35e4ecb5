"""Starting and watching jobs. Their state is in the workspace, so every browser sees the same."""

from typing import Any

import streamlit as st

from dashboard.components.errors import plain_errors
from dashboard.components.option_words import in_page_words
from dashboard.components.text import plain
from dashboard.links import link
from dashboard.state import current_workspace
from engine.jobs import Job, active_jobs, recent_jobs, start_job
from engine.store import Workspace
from engine.wording import counted, utc

REPORT_LINES_SHOWN = 30
OUTCOMES = {
    "done": (st.success, ":material/check_circle:"),
    "failed": (st.error, ":material/error:"),
    "cancelled": (st.info, ":material/cancel:"),
}


def is_running(*kinds: str) -> bool:
    return any(job.kind in kinds for job in active_jobs(current_workspace()))


def job_button(
    label: str, kind: str, arguments: dict[str, Any] | None = None, disabled: bool = False, **button: Any
) -> None:
    """`button` holds options of `st.button`."""
    if st.button(label, disabled=is_running(kind) or disabled, **button):
        with plain_errors():
            st.session_state[f"awaited_{kind}"] = start_job(current_workspace(), kind, **arguments or {}).id
            st.rerun()


def just_ended(kind: str) -> Job | None:
    """The job of this kind that this browser started, the first time that it is seen to have ended."""
    for job in recent_jobs(current_workspace()):
        if job.id == st.session_state.get(f"awaited_{kind}") and job.state != "running":
            del st.session_state[f"awaited_{kind}"]
            return job
    return None


def job_panel(*kinds: str) -> None:
    """The jobs of these kinds, or of all: those that are running, and how each of the others ended."""
    show_jobs([job for job in recent_jobs(current_workspace()) if not kinds or job.kind in kinds])


def show_jobs(jobs: list[Job]) -> None:
    """A failure stays in sight until it is dismissed. Other outcomes fold away when their kind runs again."""
    jobs = [job for job in jobs if not job.is_endless or job.state == "failed"]
    latest = {job.kind: job for job in reversed(jobs)}.values()
    ended = [job for job in jobs if job.state != "running"]
    news = [job for job in ended if job.needs_attention or (job in latest and not job.is_dismissed)]
    with st.container():
        if running := [job for job in jobs if job.state == "running"]:
            _watch(running)
        for job in news:
            with st.container(horizontal=True, gap="xsmall", key=f"outcome-{job.id}"):
                _outcome(job)
                st.button("Dismiss", key=f"dismiss-{job.id}", on_click=job.dismiss, type="tertiary")
        if earlier := [job for job in ended if job not in news]:
            with st.expander(counted(len(earlier), "earlier job"), type="compact"):
                for job in earlier:
                    _outcome(job)


def jobs_in_brief(workspace: Workspace) -> None:
    """For every page: what is running, and what has failed."""
    jobs = recent_jobs(workspace)
    if running := [job for job in jobs if job.state == "running" and not job.is_endless]:
        _watch_in_brief(running)
    if failed := sum(job.needs_attention for job in jobs):
        link("data", f":red[{counted(failed, 'job')} failed]", ":material/error:")


@st.fragment(run_every=1)
def _watch(jobs: list[Job]) -> None:
    for job in map(Job.refreshed, jobs):
        if job.state != "running":
            st.rerun()
        with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
            stage = [plain(job.stage)] * (job.stage != job.title)
            st.progress(job.done, " · ".join([f"**{job.title}**", *stage, f"{job.done:.0%}"]))
            st.button("Cancel", key=f"cancel-{job.id}", on_click=job.cancel, icon=":material/close:")


@st.fragment(run_every=2)
def _watch_in_brief(jobs: list[Job]) -> None:
    """It never reruns the page: a list must not change under an analyst who is about to judge it."""
    for job in map(Job.refreshed, jobs):
        if job.state == "running":
            st.progress(job.done, job.title)
        else:
            outcome = f"{job.title}: {job.state}"
            st.caption(f":red[{outcome}]" if job.state == "failed" else outcome)


def _outcome(job: Job) -> None:
    lines = [plain(in_page_words(line)) for line in job.report]
    show, icon = OUTCOMES[job.state]
    heading = f"**{job.title}: {job.state}.** Started {plain(utc(job.started))}."
    with st.container(gap="xsmall"):
        show("  \n".join([heading, *lines[:REPORT_LINES_SHOWN]]), icon=icon)
        if rest := lines[REPORT_LINES_SHOWN:]:
            st.expander(counted(len(rest), "more line"), type="compact").markdown("  \n".join(rest))
