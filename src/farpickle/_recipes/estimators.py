"""Estimators in scikit-learn's style whose own reducer assumes that fit() has run."""

import copyreg
import dis
from typing import Any

from farpickle._recipes.context import Context, rebuilds
from farpickle.restore import estimators as restore


def _was_raised_on_purpose(error: BaseException) -> bool:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or last.tb_frame.f_code.co_name == "__getattr__":
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _is_fitted(estimator: Any) -> bool:
    """By convention, what fit() learns has a name that ends in an underscore."""
    attributes = getattr(estimator, "__dict__", {})
    return any(
        name.endswith("_") and name[0] != "_" and each is not None for name, each in attributes.items()
    )


@rebuilds
def _by_attributes(estimator: Any, context: Context) -> Any:
    try:
        state = object.__getstate__(estimator)
    except TypeError:  # part of it lives in C
        return NotImplemented
    context.warn(
        "Its own reducer needs an attribute that it lacks before fit(). "
        "It arrives with its attributes, and its __setstate__ is not called."
    )
    return vars(copyreg)["__newobj__"], (type(estimator),), state, None, None, restore.set_attributes


def unfitted(estimator: Any, error: BaseException, context: Context) -> Any:
    # A KeyError is the same slip on a copy of __dict__.
    if (
        type(error) not in (AttributeError, KeyError)
        or _was_raised_on_purpose(error)
        or _is_fitted(estimator)
    ):
        return NotImplemented
    return _by_attributes(estimator, context)
