import pytest
import torch

from engine.detectors import single_threaded


@pytest.fixture(autouse=True)
def one_thread():
    with single_threaded(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield
