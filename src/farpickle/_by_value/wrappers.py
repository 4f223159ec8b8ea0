"""Functions that the standard library's decorators made. Another Python applies its own decorator."""

from typing import Any

from farpickle._by_value.annotations import annotations_of
from farpickle._by_value.calls import Call
from farpickle.restore import portable as restore
from farpickle.restore._definitions.snippets import tree

_DISPATCH_INTERNALS = ("register", "dispatch", "registry", "_clear_cache")
_MAKERS = {
    "contextlib": (
        "contextmanager",
        "asynccontextmanager",
        "ContextDecorator.__call__",
        "AsyncContextDecorator.__call__",
    ),
    "functools": ("singledispatch",),
    "reprlib": ("recursive_repr",),
}
_NAMES = ("__module__", "__name__", "__qualname__", "__doc__")


def _maker_of(wrapper: Any) -> str | None:
    """The function of the standard library whose body has the wrapper's code."""
    home = wrapper.__globals__
    for name in _MAKERS[home["__name__"]]:
        owner, _, method = name.partition(".")
        maker = getattr(home[owner], method) if method else home[owner]
        if any(code is wrapper.__code__ for code in tree(maker.__code__)):
            return name
    return None


def _decoration(wrapper: Any) -> tuple[Any, Any] | None:
    """The decorator that made `wrapper`, and what it was applied to."""
    home = wrapper.__globals__
    cells = dict(zip(wrapper.__code__.co_freevars, wrapper.__closure__, strict=True))
    match _maker_of(wrapper), wrapper.__code__.co_name:
        case ("contextmanager" | "asynccontextmanager") as name, _:
            return home[name], cells["func"].cell_contents
        case "ContextDecorator.__call__" | "AsyncContextDecorator.__call__", _:
            return cells["self"].cell_contents, cells["func"].cell_contents
        case "singledispatch", "wrapper":
            return home["singledispatch"], wrapper.registry[object]
        case "recursive_repr", "wrapper":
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
    return decoration[0], decoration[1:], (attributes, registered), None, None, restore.fill_wrapper
