"""A subclass of the pure Python lazy proxy that asks to travel as its factory.

Reported in https://github.com/ionelmc/python-lazy-object-proxy/issues/57
"""

import functools
import importlib

NEEDS = ["lazy_object_proxy"]
LIBRARY = """
from lazy_object_proxy.slots import Proxy


class Deferred(Proxy):
    def __reduce_ex__(self, protocol):
        return type(self), (object.__getattribute__(self, "__factory__"),)
"""


def build(tmp):
    (tmp / "deferred_values.py").write_text(LIBRARY)
    importlib.invalidate_caches()
    return importlib.import_module("deferred_values").Deferred(functools.partial(sorted, [5, 1, 3]))


def check(obj):
    assert type(obj).__name__ == "Deferred"
    assert (len(obj), obj[0], list(obj)) == (3, 1, [1, 3, 5])
