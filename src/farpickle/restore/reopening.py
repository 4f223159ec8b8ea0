"""In a checkpoint, a file or database that cannot be reopened does not keep the rest from loading."""

import os
import warnings
from collections.abc import Callable
from typing import Any

from farpickle._errors import CopyWarning
from farpickle.restore.omitted import Omitted


def attempt(
    path: str, what: str, make: Callable[..., Any], arguments: tuple[Any, ...], folder: str | None
) -> Any:
    try:
        if folder is not None:
            os.stat(folder)
        return make(*arguments)
    except MemoryError:
        raise
    except Exception as error:
        from farpickle._explain.messages import printable

        reason = printable(f"needs {what}, which could not be opened ({type(error).__name__}: {error})", 1000)
    warnings.warn(f"{path} {reason}. It was loaded as Omitted.", CopyWarning, stacklevel=2)
    return Omitted(path, reason)


def set_state(obj: Any, state_and_setter: tuple[Any, Callable[[Any, Any], object] | None]) -> None:
    """What the pickle machine would do, unless `obj` is a placeholder."""
    state, setter = state_and_setter
    if type(obj) is Omitted:
        return
    if setter is not None:
        setter(obj, state)
    elif hasattr(type(obj), "__setstate__"):
        obj.__setstate__(state)
    else:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        if attributes:
            vars(obj).update(attributes)
        for name, value in slots.items():
            setattr(obj, name, value)
