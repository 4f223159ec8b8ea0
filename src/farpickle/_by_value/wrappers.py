"""Functions that the standard library's decorators made. Another Python applies its own decorator."""

import operator
from typing import Any

from farpickle._by_value.annotations import annotations_of
from farpickle._by_value.calls import Call
from farpickle.restore import portable as restore

_DISPATCH_INTERNALS = ("register", "dispatch", "registry", "_clear_cache")
_NAMES = ("__module__", "__name__", "__qualname__", "__doc__")


def _decoration(wrapper: Any) -> tuple[Any, Any] | None:
    """The decorator that made `wrapper`, and what it was applied to."""
    home = wrapper.__globals__
    cells = dict(zip(wrapper.__code__.co_freevars, wrapper.__closure__, strict=True))
    match home["__name__"], *wrapper.__code__.co_qualname.split(".<locals>."):
        case "contextlib", ("contextmanager" | "asynccontextmanager") as decorator, _:
            return home[decorator], cells["func"].cell_contents
        case "contextlib", "ContextDecorator.__call__" | "AsyncContextDecorator.__call__", _:
            return cells["self"].cell_contents, cells["func"].cell_contents
        case "functools", "singledispatch", "wrapper":
            return home["singledispatch"], wrapper.registry[object]
        case "reprlib", "recursive_repr", _, "wrapper":
            decorator = Call(home["recursive_repr"], cells["fillvalue"].cell_contents)
            return decorator, cells["user_function"].cell_contents
    return None


def reduce_wrapper(wrapper: Any) -> Any:
    decoration = _decoration(wrapper)
    if decoration is None:
        return NotImplemented
    dispatches = wrapper.__globals__["__name__"] == "functools"
    attributes = {name: getattr(wrapper, name) for name in _NAMES}
    attributes["__annotations__"] = annotations_of(wrapper)
    attributes |= {
        name: value
        for name, value in vars(wrapper).items()
        if not (dispatches and name in _DISPATCH_INTERNALS)
    }
    registered = list(wrapper.registry.items()) if dispatches else []
    return operator.call, decoration, (attributes, registered), None, None, restore.fill_wrapper
