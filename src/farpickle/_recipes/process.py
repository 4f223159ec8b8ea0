"""What belongs to the process goes by name, however the script has spelled it."""

import os
import pkgutil
import sys
from typing import Any

from farpickle._recipes.context import Context
from farpickle.restore import process as restore

# A module, and the name under which it keeps the generator whose methods are its functions.
_GENERATORS = (("random", "_inst"), ("secrets", "_sysrand"), ("numpy.random.mtrand", "_rand"))


def environment(obj: object, context: Context) -> Any:
    for name in ("environ", "environb") if context.by_value or context.rebuild else ():
        if obj is getattr(os, name, None):
            return pkgutil.resolve_name, (f"os:{name}",)
    return NotImplemented


def _is_running_shell(obj: object) -> bool:
    return "IPython.core.interactiveshell" in sys.modules and obj is restore.get_ipython()


def shell(obj: object, context: Context) -> Any:
    return (restore.get_ipython, ()) if _is_running_shell(obj) else NotImplemented


def reduce_method(method: Any) -> Any:
    owner, name = method.__self__, getattr(method, "__name__", "")
    if _is_running_shell(owner) and getattr(owner, name, None) == method:
        if name == "get_ipython":
            return pkgutil.resolve_name, (f"{restore.__name__}:get_ipython",)
        return restore.shell_method, (name,)
    for module, generator in _GENERATORS:
        if owner is getattr(sys.modules.get(module), generator, None):
            is_public = getattr(sys.modules[module], name, None) == method
            place = (
                f"{module.removesuffix('.mtrand')}:{name}" if is_public else f"{module}:{generator}.{name}"
            )
            return pkgutil.resolve_name, (place,)
    return NotImplemented
