"""torch modules. Streams name these functions, so they cannot change."""

import functools
from typing import Any


def parametrized(cls: Any, names: list[str]) -> Any:
    """An empty module in which each of `names` is computed by its parametrization."""
    from torch.nn.utils import parametrize

    module = cls.__new__(cls)
    parametrize._inject_new_class(module)
    for name in names:
        parametrize._inject_property(module, name)
    return module


def fill_scripted(module: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    """The tensors are named as in a state dict."""
    tensors, attributes = state
    for path, tensor in tensors.items():
        *children, name = path.split(".")
        functools.reduce(lambda parent, child: parent.getattr(child), children, module._c).setattr(
            name, tensor
        )
    vars(module).update(attributes)
