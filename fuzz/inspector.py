"""Inspects each input. Damage belongs in the report, so every exception is a finding."""

import io
import json
import sys


def report_on(data: bytes) -> None:
    from farpickle._inspect.report import Report

    report = Report(io.BytesIO(data))
    json.dumps(report.as_dict())
    text = str(report)
    assert text.replace("\n", "").isprintable(), "the report would put control characters on a terminal"


def refuse_lookups(event: str, arguments: tuple[object, ...]) -> None:
    if event == "pickle.find_class":
        raise SystemExit(f"inspect must load nothing, but looked up {arguments}")


def main() -> None:
    import atheris

    with atheris.instrument_imports(include=["farpickle"]):
        import farpickle._inspect.report  # noqa: F401
    sys.addaudithook(refuse_lookups)
    atheris.Setup(sys.argv, report_on)
    atheris.Fuzz()
