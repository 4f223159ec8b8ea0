"""A path ends at the outermost object of the library that holds the culprit, since a user can act on that."""

import sys
import types
from collections.abc import Iterator

from farpickle._explain import advice, messages
from farpickle._explain.kinds import known_kind
from farpickle._explain.messages import Note
from farpickle._explain.paths import Node, Path, PathFinder
from farpickle._recipes.accounting import UNCOMMITTED
from farpickle._recipes.lookup import is_native, package_of
from farpickle._recipes.parts import is_installed
from farpickle._text import printable

_FARTHEST = 60  # steps up from a culprit
_LONGEST_INSIDE = 80


def _is_users(obj: object) -> bool:
    """What a user has made ends the library's part of the way, whoever holds it."""
    kind = type(obj)
    if kind is types.FunctionType or issubclass(kind, type):
        module = sys.modules.get(str(getattr(obj, "__module__", None)))
        return "-packages" not in str(getattr(module, "__file__", ""))
    is_known = package_of(kind) in (*sys.stdlib_module_names, "farpickle") or is_installed(kind)
    return not is_known and not (is_native(kind) and "__dict__" not in vars(kind))


def _holders(node: Node) -> Iterator[Node]:
    """Libraries' objects above `node`, from the nearest on."""
    link = node[0]
    for _ in range(_FARTHEST):
        if link is None or _is_users(link[1]):
            return
        if is_installed(type(link[1])) and not isinstance(link[1], type):
            yield link
        link = link[0]


def _steps_between(outer: Path, inner: Path) -> list[str]:
    steps, path = [], inner
    while path.parent is not None and path.depth > outer.depth:
        steps.append(path.step.after)
        path = path.parent
    return steps[::-1]


def _is_private(steps: list[str]) -> bool:
    return any(step.startswith("._") and not step.startswith("._modules") for step in steps)


def _holder_of(node: Node, finder: PathFinder) -> Node | None:
    """Not where the way is public and the culprit is Python's own: then the user has put it there."""
    kind = type(node[1])
    found, below = None, finder.place_of(node)[1]
    is_innards = package_of(kind) not in sys.stdlib_module_names or kind.__name__ in (
        "PyCapsule",
        "SwigPyObject",
    )
    package = package_of(kind) if is_installed(kind) and package_of(kind)[0] != "_" else None
    for link in _holders(node):
        path = finder.place_of(link)[1]
        is_same_library = package in (None, package_of(type(link[1])))
        if _is_private(_steps_between(path, below)) or (is_same_library and is_innards):
            found, below, package, is_innards = link, path, package_of(type(link[1])), True
    return found


def _merged(holder: Node, notes: list[Note], finder: PathFinder) -> Note:
    node, reason, what_to_do = notes[0]
    inside = "".join(_steps_between(finder.place_of(holder)[1], finder.place_of(node)[1]))
    more = f", with {len(notes) - 1} more" if len(notes) > 1 else ""
    part = f"{printable(inside or 'state', _LONGEST_INSIDE)} ({messages.type_name(node[1])}{more})"
    if known := known_kind(type(holder[1])):
        reason, what_to_do = known
    elif what_to_do != UNCOMMITTED[1] and not (is_installed(type(node[1])) and not known_kind(type(node[1]))):
        what_to_do = advice.GENERAL  # what one does about a socket or a file is out of the user's reach here
    return holder, f"Its {part} is at fault. {reason}", what_to_do


def at_their_holders(notes: list[Note], finder: PathFinder) -> list[Note]:
    groups: dict[int, tuple[Node | None, list[Note]]] = {}
    for note in notes:
        holder = _holder_of(note[0], finder) if next(_holders(note[0]), None) else None
        groups.setdefault(id((holder or note[0])[1]), (holder, []))[1].append(note)
    return [_merged(holder, alike, finder) if holder else alike[0] for holder, alike in groups.values()]
