"""Gymnasium's EzPickle, which makes an environment anew and so forgets the episode."""

from typing import Any

from farpickle._recipes.context import Context
from farpickle._recipes.parts import added_attributes, as_default_state, empty_instance


def environment(obj: Any, context: Context) -> Any:
    """One with a native simulator is left to that reducer, since nothing can bring the simulator along."""
    if not context.rebuild or not context.attributes_would_travel(obj):
        return NotImplemented
    return *empty_instance(type(obj)), None, None, None, None, as_default_state(obj, added_attributes(obj))
