"""Estimators. Streams name these functions, so they cannot change."""

from typing import Any


def set_attributes(estimator: object, state: Any) -> None:
    """Bypasses __setstate__, which expects the state of a fitted estimator."""
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(estimator).update(attributes)
    for name, value in slots.items():
        object.__setattr__(estimator, name, value)
