"""What surrounds every page: the theme's extras, the sidebar and the notices."""

import json
from contextlib import suppress
from urllib.parse import urlencode

import streamlit as st

from dashboard.components.actions import show_outcomes
from dashboard.components.jobs import is_running, job_button, jobs_in_brief
from dashboard.components.text import plain
from dashboard.components.workspaces import workspace_switcher
from dashboard.links import link
from dashboard.resources import ASSETS
from dashboard.state import current_kind, current_user, current_workspace
from dashboard.team import current_team
from engine.errors import LedgerhoundError
from engine.store import ACCOUNT_HISTORIES, Casebook, Workspace, WorkspaceKind
from engine.wording import counted

Menu = dict[str, dict[str, tuple[str, str]]]
"""Section, then page name, to the page's title and icon."""


def apply_theme() -> None:
    st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=204)
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="large")
    st.html(ASSETS / "style.css")
    for name in ("copy.js", "navigation.js"):
        _run_in_browser((ASSETS / name).read_text(encoding="utf-8"))


def start_at_the_top() -> None:
    """Streamlit keeps the scroll position when one account, group or case replaces another on a page."""
    subject = hash(tuple(st.query_params.get(name) for name in ("account", "group", "case")))
    # The browser runs a script again only when its text changes.
    _run_in_browser(f"/* {subject} */ document.querySelector('[data-testid=stMain]').scrollTo(0, 0)")


def _keep_to_one_workspace() -> None:
    """Load the page anew when its URL names another workspace, whether by the switcher, a link or Back.

    The browser holds every widget's value as well as the server does, and only a new session drops both.
    Every run asks again until then: a busy browser draws only the last of the runs that it has received.
    """
    named = st.query_params.get("workspace", "")
    if st.session_state.setdefault("workspace_of_session", named) != named:
        query = urlencode({name: st.query_params.get_all(name) for name in st.query_params}, doseq=True)
        _run_in_browser(f"location.replace(location.pathname + {json.dumps(query and '?' + query)})")
        st.stop()


def _run_in_browser(script: str) -> None:
    st.sidebar.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def sidebar(menu: Menu) -> None:
    _keep_to_one_workspace()
    kind = _kind()
    titles = {"account": kind.noun.capitalize(), "alerts": _alerts_title()}
    with st.sidebar:
        workspace_switcher()
        # Streamlit's own menu would drop the workspace from the URL.
        with st.container(key="menu", gap=None):
            for section, pages in menu.items():
                st.caption(section)
                for name, (title, icon) in pages.items():
                    if name not in kind.lacks:
                        link(name, titles.get(name, title), icon)
        with suppress(LedgerhoundError):  # The page says why the workspace does not open.
            jobs_in_brief(current_workspace())
        st.caption(f":material/person: {plain(current_user())}")
        if current_team():
            st.button("Sign out", on_click=st.logout, type="tertiary", icon=":material/logout:")


def _alerts_title() -> str:
    with suppress(LedgerhoundError):  # The page says why the workspace does not open.
        if new := Casebook(current_workspace()).alert_counts()["new"]:
            return f"Alerts :orange-badge[{new:,}]"
    return "Alerts"


def _kind() -> WorkspaceKind:
    with suppress(LedgerhoundError):  # The page says why the workspace does not open.
        return current_kind()
    return ACCOUNT_HISTORIES


def notices(workspace: Workspace) -> None:
    show_outcomes()
    # Always one block, so that a notice that comes or goes does not make the browser rebuild the page.
    with st.container(key="notices", horizontal=True, vertical_alignment="center", gap="xsmall"):
        simulated_banner(workspace)
        with suppress(LedgerhoundError):  # The pages that need a damaged run say so.
            _older_ranking(workspace)


def _older_ranking(workspace: Workspace) -> None:
    run, ledger = workspace.latest_run(), workspace.ledger()
    if run is None or run.summary["data_hash"] == ledger.data_hash:
        return
    unscored = len(ledger.keys) - len(run.scores)
    effect = (
        f"{counted(unscored, ledger.kind.noun)} not scored" if unscored > 0 else "scores may have changed"
    )
    st.badge(f"The ranking is older than the data: {effect}.", icon=":material/update:", color="orange")
    busy = is_running("train", "score")
    job_button("Scoring…" if busy else "Score now", "score", disabled=busy, size="small", key="score_now")


def simulated_banner(workspace: Workspace) -> None:
    if workspace.manifest.simulated:
        st.badge(
            "Simulated data: no account here is real, and these results say nothing about accuracy.",
            icon=":material/science:",
            color="orange",
        )
