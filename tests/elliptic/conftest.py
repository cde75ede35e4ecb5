import pytest

from engine.ingest import ingest
from engine.ranking import Settings, train
from engine.store import Workspace
from tests.dashboard.conftest import visit as visit
from tests.elliptic.graphs import made_up_graph, write_graph


@pytest.fixture(scope="package")
def frames():
    return made_up_graph(width=12)


@pytest.fixture(scope="package")
def trained(frames, tmp_path_factory):
    """A trained transaction graph. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("elliptic")
    ingest(folder / "workspace", write_graph(folder / "files", frames))
    train(folder / "workspace", Settings.quick(), maps=True)
    return Workspace.open(folder / "workspace")
