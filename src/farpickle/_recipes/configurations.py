"""OmegaConf's nodes. An interpolation names a resolver, which lives in a registry of the process."""

import inspect
import re
from functools import partial
from typing import Any

from omegaconf.basecontainer import BaseContainer

from farpickle._recipes.context import Context
from farpickle._recipes.parts import once_per_walk
from farpickle.restore import configurations as restore

_CALLED = re.compile(r"\$\{\s*([\w.-]+)\s*:")
_COMPUTED = re.compile(r"\}[\w.-]*\s*:")  # as in ${${kind}:1}


def _registration(wrapper: Any) -> tuple[Any, dict[str, Any]] | None:
    """The function and the options that it was registered with."""
    cells = inspect.getclosurevars(wrapper).nonlocals
    options = {name: cells[name] for name in ("use_cache", "annotation_validation") if name in cells}
    return (cells["resolver"], options) if "use_cache" in options else None


def _resolver(name: str, context: Context) -> Any:
    """None for one that the receiver has anyway, or has to register itself."""
    found = _registration(BaseContainer._resolvers[name])
    if found and str(getattr(found[0], "__module__", "")).startswith("omegaconf."):
        return None
    if found is None or not context.can_send(found[0]):
        context.warn(
            f"Its resolver {name!r} stays behind. Using it raises unless the receiver registers one."
        )
        return None
    return name, *found


def node(obj: Any, context: Context) -> Any:
    text = vars(obj).get("_val", vars(obj).get("_content"))
    if not (isinstance(text, str) and "${" in text and context.by_value):
        return NotImplemented
    registered = BaseContainer._resolvers
    names = (
        registered
        if _COMPUTED.search(text)
        else [name for name in _CALLED.findall(text) if name in registered]
    )
    found = [once_per_walk(context, (node, name), partial(_resolver, name, context)) for name in names]
    if not any(found):
        return NotImplemented
    return restore.with_resolvers, (type(obj), [each for each in found if each]), obj.__getstate__()
