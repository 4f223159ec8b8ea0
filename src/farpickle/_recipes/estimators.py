"""Estimators whose reducer trips over an attribute that only fit() sets.

The reducer still decides what travels. It runs on a copy that has a stand-in for each such attribute.
"""

import copyreg
import dis
import gc
import numbers
from types import TracebackType
from typing import Any

from farpickle._interruptions import is_interruption
from farpickle._recipes.context import Context, Refusal
from farpickle._recipes.parts import added_attributes
from farpickle.restore import estimators as restore
from farpickle.restore._definitions import purposes
from farpickle.restore.instances import fill

_MOST_MISSING = 50
_DEEPEST = 4


def _last_step(error: BaseException) -> TracebackType | None:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return last


def _is_a_slip(error: BaseException) -> bool:
    """A KeyError is the same slip on a copy of __dict__."""
    last = _last_step(error)
    if type(error) not in (AttributeError, KeyError):
        return False
    if last is None or last.tb_frame.f_code.co_name == "__getattr__":
        return True
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] != "RAISE_VARARGS"


def _is_fitted(attributes: dict[str, Any]) -> bool:
    """By convention, what fit() learns has a name that ends in an underscore."""
    return any(
        name.endswith("_") and name[0] != "_" and each is not None for name, each in attributes.items()
    )


def _suspects(error: BaseException, attributes: dict[str, Any]) -> list[str]:
    """The attributes that may have caused the error, by being missing or None."""
    name = error.name if isinstance(error, AttributeError) else next(iter(error.args), None)
    if "'NoneType' object" in str(error):
        return [name for name, value in attributes.items() if value is None]
    return [name] if isinstance(name, str) and name not in attributes else []


def _try_reducer(cls: type, attributes: dict[str, Any], protocol: int) -> Any:
    """Its reduce value for an instance with these attributes, or the slip that it makes."""
    copy: object = object.__new__(cls)
    fill(copy, attributes)
    try:
        return copy.__reduce_ex__(max(protocol, 2))
    except Exception as error:
        if is_interruption(error):
            raise
        return error


def _is_same_failure(first: BaseException, second: object) -> bool:
    return type(first) is type(second) and str(first) == str(second)


def _reduced(cls: type, attributes: dict[str, Any], error: BaseException, protocol: int) -> Any:
    """Puts stand-ins among `attributes` until the reducer gets through. None if it never does."""
    outcome: Any = error
    for _ in range(_MOST_MISSING):
        if not isinstance(outcome, BaseException):
            return outcome
        for name in _suspects(outcome, attributes) if _is_a_slip(outcome) else ():
            tried = _try_reducer(cls, {**attributes, name: restore.Unlearned()}, protocol)
            if not _is_same_failure(outcome, tried):
                attributes[name], outcome = restore.Unlearned(), tried
                break
        else:
            return None
    return None


def _kept(attributes: dict[str, Any], state: object) -> dict[str, Any]:
    """Those whose very values are in the state."""
    level, seen = [state], {id(state)}
    for _ in range(_DEEPEST):
        level = gc.get_referents(*(each for each in level if type(each) in (dict, list, tuple)))
        seen.update(map(id, level))
    return {name: value for name, value in attributes.items() if id(value) in seen}


def _removes_nothing(estimator: Any, tried: dict[str, Any], state: object, protocol: int) -> bool:
    """Whether its reducer only lists what a fitted model consists of, with all the settings."""
    if type(state) is restore.Unlearned:
        return True
    settings = {name: tried[name] for name in estimator.get_params() if name in tried}
    if len(_kept(settings, state)) < len(settings) or not hasattr(estimator, "__dict__"):
        return False
    # A reducer that starts from all attributes passes on one that it has never heard of.
    unheard_of = {"unheard_of": object()}
    value = _try_reducer(type(estimator), tried | unheard_of, protocol)
    return isinstance(value, tuple) and not _kept(unheard_of, value[2:3])


def _by_its_reducer(estimator: Any, error: BaseException, context: Context) -> Any:
    cls, own = type(estimator), added_attributes(estimator)
    tried = dict(own)
    try:
        value = _reduced(cls, tried, error, context.protocol)
    except TypeError:  # part of it lives in C
        return NotImplemented
    if not isinstance(value, tuple) or value[:2] != (vars(copyreg)["__newobj__"], (cls,)) or any(value[3:]):
        return NotImplemented
    state = value[2] if len(value) > 2 else None
    kept = _kept(own, state)
    if context.purpose == purposes.TASK and _removes_nothing(estimator, tried, state, context.protocol):
        kept = own  # the worker is going to fit it, and needs what __init__ made
    elif type(state) is restore.Unlearned:  # the fitted model is all that it keeps, settings and all
        if not all(each is None or isinstance(each, numbers.Number) for each in own.values()):
            raise Refusal(
                "Its __getstate__ keeps only what fit() makes, so nothing shows which attributes may travel.",
                "Fit it first, or let its __getstate__ return its settings until then.",
            )
        kept = own
    unset = {name: name in own for name, each in tried.items() if type(each) is restore.Unlearned}
    context.warn(
        f"Its own reducer needs {', '.join(unset)}, which it lacks before fit(). It arrives without."
    )
    return *value[:2], (state, kept, unset), None, None, restore.fill_unfitted


def unfitted(estimator: Any, error: BaseException, context: Context) -> Any:
    if not _is_a_slip(error) or _is_fitted(added_attributes(estimator)):
        return NotImplemented
    return context.rebuilding(estimator, lambda obj, context: _by_its_reducer(obj, error, context))
