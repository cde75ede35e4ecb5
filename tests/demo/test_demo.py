import pytest

import engine.ranking
from engine.demo import build, demo_workspace, story
from engine.investigate import case_trace, case_victims, leads
from engine.store import Casebook, Workspace
from tests.run_builder import make_run


def test_the_demo_resumes_is_built_once_and_keeps_verdicts(tmp_path, monkeypatch):
    trainings, jobs = [], []

    def train(workspace, settings, *, progress):
        trainings.append(settings)
        if len(trainings) == 1:
            raise KeyboardInterrupt
        make_run(workspace)

    monkeypatch.setenv("LEDGERHOUND_HOME", str(tmp_path))
    monkeypatch.setitem(vars(engine.ranking), "train", train)
    monkeypatch.setattr(build, "start_job", lambda workspace, kind, run_id: jobs.append(kind))
    with pytest.raises(KeyboardInterrupt):
        demo_workspace()
    interrupted = Workspace.open(tmp_path / "demo")
    account = interrupted.ledger().accounts["account"][0].as_py()
    Casebook(interrupted).give_verdict([account], "cleared")

    demo_workspace()
    workspace = demo_workspace()

    assert (trainings, jobs) == ([None, None], ["maps"])
    assert workspace.info()["simulated"]
    assert workspace.info()["fraud"] > 0
    assert len(leads(workspace)) >= 3
    assert case_victims(workspace, 1).account.nunique() == sum(each.victims for each in story.IN_THE_CASE)
    assert "HarbourX" in " ".join(case_trace(workspace, 1).summary())
    assert {"case_cash_out", "stolen_nft"} <= set(Casebook(workspace).alerts().rule)
    assert Casebook(workspace).verdicts().verdict.to_dict() == {account: "cleared"}
