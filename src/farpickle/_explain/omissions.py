"""Decides what `omit=` leaves out.

An object is left out wherever it occurs. A value that unrelated places share, such as None, 0,
a string or a class, is left out only in the place that the path names.
"""

import contextlib
import copyreg
import enum
import types
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from farpickle import _core
from farpickle._explain.paths import Node, PathFinder
from farpickle._explain.patterns import Match, filled_in, matches_of, quoted
from farpickle._explain.steps import own_dict
from farpickle._text import printable
from farpickle.restore.omitted import Omitted

_VALUES = (str, bytes, int, float, complex, bool, type(None))
_METHODS = (types.MethodType, types.BuiltinMethodType)
_STREAM_TYPES = (*_VALUES, tuple, list, dict, type, types.FunctionType, types.BuiltinFunctionType)
_KEY = object()  # the label of a dict's key or an attribute's name, which no path names
_EMPTY = ()


def _is_shared(obj: Any) -> bool:
    kind = type(obj)
    if kind is tuple or kind is frozenset:
        return all(type(item) in _VALUES for item in obj)
    if kind is types.FunctionType or kind is types.BuiltinFunctionType:
        return _core.is_importable(obj)
    return kind in _VALUES or issubclass(kind, type | enum.Enum | types.ModuleType)


def _contents(holder: Any) -> Iterator[tuple[object, object]]:
    """The labels and objects that the writer meets right under `holder`, in its order if that is known."""
    cls = type(holder)
    if cls is types.FunctionType:
        for cell in holder.__closure__ or ():
            with contextlib.suppress(ValueError):  # it is empty
                yield id(cell), cell.cell_contents
        names = holder.__code__.co_names
        yield from ((name, value) for name, value in holder.__globals__.items() if name in names)
    elif issubclass(cls, type):
        yield from vars(holder).items()
    elif issubclass(cls, list | tuple | deque):
        yield from enumerate(holder)
    else:
        entries = list((holder if issubclass(cls, dict) else own_dict(holder) or {}).items())
        if not issubclass(cls, dict):
            slots = vars(copyreg)["_slotnames"](cls)
            entries += [(name, getattr(holder, name)) for name in slots if hasattr(holder, name)]
        for label, value in entries:
            yield _KEY, label
            yield label, value


def _labels(holder: object) -> dict[int, deque[object]]:
    labels: dict[int, deque[object]] = {}
    for label, value in _contents(holder):
        labels.setdefault(id(value), deque()).append(label)
    return labels


def _place(match: Match, above: Match) -> tuple[object, object]:
    """The holder and the label of a match, as the writer will meet them."""
    holder, label = above.obj, match.label
    if above.above and above.label in ("__globals__", "__dict__"):
        return above.above.obj, label
    if type(holder) is types.CellType and above.above and above.above.above:
        return above.above.above.obj, id(holder)
    if isinstance(holder, tuple) and label in (fields := getattr(holder, "_fields", ())):
        return holder, fields.index(label)
    if above.is_view and type(label) is int and (view := above.above) and view.is_view and view.above:
        mapping = view.above.obj
        if isinstance(mapping, dict):  # list(mapping.values())[label]
            return mapping, list(mapping)[label]
    return holder, label


