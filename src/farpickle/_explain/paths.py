"""Finds the Python expression that leads from the root to an object on the writer's stack."""

from __future__ import annotations

import types
from collections import deque
from typing import Any

from farpickle._explain.shortcuts import Shortcuts
from farpickle._explain.steps import Layout, Step, fixed, own_dict, parts_of
from farpickle._interruptions import ignoring, is_interruption
from farpickle._recipes import full_name

# (the parent's node or None, an object). It holds reducers' temporaries too, and may repeat an object.
Node = tuple[Any, Any]

_SEARCH_DEPTH = 6
_SEARCH_OBJECTS = 300
_CONTAINERS = (dict, list, tuple)
_KEPT_STEPS = 60  # at each end of a path that is cut
# Their reducers count references or duplicate handles, so they must not run twice.
_COUNTING_PACKAGES = frozenset({"ray", "distributed", "multiprocessing"})


class Path:
    """A chain of steps. Paths share their beginnings, and become text only when asked."""

    __slots__ = ("depth", "head", "parent", "remark", "shape", "step")

    def __init__(self, parent: Path | None, step: Step, shape: int) -> None:
        self.parent = parent
        self.step = step
        self.shape = shape  # equal for paths that differ only in indexes and keys
        self.remark: str = step.remark or (parent.remark if parent else "")
        self.depth: int = parent.depth + 1 if parent else 0
        self.head: Path | None = (parent.head or parent) if parent and self.depth > _KEPT_STEPS else None

    def spelled(self, *, as_pattern: bool = False, cut: bool = False) -> str:
        """With `cut`, a very long path loses its middle, and takes no longer than a short one."""
        before, after = [], []
        cut = cut and self.depth > 2 * _KEPT_STEPS
        path: Path | None = self
        while path:
            before.append(path.step.before)
            after.append(path.step.pattern if as_pattern else path.step.after)
            path = path.parent
            if cut and len(after) == _KEPT_STEPS:
                after.append(" ... ")
                path = self.head
        return "".join(before) + "".join(reversed(after))

    def __str__(self) -> str:
        return self.spelled()


# The nearest object that has a path, that path, and how many objects without one were passed since.
Place = tuple[Any, Path, int]


class _Search:
    """A breadth-first search around one object, which goes on where it stopped for the last target."""

    def __init__(self, start: object, steps: tuple[Step, ...]) -> None:
        self.found = {id(start): (start, steps)}
        self.pending = deque(self.found.values())
        self.budget = _SEARCH_OBJECTS

    def steps_to(self, target: object, finder: PathFinder) -> tuple[Step, ...] | None:
        while id(target) not in self.found and self.pending and self.budget:
            self.budget -= 1
            obj, steps = self.pending.popleft()
            for key, (part, step) in finder.parts(obj).items():
                if key not in self.found:
                    entry = self.found[key] = (part, (*steps, step))
                    if len(steps) < _SEARCH_DEPTH and not issubclass(type(part), type | types.ModuleType):
                        self.pending.append(entry)
        return self.found[id(target)][1] if id(target) in self.found else None


class PathFinder:
    """Resolves the nodes of one walk.

    Given a protocol, it runs an object's reducer again as a last resort, to find what only that exposes.
    """

    def __init__(self, root: object, name: str, protocol: int | None = None) -> None:
        self._protocol = protocol
        self._root: Place = root, Path(None, fixed(name), 0), 0
        self._places: dict[int, Place] = {}
        self._resolved: list[Node] = []  # keeps the ids in _places valid
        self._parts: dict[int, tuple[object, dict[int, tuple[object, Step]]]] = {}
        self._layouts: dict[int, Layout] = {}
        self._shortcuts = Shortcuts(self._layouts)
        self._shapes: dict[tuple[int, str, str], int] = {}
        self._nearby: dict[int, _Search] = {}
        self._reduced: dict[int, _Search] = {}

    def parts(self, obj: object) -> dict[int, tuple[object, Step]]:
        if id(obj) not in self._parts:
            try:
                self._parts[id(obj)] = obj, parts_of(obj, self._layouts)
            except Exception as error:  # an object that resists inspection must not hide the refusal itself
                if is_interruption(error):
                    raise
                self._parts[id(obj)] = obj, {}
        return self._parts[id(obj)][1]

    def place_of(self, node: Node) -> Place:
        """Where the node's object is. If a reducer made it up, where that reducer's object is."""
        self._resolved.append(node)
        unresolved = []
        link: Node | None = node[0]
        while link is not None and id(link) not in self._places:
            unresolved.append(link)
            link = link[0]
        place = self._root if link is None else self._places[id(link)]
        for link in reversed(unresolved):
            place = self._places[id(link)] = self._advance(place, link[1])
        return self._advance(place, node[1])

    def text_of(self, node: Node) -> str:
        return self.place_of(node)[1].spelled(cut=True)

    def _advance(self, place: Place, child: object) -> Place:
        parent, path, passed = place
        if child is parent:
            return child, path, 0
        try:
            step = self._shortcuts.step(parent, child)
        except Exception as error:  # as in parts()
            if is_interruption(error):
                raise
            step = None
        steps = (step,) if step else self._steps(parent, child, passed)
        if steps is None:
            return parent, path, passed + 1
        for step in steps:
            shape = self._shapes.setdefault((path.shape, step.before, step.pattern), len(self._shapes) + 1)
            path = Path(path, step, shape)
        return child, path, 0

    def _steps(self, parent: object, child: object, passed: int) -> tuple[Step, ...] | None:
        if type(child) is dict and child is own_dict(parent):
            return None
        if part := self.parts(parent).get(id(child)):
            return (part[1],)
        # Most likely a reducer's state, whose items have a plainer path than one through it.
        if type(child) in _CONTAINERS and passed < 2:
            return None
        if id(parent) not in self._nearby:
            self._nearby[id(parent)] = _Search(parent, ())
        return self._nearby[id(parent)].steps_to(child, self) or self._through_reducer(parent, child)

    def _through_reducer(self, parent: object, child: object) -> tuple[Step, ...] | None:
        if self._protocol is None or full_name(type(parent)).partition(".")[0] in _COUNTING_PACKAGES:
            return None
        if type(child) in _CONTAINERS:  # its items may still be found without the reducer
            return None
        if id(parent) not in self._reduced:
            value: object = None
            with ignoring(Exception):
                value = parent.__reduce_ex__(self._protocol)
            self._reduced[id(parent)] = _Search(value, (fixed(f".__reduce_ex__({self._protocol})"),))
        return self._reduced[id(parent)].steps_to(child, self)
