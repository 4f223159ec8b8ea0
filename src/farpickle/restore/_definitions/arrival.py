"""Source on the receiver: compiled where the bytecode is foreign, and kept for tracebacks and sending on."""

import dataclasses
import functools
import itertools
import linecache
import os
import sys
import weakref
from types import CodeType

from farpickle._errors import PythonVersionError
from farpickle.restore._definitions.snippets import Snippet, inner

# By the id of a code object: its source or that of the function around it, and which of the two.
_sources: dict[int, tuple[weakref.ref[CodeType], bytes, bool]] = {}
# By file name: as much of the sender's file as has arrived.
_shown: dict[str, list[str]] = {}


def source_around(code: CodeType) -> tuple[bytes, bool] | None:
    entry = _sources.get(id(code))
    return entry[1:] if entry and entry[0]() is code else None


def _remember(code: CodeType, source: bytes, is_its_own: bool) -> None:
    _sources[id(code)] = weakref.ref(code, functools.partial(_sources.pop, id(code))), source, is_its_own
    for nested in inner(code):
        _remember(nested, source, False)


def _fits(lines: list[str], snippet: Snippet, is_partial: bool) -> bool:
    """Whether `lines` show this source. Partial ones may have gaps, and other lambdas of the same line."""
    for number, line in enumerate(snippet.text.split("\n"), snippet.line - 1):
        known = lines[number] if number < len(lines) else ""
        if line.strip() not in known and not (is_partial and _merged(known.rstrip("\n"), line) is not None):
            return False
    return True


def _merged(first: str, second: str) -> str | None:
    pairs = list(itertools.zip_longest(first, second, fillvalue=" "))
    if all(one == other or " " in (one, other) for one, other in pairs):
        return "".join(other if one == " " else one for one, other in pairs)
    return None


def _show_under(name: str, snippet: Snippet) -> bool:
    """Makes tracebacks find the source under `name`, unless that would hide something else."""
    if name not in _shown and (name in linecache.cache or os.path.exists(name)):
        linecache.checkcache(name)
        return _fits(linecache.getlines(name), snippet, False)
    if name in ("<string>", "<stdin>"):  # unrelated code has these names too
        return False
    lines = _shown.setdefault(name, [])
    if not _fits(lines, snippet, True):
        return False
    for number, line in enumerate(snippet.text.split("\n"), snippet.line - 1):
        lines += ["\n"] * (number + 1 - len(lines))
        lines[number] = (_merged(lines[number].rstrip("\n"), line) or lines[number].rstrip("\n")) + "\n"
    linecache.cache[name] = (0, None, lines, name)
    return True


def keep_source(code: CodeType, source: bytes) -> None:
    """For code whose bytecode was usable."""
    if source_around(code) is None:
        _show_under(code.co_filename, Snippet.from_bytes(source))
        _remember(code, source, True)


@functools.lru_cache(maxsize=512)
def _compiled(source: bytes, version: str) -> CodeType:
    snippet = Snippet.from_bytes(source)
    others = (f"{snippet.file} (as sent{f', {count}' if count > 1 else ''})" for count in itertools.count(1))
    file = next(name for name in itertools.chain([snippet.file], others) if _show_under(name, snippet))
    try:
        code = dataclasses.replace(snippet, file=file).compile()
    except SyntaxError as error:
        problem = f"cannot compile it ({error.msg})"
    else:
        if code.co_freevars == tuple(snippet.free):
            return code
        problem = "would give it other closure variables"
    raise PythonVersionError(
        f"the function {snippet.qualname!r} was written by Python {version}, and this is Python "
        f"{sys.version_info[0]}.{sys.version_info[1]}, which {problem}. "
        "Load it with the newer Python, or write it with syntax that both have."
    )


def _copied(code: CodeType) -> CodeType:
    constants = tuple(_copied(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_consts=constants)


def compile_source(source: bytes, major: int, minor: int) -> CodeType:
    """A code object that nothing else has: see make_function in src/core/restore/api.h."""
    code = _copied(_compiled(source, f"{major}.{minor}"))
    _remember(code, source, True)
    return code
