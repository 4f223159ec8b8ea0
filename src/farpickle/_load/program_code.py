"""What the loading program's own code holds and binds, also where it has not run yet."""

import ast
import dis
import functools
import gc
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

from farpickle import _core
from farpickle.restore._definitions.snippets import inner, qualname_of, quietly_compile, tree

Namespace = dict[str, Any]


def _running(namespace: Namespace) -> Iterator[CodeType]:
    frame: FrameType | None
    for frame in sys._current_frames().values():
        while frame is not None:
            if frame.f_globals is namespace:
                yield frame.f_code
            frame = frame.f_back


@functools.lru_cache(maxsize=1024)
def _compiled_cell(text: str) -> list[CodeType]:
    try:
        return [quietly_compile(text, "<cell>", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)]
    except (SyntaxError, ValueError):
        return []


def _cells(namespace: Namespace, which: slice) -> Iterator[CodeType]:
    """IPython compiles each statement as it comes to it, and keeps only the text."""
    history = namespace.get("_ih")
    for text in history[which] if type(history) is list else ():
        yield from _compiled_cell(text) if type(text) is str else ()


def _defined(values: Iterable[Any], namespace: Namespace, depth: int = 3) -> Iterator[CodeType]:
    """The code of the functions among `values`, and of those that their classes and decorators hold."""
    for value in values:
        kind = type(value)
        parts: Iterable[object] = ()
        if kind is FunctionType:
            if value.__globals__ is namespace:
                yield value.__code__
            parts = gc.get_referents(*value.__closure__ or ())
        elif issubclass(kind, type) and vars(value).get("__module__") == namespace.get("__name__"):
            parts = list(vars(value).values())
        elif issubclass(kind, classmethod | staticmethod | property | functools._lru_cache_wrapper):
            parts = gc.get_referents(value)
        if depth:
            yield from _defined(parts, namespace, depth - 1)


def _whole_program(namespace: Namespace) -> list[CodeType]:
    upcoming = [*_running(namespace), *_cells(namespace, slice(-1, None))]
    return [*upcoming, *_defined(list(namespace.values()), namespace)]


def _stores(code: CodeType, operation: str) -> set[str]:
    return {each.argval for each in dis.get_instructions(code) if each.opname == operation}


@functools.lru_cache(maxsize=4096)
def assigned_by_functions(code: CodeType) -> frozenset[str]:
    """The globals that this code, or code inside it, assigns under a `global` statement."""
    functions = (each for each in tree(code) if each.co_name != "<module>")
    return frozenset(name for each in functions for name in _stores(each, "STORE_GLOBAL"))


@functools.lru_cache(maxsize=4096)
def _variables(code: CodeType) -> frozenset[str]:
    if code.co_name != "<module>":
        return assigned_by_functions(code)
    bound = _stores(code, "STORE_NAME") | _stores(code, "STORE_GLOBAL")
    return frozenset(bound - {each.co_name for each in inner(code)}) | assigned_by_functions(code)


def is_lost(namespace: Namespace, name: str) -> bool:
    """Whether the program lacks the global, and has no assignment to it that may still run."""
    return name not in namespace and not any(name in _variables(code) for code in _whole_program(namespace))


def binds_all(reads: dict[str, Namespace]) -> bool:
    return not any(is_lost(namespace, name) for name, namespace in reads.items())


def assigns_any(namespace: Namespace, names: dict[str, object]) -> bool:
    return bool(names) and any(
        not assigned_by_functions(code).isdisjoint(names) for code in _whole_program(namespace)
    )


def has_code_of(function: FunctionType) -> bool:
    """Whether the program on whose globals `function` would run has the same code under the same name."""
    wanted, namespace = function.__code__, function.__globals__
    owner, dot, _ = qualname_of(wanted).partition(".")
    if sys.version_info < (3, 11):  # the code does not say where it stands
        places = [*_whole_program(namespace), *_cells(namespace, slice(None))]
    elif dot and owner in namespace:
        places = list(_defined([namespace[owner]], namespace))
    else:
        functions = [value for value in list(namespace.values()) if type(value) is FunctionType]
        places = [*_running(namespace), *_cells(namespace, slice(None)), *_defined(functions, namespace, 0)]
    return any(
        (qualname_of(code), code.co_names) == (qualname_of(wanted), wanted.co_names)
        and _core.describe(code)[1] == _core.describe(wanted)[1]
        for place in places
        for code in tree(place)
    )
