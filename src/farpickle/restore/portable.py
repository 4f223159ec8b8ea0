"""Objects whose insides differ between Pythons. Streams name these functions, so they cannot change."""

import typing
from typing import Any


def fill_wrapper(wrapper: Any, state: tuple[dict[str, Any], list[tuple[type, Any]]]) -> None:
    attributes, registered = state
    for cls, function in registered:
        wrapper.register(cls, function)
    for name, value in attributes.items():
        setattr(wrapper, name, value)


def forward_reference(text: str, module: str | None, is_class: bool) -> Any:
    return typing.ForwardRef(text, module=module, is_class=is_class)


def dataclass_field(shape: tuple[str, str, dict[str, Any]], contents: dict[str, Any]) -> Any:
    from farpickle.restore._definitions.dataclass_methods import make_field

    return make_field(shape, contents)


def unchanged(text: str) -> str:
    """What argparse does to an argument that has no type."""
    return text
