"""Where no recipe fits, the refusal shows the line that would send the object."""

import inspect
from collections.abc import Callable
from typing import Any

from farpickle._explain import advice
from farpickle._explain.messages import Note
from farpickle._interruptions import ignoring
from farpickle._recipes import full_name
from farpickle._recipes.lookup import is_native
from farpickle._recipes.parts import added_attributes

_MOST_ARGUMENTS = 4
_PLAIN = (str, bytes, int, float, type(None), tuple, list, dict)


def _arguments(obj: Any) -> list[str] | None:
    """Those that its constructor needs, if the object keeps each as plain data under its name."""
    with ignoring(Exception):
        kept = {name: value for name, value in added_attributes(obj).items() if isinstance(value, _PLAIN)}
        found: list[str] = []
        for each in inspect.signature(type(obj)).parameters.values():
            name = next((name for name in (each.name, f"_{each.name}") if name in kept), None)
            if each.kind is not each.POSITIONAL_OR_KEYWORD or (
                name is None and each.default is not each.empty
            ):
                break
            if name is None:
                return None
            found.append(f"obj.{name}")
        return found if 0 < len(found) <= _MOST_ARGUMENTS else None
    return None


def _lesson(obj: object, attributes_would_travel: Callable[[object], bool]) -> str:
    register = f"farpickle.register({full_name(type(obj))!r}, "
    if not is_native(type(obj)) and attributes_would_travel(obj):
        line = f"{register}farpickle.recipes.all_attributes)"
        return f"Its attributes would all travel. If a copy of them is safe: {line}"
    if arguments := _arguments(obj):
        return f"If this call makes it again: {register}lambda obj: (type(obj), ({', '.join(arguments)},)))"
    return f"Or say which call makes it again: {register}lambda obj: (function, arguments))"


def with_lessons(notes: list[Note], attributes_would_travel: Callable[[object], bool]) -> list[Note]:
    lessons: dict[int, str] = {}
    taught = []
    for node, reason, what_to_do in notes:
        kind = type(node[1])
        if what_to_do in (advice.GENERAL, advice.FIX_REDUCER) and not issubclass(kind, type):
            if id(kind) not in lessons:
                lessons[id(kind)] = _lesson(node[1], attributes_would_travel)
            what_to_do = f"{what_to_do} {lessons[id(kind)]}"
        taught.append((node, reason, what_to_do))
    return taught
