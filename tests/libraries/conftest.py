"""These tests need requirements/libraries.txt: `make test-libraries`."""

import os

import pytest

from tests.support import join

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CSM_ENABLED="false",
    ENABLE_GCS_PYTHON_CLIENT_OTEL_TRACES="false",
    NO_GCE_CHECK="true",
    ORT_DISABLE_TELEMETRY="1",
)

_DEFINE_REFUSAL = """
    import farpickle

    def refused(obj, *words):
        (problem,) = farpickle.explain(obj).problems
        text = f"{problem.path} {problem.reason} {problem.advice}"
        assert all(word in text for word in words), text

    def is_kept_secret(obj, secret):
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            farpickle.save({"client": obj, "step": 3}, "public.pkl")
        assert "secrets=True" in str(caught[-1].message)
        assert secret not in open("public.pkl", "rb").read()
        assert farpickle.load("public.pkl")["step"] == 3
    """


@pytest.fixture
def send(processes):
    """Sends `obj` to a process in another folder. The sender has `refused` and `is_kept_secret`."""

    def run(source, check):
        data = processes.dump(join(_DEFINE_REFUSAL, source))
        (processes.folder / "far").mkdir()
        (processes.folder / "far" / "stream.pkl").write_bytes(data)
        processes.load(data, check, before="import os; os.chdir('far')")

    return run
