"""The parts of an object, each with the piece of Python that leads to it."""

import contextlib
import keyword
import math
import types
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from farpickle._interruptions import ignoring, is_interruption
from farpickle._recipes import full_name
from farpickle._text import has_password


class Step(NamedTuple):
    """Goes around an expression: `before + expression + after`."""

    before: str
    after: str
    pattern: str  # `after` with any index or key as [*]
    remark: str = ""


Parts = Iterator[tuple[object, Step]]

_TYPE_OF = Step("type(", ")", ")")
_LONGEST_KEY = 100
_ATOMS = frozenset({int, float, bool, type(None)})  # never a culprit, never heavy
_LISTED_TYPES: tuple[type, ...] = (set, frozenset, type({}.keys()), type({}.values()))
_STORED_GETSETS = frozenset({"__self__", "__cause__", "__context__", "args", "cell_contents"})


def fixed(after: str, remark: str = "") -> Step:
    return Step("", after, after, remark)


def is_name(name: object) -> bool:
    return type(name) is str and name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def is_literal(key: Any, depth: int = 0) -> bool:
    """Whether the repr of `key` is short, holds no password and evaluates to it."""
    kind = type(key)
    if kind is tuple:
        return depth < 3 and len(key) < 10 and all(is_literal(item, depth + 1) for item in key)
    if kind is str or kind is bytes:
        return len(key) <= _LONGEST_KEY and not has_password(repr(key))
    if kind is int:
        return bool(key.bit_length() <= 256)
    return math.isfinite(key) if kind is float else kind is bool or key is None


def _is_overridden(cls: type, method: str) -> bool:
    return isinstance(getattr(cls, method, None), types.FunctionType)


def _numbered(items: Iterable[object], before: str = "", after: str = "") -> Parts:
    pattern = f"{after}[*]"
    for index, item in enumerate(list(items)):
        if type(item) not in _ATOMS:
            yield item, Step(before, f"{after}[{index}]", pattern)


def _entries(items: Iterable[tuple[object, object]], after: str = "") -> Parts:
    for index, (key, value) in enumerate(list(items)):
        if type(key) not in _ATOMS and type(key) is not str:
            yield key, Step("list(", f"{after})[{index}]", f"{after})[*]", "a key")
        if type(value) in _ATOMS:
            continue
        if is_literal(key):
            yield value, Step("", f"{after}[{key!r}]", f"{after}[*]")
        else:
            yield value, Step("list(", f"{after}.values())[{index}]", f"{after}.values())[*]")


def _items(obj: Any) -> Parts:
    cls = type(obj)
    if issubclass(cls, dict):
        if _is_overridden(cls, "__getitem__") or _is_overridden(cls, "__iter__"):
            yield from _numbered(dict.values(obj), "list(dict.values(", "))")
            yield from _numbered(dict.keys(obj), "list(dict.keys(", "))")
        else:
            yield from _entries(OrderedDict.items(obj) if issubclass(cls, OrderedDict) else dict.items(obj))
    elif cls is types.MappingProxyType:
        yield from _entries(obj.items())
    elif issubclass(cls, tuple) and type(fields := getattr(cls, "_fields", None)) is tuple:
        for name, item in zip(fields, tuple.__iter__(obj), strict=False):
            yield item, fixed(f".{name}")
    for base in (list, tuple, deque, *_LISTED_TYPES):
        if not issubclass(cls, base):
            continue
        items = vars(base).get("__iter__", iter)(obj)
        if _is_overridden(cls, "__getitem__") or _is_overridden(cls, "__iter__"):
            yield from _numbered(items, f"list({base.__name__}.__iter__(", "))")
        else:
            yield from _numbered(items, "list(", ")") if base in _LISTED_TYPES else _numbered(items)


def own_dict(obj: object) -> dict[Any, Any] | None:
    try:
        found = object.__getattribute__(obj, "__dict__")
    except Exception as error:
        if is_interruption(error):
            raise
        return None
    return found if issubclass(type(found), dict) else None


