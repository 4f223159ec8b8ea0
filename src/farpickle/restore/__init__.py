"""The only farpickle names that a stream may mention. Frozen once released: stored files use them."""

from farpickle._core import code, fill_class, fill_function, function, skeleton
from farpickle.restore.tensors import storage

__all__ = ["code", "fill_class", "fill_function", "function", "skeleton", "storage"]
