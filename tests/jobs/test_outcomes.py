"""How jobs' outcomes are shown, and what follows a fetch."""

import pytest
from streamlit.testing.v1 import AppTest

from engine.ingest import ingest
from engine.investigate import leads
from engine.jobs import recent_jobs, start_job
from engine.store import Workspace
from tests.collect.servers import Explorer, address
from tests.collect.theft import pay
from tests.jobs.test_jobs import TRANSFERS, finished


def jobs_page():
    from dashboard.components.jobs import job_panel

    job_panel()


def test_a_failure_shows_beside_a_running_job_and_after_its_success(tmp_path, monkeypatch):
    workspace = Workspace.create(tmp_path / "ws")
    monkeypatch.setenv("LEDGERHOUND_WORKSPACE", str(workspace.root))
    (tmp_path / "good.csv").write_bytes(TRANSFERS)
    failed = finished(start_job(workspace, "ingest", paths=[tmp_path / "missing.csv"]))
    app = AppTest.from_function(jobs_page, default_timeout=60)
    with workspace.lock("write", 0):
        running = start_job(workspace, "ingest", paths=[tmp_path / "good.csv"])
        app.run()
        assert app.button(f"cancel-{running.id}") and "missing" in app.error[0].value
    finished(running)

    app.run()
    assert (len(app.success), len(app.error), len(app.expander)) == (1, 1, 0)
    app.button(f"dismiss-{failed.id}").click().run()
    assert "missing" in app.expander[0].error[0].value


@pytest.mark.long
def test_a_fetched_lead_is_scored_again_and_leaves_the_leads(tmp_path):
    from engine.ranking import Settings, train

    thief, lead, beyond = map(address, (1, 2, 3))
    with Explorer() as server:
        for victim in range(10, 40):
            pay(server, address(victim), thief, 1, victim)
        pay(server, thief, lead, 30, 50)
        pay(server, lead, beyond, 30, 60)
        workspace, fetch = Workspace.create(tmp_path / "ws"), {"chain": "ethereum", "endpoint": server.url}
        finished(start_job(workspace, "collect", accounts=[thief], **fetch))
        (tmp_path / "labels.csv").write_text(f"account,label\n{thief},1\n")
        ingest(workspace, labels=tmp_path / "labels.csv")
        train(workspace, Settings.quick())
        assert lead in set(leads(workspace).account)

        finished(start_job(workspace, "collect", accounts=[lead], **fetch))
    scoring = finished(recent_jobs(workspace)[0])

    assert (scoring.kind, scoring.state) == ("score", "done")
    assert workspace.latest_run().summary["data_hash"] == workspace.ledger().data_hash
    assert lead not in set(leads(workspace).account)