class Layout:
    """What the instances of one class have in common, worked out once."""

    def __init__(self, cls: type) -> None:
        members = {
            name: member for base in reversed(cls.__mro__) for name, member in list(vars(base).items())
        }
        self.cls = cls
        self.has_items = issubclass(cls, (dict, list, tuple, deque, types.MappingProxyType, *_LISTED_TYPES))
        self.is_direct = not _is_overridden(cls, "__getattribute__")
        self.is_plain = self.is_direct and not issubclass(cls, type | types.FunctionType)
        self.is_array = any(full_name(base) == "numpy.ndarray" for base in cls.__mro__)
        self.shadowed = {name for name, member in members.items() if hasattr(type(member), "__set__")}
        self.stored = [
            (member, fixed(f".{name}"))
            for name, member in members.items()
            if (type(member) is types.GetSetDescriptorType and name in _STORED_GETSETS)
            or (type(member) is types.MemberDescriptorType and name != "__dict__")
        ]


def _attributes(obj: object, layout: Layout) -> Parts:
    attributes = list(dict.items(own_dict(obj) or {}))
    all_named = layout.is_direct
    for name, value in attributes:
        if not (layout.is_direct and is_name(name)) or name in layout.shadowed:
            all_named = False
        elif type(value) not in _ATOMS:
            yield value, fixed(f".{name}")
    if not all_named:
        yield from _entries(attributes, ".__dict__")
    for member, step in layout.stored:
        with contextlib.suppress(AttributeError, TypeError, ValueError):  # it is empty
            yield member.__get__(obj, layout.cls), step


def _global_names(code: types.CodeType) -> Iterator[str]:
    pending = [code]
    while pending:
        code = pending.pop()
        yield from code.co_names
        pending += [constant for constant in code.co_consts if type(constant) is types.CodeType]


def _function_parts(function: types.FunctionType) -> Parts:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    for index, (name, cell) in enumerate(cells):
        remark = f"captured variable {name!r}"
        yield cell, fixed(f".__closure__[{index}]", remark)
        with contextlib.suppress(ValueError):  # it is empty
            yield cell.cell_contents, fixed(f".__closure__[{index}].cell_contents", remark)
    for name in _global_names(function.__code__):
        if name in function.__globals__:
            yield function.__globals__[name], fixed(f".__globals__[{name!r}]", f"global variable {name!r}")
    yield from _numbered(function.__defaults__ or (), after=".__defaults__")
    yield from _entries((function.__kwdefaults__ or {}).items(), ".__kwdefaults__")
    for name, value in list(vars(function).items()):
        if is_name(name):
            yield value, fixed(f".{name}")
    yield from _entries(vars(function).items(), ".__dict__")
    with ignoring(Exception):  # from 3.14 on they are evaluated here
        yield from _entries(function.__annotations__.items(), ".__annotations__")


def _class_parts(cls: type) -> Parts:
    members = list(vars(cls).items())
    for name, value in members:
        if is_name(name) and (type(value) is types.FunctionType or not hasattr(type(value), "__get__")):
            yield value, fixed(f".{name}")
    yield from _entries(members, ".__dict__")
    yield from _numbered(cls.__bases__, after=".__bases__")


def parts_of(obj: Any, layouts: dict[int, Layout]) -> dict[int, tuple[object, Step]]:
    """The parts by id. The part is kept too, so that its id stays its own."""
    cls = type(obj)
    if cls is types.FunctionType:
        sources = [_function_parts(obj)]
    elif issubclass(cls, type):
        sources = [_class_parts(obj)]
    elif cls in (list, tuple, dict, set, frozenset):
        sources = [_items(obj)]
    else:
        layout = layouts.get(id(cls)) or layouts.setdefault(id(cls), Layout(cls))
        sources = [_items(obj), _attributes(obj, layout)] if layout.has_items else [_attributes(obj, layout)]
        if layout.is_array and obj.dtype.kind == "O":
            sources.append(_numbered(obj.flat, after=".flat"))
    parts: dict[int, tuple[object, Step]] = {}
    for source in sources:
        for part in source:
            if type(part[0]) not in _ATOMS:
                parts.setdefault(id(part[0]), part)
    if cls.__module__ != "builtins":
        parts.setdefault(id(cls), (cls, _TYPE_OF))
    return parts
