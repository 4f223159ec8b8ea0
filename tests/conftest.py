import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.postgresql import postgresql_url  # noqa: F401
from tests.support import NO_PYTHONS, Processes, listed_pythons

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def processes(request, tmp_path):
    return Processes(tmp_path, bool(request.node.get_closest_marker("standalone_too")))


@pytest.fixture
def other_python():
    """An interpreter of another minor version that has farpickle installed."""
    ours = f"{sys.version_info.major}.{sys.version_info.minor}"
    others = [path for version, path in listed_pythons().items() if version != ours]
    if not others:
        pytest.skip(NO_PYTHONS)
    return others[0]
