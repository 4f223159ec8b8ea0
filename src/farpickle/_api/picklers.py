"""Pickler, CloudPickler and Unpickler: the extension's classes with the attributes that subclasses use."""

from __future__ import annotations

import copyreg
from collections import ChainMap

from farpickle import _core
from farpickle._recipes import registry
from farpickle._send import SendPolicy
from farpickle.restore._definitions import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pickle import PickleBuffer
    from typing import Any

    from _typeshed import SupportsWrite


class SharedTable(ChainMap["type", "Callable[[Any], Any]"]):
    """The registered reducers, then copyreg's. As with cloudpickle, an entry put here applies to dumps."""

    def __setitem__(self, cls: type, reducer: Callable[[Any], Any]) -> None:
        super().__setitem__(cls, reducer)
        _core.forget_plans()

    def __delitem__(self, cls: type) -> None:
        super().__delitem__(cls)
        _core.forget_plans()

    def pop(self, cls: type, *default: Any) -> Any:
        reducer = super().pop(cls, *default)
        _core.forget_plans()
        return reducer


_FOR_MESSAGES = SendPolicy(purposes.MESSAGE)
_shared_table = SharedTable(registry.reducers, copyreg.dispatch_table)


class _OnClassOnly:
    """pickle's instances have no table until given one, while code for cloudpickle reads the class's."""

    def __get__(self, instance: object, owner: type | None = None) -> SharedTable:
        if instance is not None:
            raise AttributeError("dispatch_table")
        return _shared_table


class Pickler(_core.Pickler):
    """Writes streams to a file. Takes the arguments of pickle.Pickler, then the keywords of dumps."""

    __module__ = "farpickle"
    dispatch_table: Any = _OnClassOnly()


class CloudPickler(Pickler):
    """A Pickler with cloudpickle's order of arguments and its `dispatch_table`."""

    __module__ = "farpickle"
    dispatch_table = dispatch = _shared_table

    def __init__(
        self,
        file: SupportsWrite[bytes],
        protocol: int | None = None,
        buffer_callback: Callable[[PickleBuffer], object] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(file, protocol, buffer_callback=buffer_callback, **options)
        _core.set_policy(self, _FOR_MESSAGES)


class Unpickler(_core.Unpickler):
    """Reads streams from a file. Takes the arguments of pickle.Unpickler."""

    __module__ = "farpickle"
