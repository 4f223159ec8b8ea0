"""An engine's task has a sender that goes on running beside it. What the two would share is no copy."""

import sys
import threading
import types
from collections.abc import Iterator

from farpickle._recipes.accounting import unfaithful
from farpickle._recipes.context import Context
from farpickle._recipes.parts import added_attributes

_CODE = (types.FunctionType, types.CellType, types.ModuleType)

_KINDS = ("Queue", "Lock", "Event", "Semaphore")
# A package of an engine -> that engine's own objects of these kinds.
_MULTIPROCESSING = tuple(f"multiprocessing.Manager().{kind}()" for kind in _KINDS)
_ENGINES = {
    "ray": ("ray.util.queue.Queue", *["an actor"] * 3),
    "distributed": tuple(f"distributed.{kind}" for kind in _KINDS),
    **dict.fromkeys(("multiprocessing", "concurrent", "dask", "joblib", "loky"), _MULTIPROCESSING),
}
# These hold a task's argument as their own attribute.
_WRAPPERS = frozenset({"DataNode", "literal", "Serialize", "ToPickle", "_ResultItem"})
_PLUMBING = frozenset({"farpickle", "tornado", "msgpack", *_ENGINES, *sys.stdlib_module_names})


def _package_of(cls: type) -> str:
    return str(cls.__module__).partition(".")[0]


def _calling_packages() -> Iterator[str]:
    frame = sys._getframe()
    while frame:
        yield str(frame.f_globals.get("__name__")).partition(".")[0]
        frame = frame.f_back  # type: ignore[assignment]


def _engine() -> str:
    return next((package for package in _calling_packages() if package in _ENGINES), "multiprocessing")


def _is_owned(obj: object, context: Context, code_owns: bool) -> bool:
    """An engine's message owns nothing: what it holds in its containers are the task's arguments."""
    owner = context.owner
    if owner is None:
        return False
    if issubclass(type(owner), _CODE):
        return code_owns
    if isinstance(owner, type):
        return True
    is_engines = any(_package_of(cls) in (*_ENGINES, "farpickle") for cls in type(owner).__mro__)
    attributes = added_attributes(owner)
    if is_engines and _package_of(type(owner)) not in _PLUMBING:  # the user's subclass of Process, say
        return not any(
            each is context.parent for name, each in attributes.items() if name in ("_args", "_kwargs")
        )
    return not is_engines or (
        type(owner).__name__ not in _WRAPPERS and any(each is obj for each in attributes.values())
    )


def refuse_signalling(obj: object, context: Context, kind: str, reduce_value: str) -> None:
    """`kind` is one of _KINDS. A lock that code mentions guards that code's own data."""
    if context.has_other_party and not _is_owned(obj, context, code_owns=kind == "Lock"):
        own = _ENGINES[_engine()][_KINDS.index(kind)]
        reason = "It is there to signal, and a copy in another process would not."
        raise unfaithful(obj, reason, f"Use {own}.", reduce_value)


def is_on_engines_thread(context: Context) -> bool:
    """Whether an engine pickles in a thread of its own, where the caller's values cannot be seen."""
    is_main = threading.current_thread() is threading.main_thread()
    return context.has_other_party and not is_main and _PLUMBING.issuperset(_calling_packages())


def require_one_thread(obj: object, context: Context, reduce_value: str) -> None:
    """For values of the caller's thread, which arrive in the thread that loads them."""
    if context.has_other_party and _engine() == "distributed":
        reason = "It has values of this thread, and Dask loads a task in another thread than it runs it."
        raise unfaithful(obj, reason, "Send the values themselves.", reduce_value)
