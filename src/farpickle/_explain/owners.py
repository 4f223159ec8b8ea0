"""Which object owns another: the nearest one above it that is more than a container."""

import collections
import functools
import types

from farpickle._explain.paths import Node

_CONTAINERS = frozenset(
    {dict, list, tuple, set, frozenset, types.MappingProxyType, types.BuiltinMethodType, types.MethodType}
    | {collections.deque, collections.OrderedDict, collections.defaultdict, collections.ChainMap}
    | {functools.partial}
)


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
            if type(link[1]) not in _CONTAINERS:
                owner = link[1]
                break
            passed.append(link)
            link = link[0]
        for link in passed:
            self._known[id(link)] = link, owner
        return owner
