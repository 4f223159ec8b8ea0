"""Makes what the standard library generates in a class. _by_value/portable_classes.py describes it."""

from typing import Any

from farpickle.restore._definitions import dataclass_methods, named_tuples, typed_classes

_STEPS: dict[str, dict[str, Any]] = {
    "outline": {"dataclass": dataclass_methods.apply_outline, "named_tuple": named_tuples.apply_outline},
    "details": {
        "dataclass": dataclass_methods.apply_details,
        "named_tuple": named_tuples.apply_details,
        "protocol": typed_classes.apply_protocol,
    },
}


def apply(cls: type, extras: dict[str, Any]) -> None:
    for stage, steps in _STEPS.items():
        for kind, description in extras.get(stage, {}).items():
            steps[kind](cls, *description)
    if "typed_dict" in extras:
        typed_classes.apply_typed_dict(cls)
