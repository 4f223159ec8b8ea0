"""torch modules. Streams name these functions, so they cannot change."""

from typing import Any


def parametrized(cls: Any, names: list[str]) -> Any:
    """An empty module in which each of `names` is computed by its parametrization."""
    from torch.nn.utils import parametrize

    module = cls.__new__(cls)
    parametrize._inject_new_class(module)
    for name in names:
        parametrize._inject_property(module, name)
    return module
