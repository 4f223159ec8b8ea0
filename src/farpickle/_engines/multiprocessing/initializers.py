"""Lets functions that come by value, and so have globals of their own, see what a pool's initializer set."""

from __future__ import annotations

import functools
from types import CodeType, FunctionType, MethodType, ModuleType

from farpickle._engines import script
from farpickle.restore._definitions import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_ABSENT = object()
_IMMUTABLE = (type(None), bool, int, float, complex, str, bytes, tuple, frozenset, ModuleType)
_WORKERS = {("multiprocessing.pool", "worker"), ("concurrent.futures.process", "_process_worker")}


def is_pool_worker(process: Any) -> bool:
    """If so, its arguments begin: tasks, results, initializer, initargs."""
    target = getattr(process, "_target", None)
    return type(target) is FunctionType and (target.__module__, target.__name__) in _WORKERS


def can_fill(namespace: dict[str, Any], name: str) -> bool:
    value = namespace.get(name)
    return type(value) not in _IMMUTABLE and not script.is_definition(value)


def _global_accesses(code: CodeType) -> Iterator[tuple[str, str]]:
    import dis

    for instruction in dis.get_instructions(code):
        if instruction.opname.endswith("_GLOBAL"):
            yield instruction.opname, instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_accesses(constant)


def _is_of_the_script(function: FunctionType) -> bool:
    return function.__globals__.get("__name__") in programs.SCRIPT_NAMES


def _callees(obj: Any) -> list[object]:
    kind = type(obj)
    if kind is FunctionType:
        callees = [getattr(obj, "__wrapped__", None)]
        for cell in obj.__closure__ or ():
            try:
                callees.append(cell.cell_contents)
            except ValueError:
                continue
        if _is_of_the_script(obj):
            callees += [obj.__globals__.get(name) for _, name in _global_accesses(obj.__code__)]
        return callees
    if issubclass(kind, functools.partial):
        return [obj.func, *obj.args, *obj.keywords.values()]
    if kind in (MethodType, staticmethod, classmethod):
        return [obj.__func__]
    if issubclass(kind, type):
        return list(vars(obj).values()) if obj.__module__ in programs.SCRIPT_NAMES else []
    return [vars(kind).get("__call__")]


def _script_functions(initializer: object, arguments: object) -> list[FunctionType]:
    """The script's functions that the initializer may run."""
    pending = [initializer, *(arguments if isinstance(arguments, tuple | list) else ())]
    seen: dict[int, object] = {}
    while initializer is not None and pending:
        if id(obj := pending.pop()) not in seen:
            seen[id(obj)] = obj
            pending += _callees(obj)
    return [obj for obj in seen.values() if type(obj) is FunctionType and _is_of_the_script(obj)]


def globals_of(initializer: object, arguments: object) -> tuple[set[str], set[str]]:
    """The names that it assigns, and those that it reads."""
    assigned, used = set[str](), set[str]()
    for function in _script_functions(initializer, arguments):
        for operation, name in _global_accesses(function.__code__):
            (used if operation == "LOAD_GLOBAL" else assigned).add(name)
    return assigned, used


def run_and_publish(initializer: Any, *arguments: object) -> None:
    """Runs it, and then gives each of the script's namespaces what it set or may have filled."""
    public = [programs.main_globals(), programs.live_globals()]
    private = {
        id(function.__globals__): function.__globals__
        for function in _script_functions(initializer, arguments)
        if not any(function.__globals__ is namespace for namespace in public)
    }
    before = [(namespace, namespace.copy()) for namespace in (*public, *private.values())]
    assigned, used = globals_of(initializer, arguments)
    initializer(*arguments)
    published = {
        name: value
        for namespace in private.values()
        for name, value in namespace.items()
        if name in assigned or (name in used and can_fill(namespace, name))
    }
    for namespace, old in before:
        now = namespace.copy()
        published |= {name: value for name, value in now.items() if old.get(name, _ABSENT) is not value}
    for namespace in public:
        namespace.update(published)
