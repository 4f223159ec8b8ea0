"""The only farpickle names that a stream may mention. Frozen once released: stored files use them."""

from farpickle._core import code, fill_class, fill_function, finish_class, function, module, scope, skeleton
from farpickle.restore.tensors import storage

for _function in (code, fill_class, fill_function, finish_class, function, module, scope, skeleton):
    _function.__module__ = __name__  # and not the name of one of the two extension modules

# Raise it when a stream may call something new. A standalone stream uses an older farpickle for nothing.
REVISION = 2

__all__ = [
    "code",
    "fill_class",
    "fill_function",
    "finish_class",
    "function",
    "module",
    "scope",
    "skeleton",
    "storage",
]
