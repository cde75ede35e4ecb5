import pytest
import torch

from engine.detectors import single_threaded


@pytest.fixture(autouse=True)
def one_thread():
    with single_threaded(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


@pytest.fixture
def fixed_shapes(monkeypatch):
    """Makes the CPU compute the way a GPU does."""
    monkeypatch.setattr("engine.detectors.neural.FIXED_SHAPE_DEVICES", {"cpu"})


@pytest.fixture(params=["needed rows", "fixed shapes"])
def either_shapes(request):
    if request.param == "fixed shapes":
        request.getfixturevalue("fixed_shapes")
