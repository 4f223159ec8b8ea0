"""Reads from a script's source which globals an import binds, and which only its main run does."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MARKS_OF_A_GUARD = frozenset({"__name__", "current_process", "parent_process"})


class Bindings(NamedTuple):
    imported: frozenset[str]  # bound by an import
    rebound: frozenset[str]  # what the main run may bind again
    unconditional: frozenset[str]  # bound by every main run


def _is_simple(test: ast.expr) -> bool:
    return all(
        isinstance(node, ast.Compare | ast.Constant | ast.Tuple | ast.List | ast.Set | ast.cmpop | ast.Load)
        or (isinstance(node, ast.Name) and node.id == "__name__")
        for node in ast.walk(test)
    )


def _outcome(test: ast.expr, module_name: str, aliases: dict[str, ast.expr]) -> bool | None:
    """The truth of `test` in a module of that name, or None if the name does not settle it."""
    if isinstance(test, ast.Name) and test.id in aliases:
        return _outcome(aliases[test.id], module_name, {})
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        inner = _outcome(test.operand, module_name, aliases)
        return None if inner is None else not inner
    if isinstance(test, ast.BoolOp):
        deciding = isinstance(test.op, ast.Or)
        parts = [_outcome(part, module_name, aliases) for part in test.values]
        return deciding if deciding in parts else None if None in parts else not deciding
    if not _is_simple(test):
        return None
    try:
        return bool(eval(compile(ast.Expression(test), "<guard>", "eval"), {"__name__": module_name}))
    except TypeError:
        return None


def _mentions(node: ast.AST, names: Iterable[str]) -> bool:
    words = {getattr(part, "id", None) for part in ast.walk(node)}
    words |= {getattr(part, "attr", None) for part in ast.walk(node)} - {"__name__"}
    return not words.isdisjoint(names)


def _children(node: ast.AST) -> Iterable[ast.AST]:
    """Those that run in the same scope."""
    if isinstance(node, _Function | ast.ClassDef):
        return node.decorator_list
    if isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
        return ()
    if isinstance(node, ast.AnnAssign) and node.value is None:
        return ()
    return ast.iter_child_nodes(node)


def _scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        pending += _children(node)


def _bound_by(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None), str):
            names.add(name)
    return names


def _globals_bound_by(nodes: list[ast.AST], functions: dict[str, _Function]) -> set[str]:
    """Also through the functions that they call by name."""
    bound, pending, uncalled = _bound_by(nodes), list(nodes), dict(functions)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call) and (function := uncalled.pop(getattr(node.func, "id", ""), None)):
            body = list(_scope(function.body))
            bound |= _bound_by(body) & _declared_global(body)
            pending += body
    return bound


def _declared_global(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _split(tree: ast.Module, aliases: dict[str, ast.expr]) -> tuple[list[ast.AST], list[ast.AST]]:
    """The nodes that an import runs, and those that it may not."""
    on_import: list[ast.AST] = []
    main_only: list[ast.AST] = []
    pending: list[ast.AST] = list(tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and _mentions(node.test, {*_MARKS_OF_A_GUARD, *aliases}):
            outcome = _outcome(node.test, "__mp_main__", aliases)
            for branch, runs in ((node.body, outcome is True), (node.orelse, outcome is False)):
                if runs:
                    pending += branch
                else:
                    main_only += _scope(branch)
        else:
            on_import.append(node)
            pending += _children(node)
    return on_import, main_only


def _unconditional(statements: list[ast.stmt], aliases: dict[str, ast.expr]) -> Iterator[ast.AST]:
    for node in statements:
        if isinstance(node, ast.If):
            if (outcome := _outcome(node.test, "__main__", aliases)) is not None:
                yield from _unconditional(node.body if outcome else node.orelse, aliases)
        elif isinstance(node, ast.With | ast.Try):
            yield from _unconditional(node.body, aliases)
        elif not isinstance(node, ast.For | ast.While | ast.Match):
            yield from _scope([node])


def read_bindings(source: bytes) -> Bindings:
    tree = ast.parse(source)
    aliases: dict[str, ast.expr] = {
        target.id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Compare | ast.BoolOp)
        for target in node.targets
        if isinstance(target, ast.Name) and _mentions(node.value, _MARKS_OF_A_GUARD)
    }
    functions = {node.name: node for node in _scope(tree.body) if isinstance(node, _Function)}
    on_import, main_only = _split(tree, aliases)
    # Nothing shows which functions the main run calls, so any of them may have assigned what it can.
    rebound = _bound_by(main_only) | _declared_global(ast.walk(tree))
    return Bindings(
        frozenset(_globals_bound_by(on_import, functions) - aliases.keys()),
        frozenset(rebound),
        frozenset(_bound_by(_unconditional(tree.body, aliases))),
    )