class Omissions:
    """The writer asks about each object whose id is in `ids` or whose type is in `types`."""

    def __init__(self, root: object, omit: Any) -> None:
        if isinstance(omit, str | bytes | type) or not isinstance(omit, Iterable):
            raise TypeError(
                "omit takes a list of types and paths, such as omit=[socket.socket, 'obj.log'], "
                f"not a single {type(omit).__name__}"
            )
        self.ids: set[int] = set()
        self._types: tuple[type, ...] = ()
        self._matches: dict[str, list[Match]] = {}  # keeps the objects alive, and so their ids
        self._everywhere: set[int] = set()
        # The ids of a holder and a value -> label -> the path and its match.
        self._places: dict[tuple[int, int], dict[object, tuple[str, Match]]] = {}
        self._unwritten: dict[int, tuple[Node, dict[int, deque[object]]]] = {}
        self._left_out: set[object] = set()
        self._placeholders: dict[int, tuple[object, Omitted]] = {}
        for entry in omit:
            if isinstance(entry, str):
                self._add_path(entry, root)
            else:
                self._add_type(entry)
        # A method bound to an omitted object goes with it: the receiver could not look it up.
        self.types = (*self._types, *_METHODS)

    def _add_type(self, cls: object) -> None:
        if not isinstance(cls, type):
            raise TypeError(f"omit takes types and paths, not an instance of {type(cls).__name__}")
        if needed := [kind.__name__ for kind in _STREAM_TYPES if issubclass(kind, cls)]:
            raise ValueError(
                f"omit: {cls.__name__} would leave out every {needed[0]}, and the stream itself "
                "is made of those. Name the objects by path instead."
            )
        self._types += (cls,)

    def _add_path(self, path: str, root: object) -> None:
        self._matches[path] = matches_of(path, root)
        for match in self._matches[path]:
            self.ids.add(id(match.obj))
            if match.above and _is_shared(match.obj):
                holder, label = _place(match, match.above)
                self._places.setdefault((id(holder), id(match.obj)), {})[label] = path, match
            else:
                self._everywhere.add(id(match.obj))

    def _covers_everywhere(self, obj: object) -> bool:
        kind = type(obj)
        return kind is not Omitted and (id(obj) in self._everywhere or issubclass(kind, self._types))

    def placeholder(self, node: Node, is_argument: bool, finder: PathFinder) -> Omitted | None:
        """`is_argument` says that the object goes to a call, and is no item or attribute of its parent."""
        obj = node[1]
        if self._covers_everywhere(obj) or (type(obj) in _METHODS and self._covers_everywhere(obj.__self__)):
            self._left_out.add(id(obj))
            if id(obj) not in self._placeholders:
                self._placeholders[id(obj)] = obj, Omitted(printable(finder.text_of(node)))
            return self._placeholders[id(obj)][1]
        place = self._place_at(node, is_argument) if id(obj) in self.ids else None
        return Omitted(printable(filled_in(*place))) if place else None

    def _place_at(self, node: Node, is_argument: bool) -> tuple[str, Match] | None:
        parent, obj = node
        link = parent
        # A reducer's state or arguments stand for their object: a dict or a tuple, or one in a tuple.
        for _ in range(3):
            if link is None:
                return None
            key = id(link[1]), id(obj)
            if key in self._places and (link is parent or not self._is_part(parent, link)):
                break
            if type(link[1]) is not dict and type(link[1]) is not tuple:
                return None
            link = link[0]
        else:
            return None
        wanted = self._places[key]
        if is_argument and isinstance(parent[1], tuple) and "_fields" in vars(type(parent[1])):
            is_argument = False  # a named tuple's arguments are its items
        if is_argument or (link is not parent and type(parent[1]) is tuple):
            # Nothing tells such occurrences apart, nor a None or () of the reducer's own from the user's.
            labels = [other for other in _labels(link[1]).get(id(obj), ()) if other is not _KEY]
            if obj is None or obj is _EMPTY or not labels or not all(other in wanted for other in labels):
                return None
            label = labels[0]
        else:
            label = self._next_label(parent, obj)
        if label in wanted:
            self._left_out.add(key)
        return wanted.get(label)

    @staticmethod
    def _is_part(parent: Node, link: Node) -> bool:
        """Whether the container at `parent` is one that the object at `link` has, and not its state."""
        holder = link[1]
        if type(holder) in (dict, list, tuple, types.FunctionType):
            return parent[1] is not own_dict(holder)
        labels = _labels(holder)
        return id(parent[1]) in labels or id(parent[0][1]) in labels

    def _next_label(self, parent: Node, obj: object) -> object:
        """The label of this occurrence of `obj`, found by counting them."""
        holder = parent[1]
        if id(parent) not in self._unwritten:
            self._unwritten[id(parent)] = parent, _labels(holder)
        labels = self._unwritten[id(parent)][1].get(id(obj))
        return labels.popleft() if labels else _KEY

    def _took_effect(self, match: Match) -> bool:
        if match.above and (id(_place(match, match.above)[0]), id(match.obj)) in self._left_out:
            return True
        link: Match | None = match
        while link and id(link.obj) not in self._left_out:
            link = link.above
        return link is not None

    def check_all_used(self) -> None:
        """A path that had no effect may mean that its data went out in another form."""
        for path, matches in self._matches.items():
            if not any(map(self._took_effect, matches)):
                raise ValueError(
                    f"omit: {quoted(path)} matches nothing that is sent as an object of its own. "
                    "Omit the object that holds it, or drop the path."
                )
