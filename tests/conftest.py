import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of outside data sets."""
    folder = os.environ.get("LEDGERHOUND_DATA")
    if not folder:
        pytest.skip("LEDGERHOUND_DATA is not set, so there is no outside data to read")
    return Path(folder)
