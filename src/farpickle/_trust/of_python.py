"""The values of the standard library, and farpickle's own placeholders."""

import datetime
import re
from typing import Any

from farpickle._load.gates import CALL, HOLD, NEW
from farpickle._trust import general
from farpickle._trust.entries import (
    ARGUMENT,
    AS_USUAL,
    HELD,
    PLAIN,
    USUAL,
    Entry,
    State,
    called,
    require,
    reviewed,
    table,
)

_PLAIN_ENDS = (int, float, str, bytes, type(None), datetime.date, datetime.timedelta)
_ERRORS = (
    "ArithmeticError AssertionError AttributeError EOFError Exception FloatingPointError IndexError "
    "KeyError LookupError MemoryError NotImplementedError OverflowError RecursionError RuntimeError "
    "TypeError ValueError ZeroDivisionError DeprecationWarning FutureWarning RuntimeWarning UserWarning "
    "Warning"
)
_SYSTEM_ERRORS = "ConnectionError FileExistsError FileNotFoundError OSError PermissionError TimeoutError"
_FRACTION = re.compile(r"-?\d{1,4000}(/\d{1,4000})?")


def _bytes(gate: Any, source: Any, codec: Any = None) -> Any:
    if type(source) is int and codec is None:
        gate.charge(source)
    else:
        general.encode(gate, source, codec)
    return AS_USUAL


def _fraction(gate: Any, text: Any) -> Any:
    """As before Python 3.11. An exponent could ask for a number of any size."""
    require(type(text) is str and _FRACTION.fullmatch(text), "is no fraction of two numbers")
    return AS_USUAL


def _path(gate: Any, *parts: Any) -> Any:
    require(all(type(part) is str for part in parts), "has parts that are no text")
    return AS_USUAL


def _pattern(gate: Any, pattern: Any, flags: Any) -> Any:
    require(type(pattern) in (str, bytes) and isinstance(flags, int), "is no pattern")
    require(not flags & re.DEBUG, "would print")
    gate.charge(256 * len(pattern))  # a class of characters becomes a table
    return AS_USUAL


def _array(gate: Any, cls: Any, *arguments: Any) -> Any:
    import array

    require(gate.spelling(cls) == "array.array", "makes another class than array")
    return vars(array)["_array_reconstructor"](array.array, *arguments)


def _slice(gate: Any, *ends: Any) -> Any:
    """Nothing that could nest."""
    is_flat = [hasattr(type(end), "__index__") and getattr(end, "ndim", 0) == 0 for end in ends]
    require(
        all(flat or isinstance(end, _PLAIN_ENDS) for flat, end in zip(is_flat, ends, strict=True)), "nests"
    )
    return AS_USUAL


def _struct_time(gate: Any, fields: Any, more: Any) -> Any:
    require(type(fields) is tuple and type(more) is dict, "has no fields")
    require(all(isinstance(each, _PLAIN_ENDS) for each in (*fields, *more.values())), "has other fields")
    return AS_USUAL


def _with_factory(gate: Any, factory: Any) -> Any:
    """Any lookup may call it, during the load too."""
    require(gate.name_of(factory) or gate.comes_from_trusted_code(factory), "has an instance for a factory")
    return AS_USUAL


def _deque(gate: Any, items: Any, *length: Any) -> Any:
    require(type(items) in (list, tuple), "has no items")
    gate.count_nesting(None, items)
    return AS_USUAL


def _check_error(gate: Any, error: Any, state: Any) -> Any:
    require(type(state) is dict and "args" not in state, "has another state than usual")
    native = [value for key, value in state.items() if hasattr(type(error), key)]
    require(all(isinstance(value, _PLAIN_ENDS) for value in native), "has another state than usual")
    return AS_USUAL


def _constructed(signature: str, stand_in: Any = None) -> Entry:
    return Entry(CALL | NEW | HOLD, signature.encode(), stand_in, USUAL)


NAMES = table(
    {
        "builtins": {
            "list tuple set frozenset": called("-|l", held=True),
            "dict": called("-|p|d", held=True),
            "int float bool": called("-|f", held=True),
            "complex": called("-|f|ff", held=True),
            "str": called("-|s", held=True),
            "bytes bytearray": called("-|b", _bytes, held=True),
            "object": Entry(CALL | NEW | HOLD, b"-"),
            "range": called("i|ii|iii", held=True),
            "slice": called("aaa", _slice, held=True),
            _ERRORS: called("-|.|..|...", held=True, state=State(_check_error)),
            _SYSTEM_ERRORS: called("-|a|aa|aaa|aaaaa", held=True, state=State(_check_error)),
            "Ellipsis NotImplemented": HELD,
            "getattr": reviewed(general.get_attribute),
            "setattr object.__setattr__": reviewed(general.set_attribute),
            "type": reviewed(general.type_of),
            "vars": reviewed(general.attributes_of),
        },
        "_codecs": {"encode": reviewed(general.encode)},
        "_thread": {"allocate_lock RLock": called("-")},
        "argparse": {"Namespace": PLAIN},
        "array": {"array": called("s|sl|sb|ss"), "_array_reconstructor": called("", _array)},
        "collections": {
            "ChainMap UserDict UserList UserString": PLAIN,
            "Counter": _constructed("-|d"),
            "defaultdict": _constructed("-|n|c", _with_factory),
            "deque": _constructed("-", _deque),
            "OrderedDict": _constructed("-|p"),
        },
        "copyreg": {
            "_reconstructor": reviewed(general.reconstruct),
            "__newobj__": reviewed(general.new_object),
        },
        "datetime": {
            "date": called("b|s|iii", held=True),
            "datetime time": called("b|s|b.|s.", held=True),
            "timedelta": called("iii", held=True),
            "timezone": called(".|.s", held=True),
        },
        "decimal": {"Decimal": called("s", held=True)},
        "farpickle.restore.omitted": {"Omitted Withheld": called("s|ss")},
        "fractions": {"Fraction": called("ii", _fraction)},
        "functools": {"partial": reviewed(general.partial)},
        "ipaddress": {
            "IPv4Address IPv6Address IPv4Network IPv6Network IPv4Interface IPv6Interface": called("i|s")
        },
        "operator _operator": {"ior": reviewed(general.update_attributes)},
        "pathlib": {"Path PosixPath WindowsPath PurePath PurePosixPath PureWindowsPath": called("", _path)},
        "random": {"Random": called("-", state=USUAL)},
        "re": {"_compile": called("", _pattern)},
        "time": {"struct_time": called("", _struct_time)},
        "types": {"SimpleNamespace": _constructed("-")},
        "uuid": {"UUID": PLAIN, "SafeUUID": called("a")},
        "zoneinfo": {"ZoneInfo": ARGUMENT, "ZoneInfo._unpickle": called("si")},
    }
)


def state_for(cls: type) -> State | None:
    return general.PARTIAL if cls is general.Partial else None
