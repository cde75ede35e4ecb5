import shutil

import pandas as pd
import pytest

from engine.ingest import ingest
from engine.ranking import Settings, train
from engine.simulate import simulate
from engine.store import Workspace


@pytest.fixture(scope="session")
def economy(tmp_path_factory):
    """Simulated transfers, and labels for four accounts in five. The fraud is real only to the simulator."""
    made = simulate(tmp_path_factory.mktemp("economy"), 4000, 24_000, seed=1)
    transfers = pd.read_parquet(made.transfers)
    accounts = pd.Index(sorted({*transfers.sender, *transfers.receiver}), name="account")
    labels = pd.Series(accounts.isin(list(made.fraud)).astype(int), accounts, name="label")
    return transfers, labels.sample(frac=0.8, random_state=0)


@pytest.fixture(scope="session")
def trained_on(tmp_path_factory):
    def trained(transfers, labels=None, **options):
        folder = tmp_path_factory.mktemp("trained")
        transfers.to_parquet(folder / "transfers.parquet")
        if labels is not None:
            labels.to_csv(folder / "labels.csv")
        workspace = tmp_path_factory.mktemp("ws")
        ingest(workspace, [folder])
        train(workspace, Settings.quick(), **options)
        return Workspace.open(workspace)

    return trained


@pytest.fixture(scope="session")
def trained(economy, trained_on):
    return trained_on(*economy)


@pytest.fixture
def own_copy(trained, tmp_path):
    return Workspace.open(shutil.copytree(trained.root, tmp_path / "copy"))
