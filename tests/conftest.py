import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Processes

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def processes(tmp_path):
    return Processes(tmp_path)


@pytest.fixture
def other_python():
    """An interpreter of another minor version that has farpickle installed."""
    python = os.environ.get("FARPICKLE_OTHER_PYTHON")
    if not python:
        pytest.skip("FARPICKLE_OTHER_PYTHON is not set")
    return python
