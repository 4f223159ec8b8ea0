"""Generators and plain values, which a weights-only load admits beside torch's list."""

import importlib.util
import pickle
import pkgutil
from typing import Any

import torch

_NAMES = {
    "_thread": "allocate_lock RLock",
    "argparse": "Namespace",
    "builtins": "bool dict float frozenset int list range slice str tuple",
    "collections": "defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "farpickle.restore.omitted": "Omitted",
    "fractions": "Fraction",
    "pathlib": "PosixPath PurePosixPath PureWindowsPath WindowsPath",
    "random": "Random",
    "torch._C": "Generator",
    "types": "SimpleNamespace",
}
_OF_NUMPY = {
    "numpy": "float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64",
    "numpy.random._generator": "Generator",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64 PCG64DXSM",
    "numpy.random._philox": "Philox",
    "numpy.random._pickle": "__bit_generator_ctor __generator_ctor __randomstate_ctor",
    "numpy.random._sfc64": "SFC64",
    "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
    "numpy.random.mtrand": "RandomState",
}


def refusal(what: str) -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"Weights only load failed: the checkpoint {what}. If you trust the file, pass weights_only=False, "
        "which lets it run code. A class can also be allowed with torch.serialization.add_safe_globals."
    )


class _TorchFunctions:
    """Stands for the class that holds them all. A generator's state needs one."""


def _getattr(owner: object, name: str) -> Any:
    if owner is not _TorchFunctions or name != "frombuffer":
        raise refusal(f"reads the attribute {name!r:.100} of a {type(owner).__name__}")
    return torch.frombuffer


def _dtype(text: object) -> Any:
    import numpy

    if type(text) is not str or (dtype := numpy.dtype(text)).kind not in "biufc":
        raise refusal("holds an array of something other than numbers")
    return dtype


def _array(shape: Any, dtype: Any, buffer: object, *layout: Any) -> Any:
    import numpy

    if (
        not isinstance(dtype, numpy.dtype)
        or dtype.kind not in "biufc"
        or type(buffer) not in (bytes, bytearray)
    ):
        raise refusal("holds an array of something other than numbers")
    return numpy.ndarray(shape, dtype, buffer, *layout)


def admitted() -> dict[str, Any]:
    found = {"builtins.getattr": _getattr, "torch._C._VariableFunctionsClass": _TorchFunctions}
    has_numpy = importlib.util.find_spec("numpy") is not None
    if has_numpy:
        found |= {"numpy.dtype": _dtype, "numpy.ndarray": _array}
    for module, names in (_NAMES | _OF_NUMPY if has_numpy else _NAMES).items():
        members = vars(pkgutil.resolve_name(module))
        found |= {f"{module}.{name}": members[name] for name in names.split() if name in members}
    return found
