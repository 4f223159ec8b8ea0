"""OmegaConf's resolvers. Streams name these functions, so they cannot change."""

from typing import Any

_brought: dict[str, object] = {}  # what earlier streams have registered


def with_resolvers(cls: Any, resolvers: list[tuple[str, Any, dict[str, Any]]]) -> Any:
    """An empty node. A resolver that the receiver has registered itself stays."""
    import inspect

    from omegaconf import OmegaConf

    has_new_name = "replace" in inspect.signature(OmegaConf.register_resolver).parameters
    register = OmegaConf.register_resolver if has_new_name else OmegaConf.register_new_resolver
    for name, function, options in resolvers:
        if OmegaConf._get_resolver(name) in (None, _brought.get(name)):
            known = inspect.signature(register).parameters
            register(name, function, replace=True, **{key: options[key] for key in options if key in known})
            _brought[name] = OmegaConf._get_resolver(name)
    return cls.__new__(cls)
