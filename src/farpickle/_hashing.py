"""What an instance needs before its time, where a cycle makes the receiver hash it early."""

import copyreg
import gc
from types import ModuleType

_MOST_PARTS = 64


def _stands_alone(value: object, owner: object) -> bool:
    """Whether `value` is small and cannot lead back to `owner`."""
    parts = [value]
    for part in parts:
        if part is owner or len(parts) > _MOST_PARTS:
            return False
        if not issubclass(type(part), type | ModuleType):
            parts += gc.get_referents(part)
    return True


def _attributes(obj: object) -> dict[str, object]:
    found: dict[str, object] = {}
    for name in ["__dict__", *vars(copyreg)["_slotnames"](type(obj))]:
        try:
            value = object.__getattribute__(obj, name)
        except AttributeError:
            continue
        found.update(value if name == "__dict__" else {name: value})
    return found


def _is_in_state(name: str, value: object, state: object) -> bool:
    """Whether the reducer sends this attribute. It may have dropped one, such as a cached hash."""
    if state is None:
        return True
    parts = state if isinstance(state, tuple | list) else [state]
    return any(part is value or (isinstance(part, dict) and part.get(name, part) is value) for part in parts)


def early_attributes(obj: object, state: object) -> dict[str, object]:
    """The attributes of `obj` that its hash may read. `state` is its reducer's, or None without one."""
    code = getattr(type(obj).__hash__, "__code__", None)
    attributes = _attributes(obj)
    if code is None or ("id" in code.co_names and "id" not in attributes):
        return {}
    return {
        name: value
        for name, value in attributes.items()
        if type(name) is str
        and not hasattr(type(getattr(type(obj), name, None)), "setter")
        and _is_in_state(name, value, state)
        and _stands_alone(value, obj)
    }
