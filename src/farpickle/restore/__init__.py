"""The only farpickle names that a stream may mention. Frozen once released: stored files use them."""

from farpickle._core import code, fill_class, fill_function, finish_class, function, module, scope, skeleton
from farpickle.restore.tensors import storage

scope.__module__ = __name__  # recipes put it into streams too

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
