"""Tells the project's own modules from installed ones, and collects their source."""

import dis
import functools
import glob
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Container, Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from farpickle.restore._definitions import received
from farpickle.restore._definitions.received import Source, spec_of, top_of
from farpickle.restore._definitions.snippets import tree

MOST_TEXT = 8 << 20  # characters for one package, with what it imports
_PLACES_OF_INSTALLED = {"site-packages", "dist-packages"}
_IMPORT_NAME = dis.opmap["IMPORT_NAME"]
IMPORTERS = {"import_module", "__import__"}
_NAMES_OF_PLACES = {"__file__", "__path__", "resource_filename", "resource_stream", "resource_string"}
_READERS = {"importlib.resources", "importlib_resources"}


@functools.cache
def _installed_in(folder: str) -> set[str]:
    """What `pip install --target` has put there. An editable install lists only a link to its files."""
    names: set[str] = set()
    for record in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "RECORD")):
        with open(record, encoding="utf-8", errors="replace") as lines:
            names.update(top_of(line.partition("/")[0]) for line in lines)
    return names


def _is_installed(place: str, top: str) -> bool:
    """`place` is a top-level file or folder."""
    folder, standard = os.path.dirname(os.path.abspath(place)), os.path.dirname(os.__file__)
    if folder == standard or os.path.basename(folder) in ("lib-dynload", "DLLs"):
        return True
    is_archive = not os.path.isdir(folder)
    return (
        is_archive
        or not _PLACES_OF_INSTALLED.isdisjoint(folder.split(os.sep))
        or top in _installed_in(folder)
    )


def is_local(name: str) -> bool:
    """Whether the module is neither in the standard library nor installed. False if there is none."""
    if top_of(name) in ("__main__", "__mp_main__", "farpickle"):
        return False
    parts = name.split(".")
    for depth in range(1, len(parts) + 1):  # each part of a namespace package is installed by itself
        if (spec := spec_of(".".join(parts[:depth]))) is None:
            return False
        if isinstance(spec.loader, received.Loader):
            return True
        if not received.is_namespace(spec) or depth == len(parts):
            break
    assert spec is not None
    places = spec.submodule_search_locations or [str(spec.origin)] * spec.has_location
    up = [os.pardir] * (depth - 1)
    return any(not _is_installed(os.path.normpath(os.path.join(place, *up)), parts[0]) for place in places)


def absolute(name: str, package: str | None) -> str:
    try:
        return importlib.util.resolve_name(name, package)
    except ImportError:  # it will fail in the same way when it runs
        return ""


def statements(code: CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each import as its module, with dots if it is relative, and the names that it takes."""
    if _IMPORT_NAME in code.co_code[::2]:
        level = names = None
        for instruction in dis.get_instructions(code):
            if instruction.opcode == _IMPORT_NAME:
                dots = "." * level if isinstance(level, int) else ""
                yield dots + instruction.argval, names if isinstance(names, tuple) else ()
            elif instruction.opname != "EXTENDED_ARG":
                level, names = names, instruction.argval


def _imported(code: CodeType, package: str | None) -> Iterator[str]:
    """Names that may be modules. For a computed import, these are the texts that the code has."""
    for part in tree(code):
        for name, taken in statements(part):
            if module := absolute(name, package):
                yield module
                listed = getattr(sys.modules.get(module), "__dict__", {}).get("__all__", ())
                yield from (f"{module}.{each}" for each in (listed if taken == ("*",) else taken))
        if not IMPORTERS.isdisjoint(part.co_names):
            texts = (each for each in part.co_consts if isinstance(each, str))
            yield from (absolute(text, package) for text in texts if text.replace(".", "_").isidentifier())
            yield from loaded_below(top_of(package)) if package else ()


def loaded_below(top: str) -> list[str]:
    return sorted(name for name in list(sys.modules) if top_of(name) == top)


def imports_of(code: CodeType, package: str | None) -> list[str]:
    """The local modules that the code imports, at once or when it runs."""
    names = dict.fromkeys(_imported(code, package))
    return [name for name in names if name and is_local(name) and spec_of(name) is not None]


def _behaviour(code: CodeType) -> tuple[object, ...]:
    constants = [each for each in code.co_consts if not isinstance(each, (CodeType, frozenset))]
    return code.co_code, code.co_names, repr(constants)


def _was_edited(name: str, code: CodeType) -> bool:
    """Whether a function of the imported module has other code than its file has now."""
    now: dict[str, list[tuple[object, ...]]] = {}
    for part in tree(code):
        now.setdefault(part.co_name, []).append(_behaviour(part))
    values = list(getattr(sys.modules.get(name), "__dict__", {}).values())
    values += [each for cls in values if issubclass(type(cls), type) for each in vars(cls).values()]
    running = [each.__code__ for each in values if type(each) is FunctionType]
    own = [each for each in running if each.co_filename == code.co_filename and each.co_name in now]
    return any(_behaviour(each) not in now[each.co_name] for each in own)


def _reads_beside_itself(code: CodeType, package: str | None) -> bool:
    names = {name for part in tree(code) for name in part.co_names}
    uses_place = not _NAMES_OF_PLACES.isdisjoint(names) or {"pkgutil", "get_data"} <= names
    return uses_place or not _READERS.isdisjoint(_imported(code, package))


def stuck(name: str, reason: str) -> Source:
    return Source(name, received.STUCK, received.digest_of(reason), reason, ())


def _read(name: str) -> Source:
    spec: Any = spec_of(name)
    if spec is None:
        return stuck(name, "no file holds it")
    if isinstance(spec.loader, received.Loader):
        return spec.loader.source
    parent = tuple(filter(None, name.rpartition(".")[:1]))
    if received.is_namespace(spec):
        return Source(name, received.NAMESPACE, "", "", parent)
    if not str(spec.origin).endswith(".py"):
        is_extension = isinstance(spec.loader, importlib.machinery.ExtensionFileLoader)
        return stuck(name, "it is a compiled extension" if is_extension else "it has no source file")
    loader = importlib.machinery.SourceFileLoader(name, spec.origin)
    try:
        text, code = loader.get_source(name), loader.get_code(name)
    except (ImportError, OSError, SyntaxError, ValueError) as error:
        return stuck(name, f"its file cannot be read ({error})")
    assert text is not None
    assert code is not None
    if _reads_beside_itself(code, spec.parent):
        return stuck(name, "it looks for files beside itself")
    # Another loader, such as pytest's, may rewrite the code.
    if type(spec.loader) is importlib.machinery.SourceFileLoader and _was_edited(name, code):
        return stuck(name, "its file has been edited since it was imported")
    kind = received.MODULE if spec.submodule_search_locations is None else received.PACKAGE
    imports = dict.fromkeys([*parent, *imports_of(code, spec.parent)])
    return Source(name, kind, received.digest_of(text), text, tuple(each for each in imports if each != name))


def collect(names: Iterable[str], known: Container[str] = ()) -> list[Source]:
    """These modules and all the local ones that they lead to, apart from those that are `known`."""
    found: dict[str, Source] = {}
    pending, size = list(names), 0
    first = pending[:1]
    for name in pending:
        if name not in found and name not in known:
            found[name] = source = _read(name)
            pending += source.imports
            if (size := size + len(source.text)) > MOST_TEXT:
                return [
                    stuck(top_of(first[0]), f"with its imports it has over {MOST_TEXT >> 20} MB of source")
                ]
    return list(found.values())
