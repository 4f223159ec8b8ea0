"""Finds the source of a code object, and accepts it only if it compiles to that very code."""

import ast
import dataclasses
import inspect
import linecache
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from farpickle.restore._definitions import arrival
from farpickle.restore._definitions.snippets import (
    HAS_LAZY_ANNOTATIONS,
    POSTPONED_ANNOTATIONS,
    Definition,
    Snippet,
    qualname_of,
    quietly_compile,
    without_comments,
)

_COMPARED = (
    *("co_code", "co_names", "co_varnames", "co_cellvars", "co_freevars", "co_exceptiontable"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_name", "co_firstlineno"),
)
_FLAGS_OF_THE_PLACE = inspect.CO_NESTED | getattr(inspect, "CO_METHOD", 0)
_SCOPES = Definition | ast.ClassDef


def _is_same(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(_is_same, first, second))
    if isinstance(first, frozenset):
        return sorted(map(repr, first)) == sorted(map(repr, second))
    if not isinstance(first, CodeType):  # repr tells 0.0 from -0.0, and takes one NaN for another
        return bool(first == second) if isinstance(first, int) else repr(first) == repr(second)
    return (
        all(getattr(first, name, None) == getattr(second, name, None) for name in _COMPARED)
        and not (first.co_flags ^ second.co_flags) & ~_FLAGS_OF_THE_PLACE
        and list(first.co_lines()) == list(second.co_lines())
        and _is_same(first.co_consts, second.co_consts)
    )


class _Place(NamedTuple):
    node: Definition
    owner: str | None
    statement_imports: frozenset[str]


class _Index(NamedTuple):
    lines: list[str]
    first: int  # the number of lines[0]
    imports: frozenset[str]
    places: dict[int, list[_Place]]  # by co_firstlineno


def _imported_by(statement: ast.AST) -> frozenset[str]:
    names, pending = set(), [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, _SCOPES | ast.expr):
            pending += ast.iter_child_nodes(node)
    return frozenset(names)


def _index(statements: list[Any], text: str, first: int, owner: str | None) -> _Index:
    places: dict[int, list[_Place]] = {}
    everywhere: set[str] = set()
    for statement in statements:
        imports = _imported_by(statement)
        everywhere |= imports
        pending = [(statement, owner)]
        while pending:
            node, within = pending.pop()
            if isinstance(node, Definition):
                start = [*getattr(node, "decorator_list", ()), node][0]
                places.setdefault(start.lineno, []).append(_Place(node, within, imports))
            for child in ast.iter_child_nodes(node):
                is_body = isinstance(node, ast.ClassDef) and isinstance(child, ast.stmt)
                pending.append((child, node.name if is_body else within))
    return _Index(text.split("\n"), first, frozenset(everywhere), places)


def _index_of_file(lines: list[str]) -> _Index:
    text = "".join(lines).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    try:
        statements = quietly_compile(text, "<source>", ast.PyCF_ONLY_AST).body
    except (SyntaxError, ValueError, RecursionError):
        statements = []
    return _index(statements, text, 1, None)


def _texts_of(code: CodeType, globals: dict[str, Any] | None) -> Iterator[list[str]]:
    """What the file may have held when it ran."""
    file = code.co_filename
    if file.startswith("<frozen ") and globals and isinstance(globals.get("__file__"), str):
        file = globals["__file__"]
    yield linecache.getlines(file, globals)
    linecache.checkcache(file)
    yield linecache.getlines(file, globals)
    if typed := getattr(linecache, "_getlines_from_code", None):  # the interactive shell's input
        yield typed(code)
    if file == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        yield [sys.orig_argv[-len(sys.argv)]]


def _cut(index: _Index, node: Definition) -> str:
    """The node's own text. What else stands on its lines may be a secret, and so may a comment."""
    last = (node.end_lineno or node.lineno) - index.first
    lines = [line.encode() for line in index.lines[node.lineno - index.first : last + 1]]
    if isinstance(node, ast.Lambda):
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = b" " * node.col_offset + lines[0][node.col_offset :]
    return without_comments(b"\n".join(lines).decode())


def _candidates(code: CodeType, index: _Index, outer: Snippet | None) -> Iterator[Snippet]:
    for node, owner, statement_imports in index.places.get(code.co_firstlineno, ()):
        if getattr(node, "name", "<lambda>") != code.co_name and "<" in code.co_name:
            continue
        used = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        snippet = Snippet(
            text=_cut(index, node),
            line=node.lineno,
            first_line=code.co_firstlineno,
            file=code.co_filename,
            name=code.co_name,
            qualname=qualname_of(code),
            owner=owner,
            free=list(code.co_freevars),
            imports=[],
            postponed=bool(code.co_flags & POSTPONED_ANNOTATIONS),
            lazy=outer.lazy if outer else HAS_LAZY_ANNOTATIONS,
            optimize=outer.optimize if outer else sys.flags.optimize,
        )
        # A notebook compiles each statement alone, so it knows only that one's imports.
        for imports in dict.fromkeys(
            [frozenset(outer.imports) if outer else index.imports, statement_imports]
        ):
            yield dataclasses.replace(snippet, imports=sorted(imports & used))
            if "super" in used:  # it compiles differently in a file whose top level mentions it
                yield dataclasses.replace(snippet, imports=sorted(imports & used | {"super"}))


def _best(code: CodeType, index: _Index, outer: Snippet | None = None) -> Snippet | None:
    """Lambdas on one line may compile alike. Then any will run right, and the columns tell which it is."""
    alike = None
    for snippet in _candidates(code, index, outer):
        try:
            compiled = snippet.compile()
        except (SyntaxError, ValueError, RecursionError):
            continue
        if _is_same(compiled, code):
            if sys.version_info < (3, 11) or list(compiled.co_positions()) == list(code.co_positions()):
                return snippet
            alike = alike or snippet
    return alike


def source_of(code: CodeType, globals: dict[str, Any] | None, indexes: dict[str, Any]) -> bytes | None:
    """`indexes` keeps the files that have been parsed, for the length of one walk."""
    if arrived := arrival.source_around(code):
        source, is_its_own = arrived
        outer = Snippet.from_bytes(source)
        if is_its_own:  # the first release stored comments
            return dataclasses.replace(outer, text=without_comments(outer.text)).to_bytes()
        snippet = _best(code, _index([outer.parse()], outer.text, outer.line, outer.owner), outer)
        return snippet.to_bytes() if snippet else None
    known: list[tuple[list[str], _Index]] = indexes.setdefault(code.co_filename, [])
    for lines in _texts_of(code, globals):
        index = next((index for seen, index in known if seen is lines or seen == lines), None)
        if index is None:
            known.append((lines, index := _index_of_file(lines)))
        if snippet := _best(code, index):
            return snippet.to_bytes()
    return None
