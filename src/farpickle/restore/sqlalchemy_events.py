"""Puts SQLAlchemy's listeners back. Streams hold these tuples, so they cannot change."""

from typing import Any

# The event; the listener, in the wrappers that event.listen gave it; the user's function; whether it runs
# before SQLAlchemy's own; whether it was on a class; and which of the target's aliases it was given to.
# The first release has only the first two.
Listener = tuple[Any, ...]


def _identity(function: Any) -> tuple[object, ...]:
    """Equal for a script's function and its copy. A wrapper counts as the function inside it."""
    while "sqlalchemy" in getattr(function, "__globals__", {}).get("__name__", "").split(".")[:1]:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        inner = [cells[name] for name in ("fn", "orig_fn", "strong_fn") if name in cells]
        if not inner:
            break
        function = inner[0].cell_contents
    named = function if hasattr(function, "__qualname__") else getattr(function, "func", type(function))
    is_lambda = getattr(named, "__name__", None) == "<lambda>"
    module = str(getattr(named, "__module__", None)).replace("__mp_main__", "__main__")
    return module, getattr(named, "__qualname__", None), is_lambda and named.__code__.co_names


def _of_its_classes(target: Any, collection: Any) -> list[Any]:
    if isinstance(target, type):
        return list(collection._clslevel.get(target.__base__, ()))
    return list(getattr(collection, "local", collection).parent_listeners)


def add_listeners(target: Any, listeners: list[Listener], *aliases: Any) -> None:
    """Bypasses event.listen, which would wrap them again. One that a class here has is not added twice."""
    from sqlalchemy.event.registry import _EventKey

    whole: list[Listener] = [
        each if len(each) > 2 else (*each, each[1], False, False, 0) for each in listeners
    ]
    ordered = [each for each in reversed(whole) if each[3]] + [each for each in whole if not each[3]]
    for event, listener, function, is_first, was_on_class, alias in ordered:
        collection = getattr(target.dispatch, event)
        if was_on_class and _identity(function) in map(_identity, _of_its_classes(target, collection)):
            continue
        key = _EventKey(
            (target, *aliases)[alias],
            event,
            function,
            target,
            _fn_wrap=None if listener is function else listener,
        )
        collection = collection.for_modify(target.dispatch)
        (collection.insert if is_first else collection.append)(key, False)
