"""Which recipe, row or general rule serves a class. The writer asks once per class."""

from __future__ import annotations

import functools
import importlib
import sys
from types import GetSetDescriptorType, MemberDescriptorType

from farpickle import _recipes
from farpickle._recipes import TABLE, full_name, libraries, load
from farpickle._recipes.registry import imported
from farpickle.restore._definitions.programs import SCRIPT_NAMES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._recipes.added import Unreadable
    from farpickle._recipes.context import Context, Recipe
    from farpickle._recipes.rows import Row

_OWN_REDUCERS = ("__reduce_ex__", "__reduce__", "__getstate__")
_POINTER = tuple.__itemsize__
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
# Reading the entry points takes tens of milliseconds, which a program of only these need not pay.
_WITHOUT_PLUG_INS = {*sys.stdlib_module_names, *SCRIPT_NAMES, "farpickle", "numpy", "torch"}
_CREDENTIALS = (
    "access_token account_key api_key auth_token bearer_token client_secret passwd password private_key "
    "refresh_token sas_token secret_access_key secret_key secret_value session_token headers default_headers"
)
CREDENTIALS = frozenset(_CREDENTIALS.split() + f"_{_CREDENTIALS}".replace(" ", " _").split())


def package_of(cls: type) -> str:
    return str(getattr(cls, "__module__", "builtins")).partition(".")[0]


@functools.cache
def plug_ins() -> tuple[list[Row], list[Unreadable]]:
    from farpickle._recipes import added

    return added.read_entry_points()


def _is_named(cls: type, name: str | type) -> bool:
    return name is cls or (isinstance(name, str) and (name == full_name(cls) or imported(name) is cls))


def _first_that_applies(rows: list[Row], obj: object, context: Context) -> Any:
    for row in rows:
        if (value := row(obj, context)) is not NotImplemented:
            return value
    return NotImplemented


def _row_among(rows: list[Row], cls: type) -> Recipe | None:
    found = []
    for (
        row
    ) in rows:  # no closure here: CPython leaks the arguments of a function whose cells it cannot allocate
        if _is_named(cls, row.name):
            found.append(row)
    return functools.partial(_first_that_applies, found) if found else None


def _own_row(cls: type) -> Recipe | None:
    module = str(getattr(cls, "__module__", ""))
    while module and module not in libraries.FILES:
        module = module.rpartition(".")[0]
    if not module:
        return None
    return _row_among(importlib.import_module(f"{libraries.__name__}.{libraries.FILES[module]}").ROWS, cls)


def plugged_in(cls: type) -> Recipe | None:
    rows, failures = plug_ins()
    for failure in failures:
        if package_of(cls) in failure.libraries:
            return failure
    return _row_among(rows, cls)


def _for_exactly(cls: type) -> Recipe | None:
    found: Recipe | None = _row_among(_recipes.users_rows, cls)
    if found is None and package_of(cls) not in _WITHOUT_PLUG_INS:
        found = plugged_in(cls)
    if found is None and (entry := TABLE.get(full_name(cls))):
        found = load(*entry)
    return found or _own_row(cls)


def _reducing_base(cls: type) -> type:
    """The nearest class that has a reducer of its own."""
    # pickle never calls the __getstate__ of an exception.
    reducers = _OWN_REDUCERS[:2] if issubclass(cls, BaseException) else _OWN_REDUCERS
    for base in cls.__mro__:
        if not vars(base).keys().isdisjoint(reducers):
            return base
    return object


def find(cls: type) -> Recipe | None:
    """The recipe of the nearest base class that has one, unless a nearer class has its own reducer."""
    if cls is object:
        return _marker
    if full_name(cls) == "numpy.ndarray":  # its row is for subclasses
        return None
    last = _reducing_base(cls)
    for base in cls.__mro__[:-1]:
        if recipe := _for_exactly(base):
            return recipe
        # Cython writes a reducer for each of its classes, so that one is nobody's decision.
        if base is last and getattr(vars(base).get("__reduce__"), "__name__", "") != "__reduce_cython__":
            break
    if hasattr(cls.__new__, "__code__") and not issubclass(cls, type) and "_fields" not in vars(cls):
        from farpickle._recipes import constructors

        return constructors.recipe_for(cls)
    return None


