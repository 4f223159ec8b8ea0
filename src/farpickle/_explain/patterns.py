"""Follows a path, as errors print it, through an object. The text is parsed and never evaluated."""

import ast
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from farpickle._explain.steps import is_literal
from farpickle._interruptions import is_interruption
from farpickle._text import printable

_STRING_OR_STAR = re.compile(r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|\[\s*\*\s*\]""")
_BASES: dict[str, Any] = {cls.__name__: cls for cls in (dict, list, tuple, set, frozenset, deque)}
_VIEWS = ("values", "keys", "__iter__")


class Match(NamedTuple):
    obj: Any
    label: object  # the attribute, index or key under which `above` has it
    above: "Match | None"
    is_view: bool = False  # made to follow the path, as by list()
    is_any: bool = False  # reached by [*]


Move = Callable[[Match], Iterable[Match]]


def _attribute(name: str) -> Move:
    return lambda at: [Match(getattr(at.obj, name), name, at)]


def _view(function: Callable[[Any], object]) -> Move:
    return lambda at: [Match(function(at.obj), None, at, is_view=True)]


def _listed(obj: Any) -> list[object]:
    len(obj)  # an iterator would be used up
    return list(obj)


def _every_item(at: Match) -> Iterable[Match]:
    if isinstance(at.obj, Mapping):
        return [Match(value, key, at, is_any=True) for key, value in at.obj.items()]
    if isinstance(at.obj, str | bytes):
        return []
    return [Match(item, index, at, is_any=True) for index, item in enumerate(_listed(at.obj))]


def _item(key: Any) -> Move:
    def move(at: Match) -> Iterable[Match]:
        if isinstance(at.obj, Mapping) and key not in at.obj:  # a defaultdict would grow
            return []
        from_end = isinstance(at.obj, Sequence) and type(key) is int and key < 0
        return [Match(at.obj[key], key + len(at.obj) if from_end else key, at)]

    return move


def _last_move(tree: ast.expr) -> tuple[Move, ast.expr]:
    """The outermost step of the expression, and what it applies to."""
    match tree:
        case ast.Attribute(inner, name):
            return _attribute(name), inner
        case ast.Subscript(inner, index):
            key = ast.literal_eval(index)
            return _every_item if key is ... else _item(key), inner
        case ast.Call(ast.Name("type"), [inner], []):
            return _view(type), inner
        case ast.Call(ast.Name("list"), [inner], []):
            return _view(_listed), inner
        case ast.Call(ast.Attribute(ast.Name(base), name), [inner], []) if base in _BASES and name in _VIEWS:
            return _view(lambda obj: list(getattr(_BASES[base], name)(obj))), inner
        case ast.Call(ast.Attribute(inner, "values"), [], []):
            return _view(lambda obj: obj.values()), inner
        case ast.Call(ast.Attribute(inner, "__reduce_ex__"), [ast.Constant(int(protocol))], []):
            return _view(lambda obj: obj.__reduce_ex__(protocol)), inner
    raise ValueError


def quoted(path: str) -> str:
    return f'"{printable(path)}"'


def _parse(path: str) -> list[Move]:
    moves = []
    try:
        source = _STRING_OR_STAR.sub(lambda found: found[1] or "[...]", path.strip())
        tree = ast.parse(source, mode="eval").body
        while not isinstance(tree, ast.Name):
            move, tree = _last_move(tree)
            moves.append(move)
    except (SyntaxError, ValueError, TypeError):
        problem = "is not a path. Write it as errors do, such as obj.jobs[*].conn or obj['log']"
    except (RecursionError, MemoryError):
        problem = "is too long. Omit the object by its type, or omit one that holds it"
    else:
        return moves[::-1]
    raise ValueError(f"omit: {quoted(path)} {problem}.")


def matches_of(path: str, root: object) -> list[Match]:
    """Raises ValueError if the path is malformed or matches nothing."""
    found = [Match(root, None, None)]
    moves = _parse(path)
    for number, move in enumerate(moves, 1):
        before, found = found, []
        for at in before:
            try:
                found += move(at)
            except Exception as error:  # under [*], only some items need to have the rest
                if is_interruption(error):
                    raise
                continue
        if not found:
            kind = printable(type(before[0].obj).__name__)
            raise ValueError(
                f"omit: {quoted(path)} matches nothing: step {number} of {len(moves)} finds no such part "
                f"in the {kind} there. A path starts with a name for the whole object, as in obj.conn."
            )
    return found


def filled_in(path: str, match: Match) -> str:
    """The path with the match's own index or key for each [*]."""
    keys = []
    link: Match | None = match
    while link:
        if link.is_any:
            keys.append(f"[{link.label!r}]" if is_literal(link.label) else "[*]")
        link = link.above
    return _STRING_OR_STAR.sub(lambda found: found[1] or keys.pop(), path)
