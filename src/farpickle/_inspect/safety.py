"""Whether safe_load would take a file, for `inspect` and `verify --safe`."""

from typing import Any, NamedTuple

from farpickle import _core
from farpickle._errors import UntrustedError
from farpickle._interruptions import is_interruption
from farpickle._trust.gates import SafeGate
from farpickle._trust.limits import Limit


class Safety(NamedTuple):
    names: list[str]  # that are not trusted
    reason: str  # empty for a file that is safe


def safety_of(file: Any) -> Safety:
    """Reads a seekable file from its start, and runs nothing."""
    gate = SafeGate({}, Limit(None), None, False)
    gate.checks_only = True
    file.seek(0)
    try:
        vars(_core)["load"](file, _gate=gate, verify=False)
    except UntrustedError as error:
        return Safety(
            error.names, f"it uses {', '.join(error.names)}" if error.names else str(error).rstrip(".")
        )
    except Exception as error:
        if is_interruption(error) and not isinstance(error, MemoryError):
            raise
        return Safety([], f"it cannot be followed to its end ({str(error).rstrip('.')})")
    return Safety([], "")