def _slots_of(cls: type) -> list[str]:
    names = []
    for base in cls.__mro__[:-1]:
        for name in vars(base) if "__slots__" in vars(base) else ():
            if type(vars(base)[name]) is MemberDescriptorType:
                names.append(name)
    return names


def is_native(cls: type) -> bool:
    """Whether its instances hold more than a dict and slots."""
    pointers = len(_slots_of(cls)) + (cls.__dictoffset__ > 0) + (cls.__weakrefoffset__ > 0)
    return bool(cls.__itemsize__) or cls.__basicsize__ > object.__basicsize__ + pointers * _POINTER


def may_be_marker(cls: type) -> bool:
    return _reducing_base(cls) is object and not _slots_of(cls) and not is_native(cls)


def _marker(obj: object, context: Context) -> Any:
    return load("sentinels", "marker")(obj, context)


def _shows_its_dict(cls: type) -> bool:
    for base in cls.__mro__:
        if "__dict__" in vars(base):
            return type(vars(base)["__dict__"]) is GetSetDescriptorType
    return False


def _is_written_in_python(method: object) -> bool:
    return type(method) is type(find) or isinstance(method, classmethod | staticmethod)


def _may_hold_credentials(cls: type) -> bool:
    for base in cls.__mro__[:-1]:
        constructor = getattr(vars(base).get("__init__"), "__code__", None)
        fields = vars(base).get("__annotations__")
        names = (*getattr(constructor, "co_names", ()), *(fields if type(fields) is dict else ()))
        if package_of(base) not in _WITHOUT_PLUG_INS and not CREDENTIALS.isdisjoint(names):
            return True
    return False


def _is_transparent(cls: Any) -> bool:
    """A proxy that claims its target's class, and hands on whatever is set on it."""
    is_disguised = False
    for base in cls.__mro__[:-1]:
        is_disguised |= "__class__" in vars(base)
    return is_disguised and cls.__setattr__ is not object.__setattr__ and not is_native(cls)


def _has_labelled_markers(cls: Any) -> bool:
    """Such as `SHIFT = Action("shift")`. Asking about every instance of every class would be too slow."""
    if cls.__eq__ is not object.__eq__ or is_native(cls) or package_of(cls) in SCRIPT_NAMES:
        return False
    if "sentinel" in cls.__name__.lower() or "marker" in cls.__name__.lower():
        return True
    for home in (cls, sys.modules.get(cls.__module__)):
        members = getattr(home, "__dict__", {}).copy()
        for name in members:  # where memory runs out, iterating over items() crashes CPython 3.11
            if type(members[name]) is cls and load("sentinels", "is_labelled")(members[name], name):
                return True
    return False


def rule_for(cls: type) -> tuple[Recipe, int, bool] | None:
    """For a class that no table knows: the general rule that may apply, and to which instances."""
    base = _reducing_base(cls)
    if base is object and _is_transparent(cls):
        return load("proxies", "transparent"), _recipes.FOR_ALL, False
    if base is object and _has_labelled_markers(cls):
        return _marker, _recipes.FOR_ALL, False
    if base is object and _may_hold_credentials(cls):
        return load("credentials", "holder"), _recipes.IF_STORED, False
    if base is object:
        return (_marker, _recipes.IF_IT_HAS_NONE, False) if may_be_marker(cls) else None
    if (
        base is cls
        or issubclass(cls, type)
        or not cls.__flags__ & _HEAP_TYPE
        or cls.__flags__ & _IMMUTABLE_TYPE
    ):
        return None
    for name in _OWN_REDUCERS:
        if _is_written_in_python(vars(base).get(name)):
            return None
    if package_of(cls) in sys.stdlib_module_names:
        return None
    from farpickle._recipes import subclasses

    has_slots = bool(_slots_of(cls))
    recipe = subclasses.recipe_for(base, not has_slots and _shows_its_dict(cls))
    return recipe, _recipes.FOR_ALL if has_slots else _recipes.IF_IT_HAS_ATTRIBUTES, False
