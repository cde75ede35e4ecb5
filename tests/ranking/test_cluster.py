import os
import signal

import numpy as np
import pytest

from engine.errors import LedgerhoundError
from engine.ingest import ingest
from engine.ranking import Settings, train
from engine.store import Workspace
from engine.store.write import partitions

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
pytestmark = [pytest.mark.long, pytest.mark.xdist_group("cluster")]


def test_a_cluster_that_loses_a_worker_gives_the_local_result(trained, economy, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_LEGS", 8000)
    economy[0].to_parquet(tmp_path / "transfers.parquet")
    economy[1].to_csv(tmp_path / "labels.csv")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        doomed = [min(client.run(os.getpid).values())]

        def kill_a_worker(stage, done):
            if stage == "Measuring behaviour" and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        workspace, address = tmp_path / "ws", cluster.scheduler_address
        ingest(workspace, sorted(tmp_path.glob("*.*")), scheduler=address)
        run = train(workspace, Settings.quick(), scheduler=address, progress=kill_a_worker)

    local = trained.latest_run().scores
    assert not doomed and len(Workspace.open(workspace).ledger().partitions) == 8
    assert run.scores["flagged"].equals(local["flagged"])
    np.testing.assert_allclose(run.scores["score"], local["score"], atol=1e-5)


def test_a_wrong_scheduler_address_gets_a_plain_message(trained):
    with pytest.raises(LedgerhoundError, match="No Dask scheduler"):
        train(trained, scheduler="nonsense://127.0.0.1:1")
