"""The step from a list, tuple, dict or plain instance to one known part, without listing the others."""

from collections.abc import Iterable
from typing import Any

from farpickle._explain.steps import Layout, Step, fixed, is_literal, is_name, own_dict

_SCANNED = 16  # up to this size, looking through a container beats indexing it


class Shortcuts:
    def __init__(self, layouts: dict[int, Layout]) -> None:
        self._layouts = layouts
        self._indexes: dict[int, tuple[object, dict[int, Any]]] = {}
        self._item_steps: dict[int | str, Step] = {}
        self._attribute_steps: dict[str, Step] = {}

    def step(self, parent: Any, child: object) -> Step | None:
        kind = type(parent)
        if kind is list or kind is tuple:
            return self._item_step(self._label(parent, enumerate(parent), child))
        if kind is dict:
            return self._item_step(self._label(parent, parent.items(), child))
        layout = self._layouts.get(id(kind)) or self._layouts.setdefault(id(kind), Layout(kind))
        if not layout.is_plain or type(attributes := own_dict(parent)) is not dict:
            return None
        name = self._label(attributes, attributes.items(), child)
        if type(name) is not str or name in layout.shadowed:
            return None
        step = self._attribute_steps.get(name)
        if step is None and is_name(name):
            step = self._attribute_steps[name] = fixed(f".{name}")
        return step

    def _item_step(self, key: object) -> Step | None:
        if type(key) is not int and type(key) is not str:
            return None
        step = self._item_steps.get(key)
        if step is None and is_literal(key):
            step = self._item_steps[key] = Step("", f"[{key!r}]", "[*]")
        return step

    def _label(self, container: Any, entries: Iterable[tuple[object, object]], child: object) -> object:
        if len(container) <= _SCANNED:
            for label, value in entries:
                if value is child:
                    return label
            return None
        if id(container) not in self._indexes:
            labels = list(container) if type(container) is dict else range(len(container))
            values = list(container.values() if type(container) is dict else container)
            index = dict(zip(map(id, reversed(values)), reversed(labels), strict=False))
            self._indexes[id(container)] = (container, values), index
        return self._indexes[id(container)][1].get(id(child))
