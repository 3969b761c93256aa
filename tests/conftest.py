import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.fixtures.lab", "tests.fixtures.notebooks"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The directory of third-party data, which is not part of this repository."""
    if "EVTLIB_TEST_DATA" not in os.environ:
        pytest.skip("EVTLIB_TEST_DATA is unset, so the third-party data are not available")
    return Path(os.environ["EVTLIB_TEST_DATA"]).resolve()
