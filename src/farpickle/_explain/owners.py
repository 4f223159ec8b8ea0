"""Which object owns another: the nearest one above it that is more than a container."""

import collections
import functools
import types

from farpickle._explain.paths import Node

_CONTAINERS = frozenset(
    {dict, list, tuple, set, frozenset, types.MappingProxyType, types.BuiltinMethodType, types.MethodType}
    | {collections.deque, collections.OrderedDict, collections.defaultdict, collections.ChainMap}
)
# What code refers to is there to be shared, whoever holds the code.
_CODE = frozenset({types.FunctionType, types.CellType, types.ModuleType, functools.partial})


class Owners:
    """Remembers its answers, so that many objects under a deep nest of containers cost one climb."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Node, object]] = {}

    def of(self, node: Node) -> object:
        passed = []
        link, owner = node[0], None
        while link is not None:
            if known := self._known.get(id(link)):
                owner = known[1]
                break
            kind = type(link[1])
            if kind not in _CONTAINERS:
                owner = None if kind in _CODE else link[1]
                break
            passed.append(link)
            link = link[0]
        for link in passed:
            self._known[id(link)] = link, owner
        return owner
