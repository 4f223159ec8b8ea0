"""Estimators. Streams name these functions, so they cannot change."""

import contextlib
from collections.abc import Iterator
from typing import Any

from farpickle._interruptions import ignoring
from farpickle.restore.instances import fill


def set_attributes(estimator: object, state: Any) -> None:
    """Bypasses __setstate__, which expects the state of a fitted estimator."""
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(estimator).update(attributes)
    for name, value in slots.items():
        object.__setattr__(estimator, name, value)


class Unlearned:
    """Stands for what fit() would have set, while an estimator's own pickling methods run."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __reduce__(self) -> tuple[Any, ...]:
        return Unlearned, ()


def fill_unfitted(estimator: Any, parts: tuple[Any, dict[str, Any], dict[str, bool]]) -> None:
    """`kept` are the attributes that `state` holds. `unset` says which stand-ins took the place of None."""
    state, kept, unset = parts
    if not hasattr(type(estimator), "__setstate__"):
        set_attributes(estimator, None if type(state) is Unlearned else state)
    elif type(state) is not Unlearned:
        with ignoring(Exception):  # it may need a real model, and then `kept` has to do
            estimator.__setstate__(state)
    fill(estimator, {name: value for name, value in kept.items() if not hasattr(estimator, name)})
    stand_ins = [
        name for name, value in getattr(estimator, "__dict__", {}).items() if type(value) is Unlearned
    ]
    for name in (*unset, *stand_ins):
        with contextlib.suppress(AttributeError):
            object.__delattr__(estimator, name)
    fill(estimator, {name: None for name, was_none in unset.items() if was_none})
