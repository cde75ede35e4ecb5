"""The router. Each page is a folder in `views`."""

import streamlit as st

from dashboard import frame
from dashboard.arrival import go_to_the_first_page
from dashboard.components.errors import plain_errors
from dashboard.components.sign_in import require_sign_in
from dashboard.links import HOME_PAGE, script
from dashboard.state import current_workspace
from dashboard.warming import first_page_shown

MENU: frame.Menu = {
    "Review": {
        "alerts": ("Alerts", ":material/notifications:"),
        "queue": ("Queue", ":material/checklist:"),
        "leads": ("Leads", ":material/flag:"),
        "groups": ("Groups", ":material/hub:"),
    },
    "Investigate": {
        "start": ("Start a case", ":material/add_circle:"),
        "search": ("Search", ":material/search:"),
        "account": ("Account", ":material/account_circle:"),
        "trace": ("Follow the money", ":material/route:"),
        "cases": ("Cases", ":material/folder_open:"),
    },
    "Data and models": {
        "data": ("Bring data", ":material/upload:"),
        "models": ("Accuracy", ":material/monitoring:"),
        "compare": ("Compare runs", ":material/compare_arrows:"),
        "maps": ("Maps", ":material/scatter_plot:"),
    },
}

frame.apply_theme()
frame.start_at_the_top()
page = st.navigation(
    [
        st.Page(script(name), title=f"{title} · Ledgerhound", url_path=name, default=name == HOME_PAGE)
        for pages in MENU.values()
        for name, (title, _) in pages.items()
    ],
    position="hidden",
)
with plain_errors():
    require_sign_in()
    frame.sidebar(MENU)
    go_to_the_first_page(is_home_page=not page.url_path)
    frame.notices(current_workspace())
    try:
        page.run()
    finally:  # Many pages end with `st.stop`.
        first_page_shown.set()
