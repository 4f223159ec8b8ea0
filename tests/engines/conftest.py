"""Keeps the engines on loopback: left alone, they ask cloud metadata services and public addresses.

Dask has no such setting, so each test passes it host="127.0.0.1", protocol="tcp", dashboard_address=None.
"""

import os
import tempfile

import pytest


@pytest.fixture(scope="package", autouse=True)
def _loopback_only(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    settings = {
        "HF_HOME": os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface")),
        "AWS_EC2_METADATA_DISABLED": "true",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "GLOO_SOCKET_IFNAME": "lo",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "MASTER_ADDR": "127.0.0.1",
    }
    # Ray notes its latest cluster in this folder, for any later ray.init(). A socket's path must be short.
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with folder as settings["RAY_TMPDIR"], pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        yield
