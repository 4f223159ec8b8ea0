"""A walk ahead of the real one, which shows what the stream is going to hold."""

from typing import Any

from farpickle._picklers import Pickler


class Nowhere:
    def write(self, data: bytes) -> None:
        pass


def objects_written(findings: Any) -> dict[int, object]:
    """By their ids. The reducers and `omit=` decide, as they will in the real walk."""
    options = {"by_value": findings.by_value, "rebuild": findings.rebuild}
    pickler: Any = Pickler(Nowhere(), findings.protocol, **options)
    pickler._purpose, pickler._make_findings = findings.purpose, lambda *_: findings
    pickler.dump(findings.root)
    written: dict[int, object] = pickler.memo.copy()
    return written
