import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The outside meshes and measurements."""
    if "STC_MPM_DATA" not in os.environ:
        pytest.skip("STC_MPM_DATA is not set")
    return Path(os.environ["STC_MPM_DATA"])


def pytest_configure():
    """A background shell ignores Ctrl-C, and the commands that tests interrupt would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
