"""joblib.dump puts raw arrays between the opcodes, or into files of their own."""

from typing import NoReturn

from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import Source

CAUSE = "it was written by joblib.dump. Open it with joblib.load"


def cause_of_marker(module: object) -> str | None:
    """scikit-learn has had a copy of joblib."""
    return CAUSE if isinstance(module, str) and "joblib.numpy_pickle" in module else None


def unwrap(source: Source, opening: Opening) -> NoReturn:
    raise Foreign(CAUSE)
