"""Which globals and which parts of the user's modules a function's code can reach."""

import dis
import functools
import importlib
import itertools
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from farpickle import _core
from farpickle._by_value import local_modules
from farpickle._fingerprint import versions
from farpickle._recipes.context import Refusal
from farpickle.restore._definitions.programs import SCRIPT_NAMES
from farpickle.restore._definitions.snippets import tree

Chain = tuple[str, ...]  # a name, and the attributes that are read from it in one go

_READS_ANY_GLOBAL = frozenset({"globals", "eval", "exec"})
_OF_THE_IMPORT_SYSTEM = frozenset(
    "__annotate__ __annotations__ __builtins__ __cached__ __conditional_annotations__ __farpickle__ __file__ "  # noqa: SIM905
    "__loader__ __name__ __package__ __path__ __spec__ __warningregistry__".split()
)


class Uses(NamedTuple):
    chains: dict[str, list[Chain]]  # by the global that they start from
    reads_any: bool
    imports: list[tuple[str, tuple[str, ...]]]


def _chains_in(code: CodeType) -> Iterator[Chain]:
    instructions = [each for each in dis.get_instructions(code) if each.opname not in ("EXTENDED_ARG", "NOP")]
    for at, each in enumerate(instructions):
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            rest = map(instructions.__getitem__, range(at + 1, len(instructions)))
            reads = itertools.takewhile(lambda step: step.opname in ("LOAD_ATTR", "LOAD_METHOD"), rest)
            yield each.argval, *(step.argval for step in reads)


@functools.lru_cache(maxsize=4096)
def uses_of(code: CodeType) -> Uses:
    chains: dict[str, list[Chain]] = {name: [] for name in _core.describe(code)[0]}
    for chain in sorted({chain for part in tree(code) for chain in _chains_in(part)}):
        if chain[0] in chains:
            chains[chain[0]].append(chain[1:])
    imports = [statement for part in tree(code) for statement in local_modules.statements(part)]
    if any(local_modules.IMPORTERS.intersection(part.co_names) for part in tree(code)):
        texts = {each for part in tree(code) for each in part.co_consts if isinstance(each, str)}
        imports += [
            (text, ("?",)) for text in sorted(texts) if text.lstrip(".").replace(".", "_").isidentifier()
        ]
        imports.append(("", ("?",)))
    return Uses(chains, not _READS_ANY_GLOBAL.isdisjoint(chains), imports)


def variables_of(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: namespace[name] for name in sorted(filter(_is_variable, list(namespace)))}


def _is_variable(name: object) -> bool:
    return isinstance(name, str) and name not in _OF_THE_IMPORT_SYSTEM


def is_users_module(value: object) -> bool:
    return type(value) is ModuleType and not versions.is_installed(getattr(value, "__name__", None))


def _reached(value: Any, chains: list[Chain]) -> Any:
    """Of the user's module, only what is read from it by name. One that is handed on counts whole."""
    if not is_users_module(value) or not all(chain and chain[0] in vars(value) for chain in chains):
        return value
    by_first = itertools.groupby(chains, lambda chain: chain[0])
    return value.__name__, {
        name: _reached(vars(value)[name], [chain[1:] for chain in alike]) for name, alike in by_first
    }


def globals_of(function: FunctionType) -> dict[str, Any]:
    namespace, uses = function.__globals__, uses_of(function.__code__)
    if uses.reads_any:
        return variables_of(namespace)
    return {
        name: _reached(namespace[name], chains)
        for name, chains in uses.chains.items()
        if name in namespace
        and name != "__builtins__"
        and not (name == "__name__" and namespace[name] in SCRIPT_NAMES)
    }


def _imported(name: str, taken: tuple[str, ...]) -> Any:
    """The user's module is imported now, so that it counts the same before and after the first call."""
    top = name.partition(".")[0]
    if not local_modules.is_local(top) and top not in SCRIPT_NAMES:
        return versions.recorded_version(top) if versions.is_installed(top) else None
    try:
        module = importlib.import_module(name)
        if taken in ((), ("?",), ("*",)):
            return module, importlib.import_module(top)
        return [getattr(__import__(name, fromlist=[each]), each, None) for each in taken]
    except ImportError as error:  # as it will when the function runs
        return error.name


def late_imports_of(function: FunctionType) -> list[Any]:
    package, imports = function.__globals__.get("__package__"), uses_of(function.__code__).imports
    found = [
        (name, _imported(absolute, taken))
        for name, taken in imports
        if (absolute := local_modules.absolute(name, package if isinstance(package, str) else None))
    ]
    if ("", ("?",)) in imports and not any(module for (_, module) in found):
        raise Refusal(
            "It imports a module by a name that it computes, so its code cannot be told.",
            "Import that module outside the function, and use it as a global.",
        )
    return found
