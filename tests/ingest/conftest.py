import pytest


@pytest.fixture
def ws(tmp_path):
    """Where the test's workspace will be."""
    return tmp_path / "ws"
