"""Pickler, CloudPickler and Unpickler: the extension's classes with the attributes that subclasses use."""

from __future__ import annotations

import copyreg
from collections import ChainMap

from farpickle import _core, _registry
from farpickle._code import purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pickle import PickleBuffer
    from typing import Any

    from _typeshed import SupportsWrite


class MemoProxy:
    """The memo of a Pickler or an Unpickler. As in pickle, it can be copied and cleared."""

    def __init__(self, owner: _core.Pickler | _core.Unpickler) -> None:
        self._owner = owner

    def copy(self) -> dict[int, Any]:
        return self._owner._copy_memo()

    def clear(self) -> None:
        self._owner._set_memo({})

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


def _entries(memo: object) -> dict[int, Any]:
    if isinstance(memo, MemoProxy):
        return memo.copy()
    if not isinstance(memo, dict):
        raise TypeError(f"'memo' must be a dict or another memo, not {type(memo).__name__}")
    return memo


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


_shared_table = SharedTable(_registry.reducers, copyreg.dispatch_table)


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

    @property
    def memo(self) -> MemoProxy:
        return MemoProxy(self)

    @memo.setter
    def memo(self, memo: MemoProxy | dict[int, Any]) -> None:
        self._set_memo(_entries(memo))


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
        self._purpose = purposes.MESSAGE


class Unpickler(_core.Unpickler):
    """Reads streams from a file. Takes the arguments of pickle.Unpickler."""

    __module__ = "farpickle"

    @property
    def memo(self) -> MemoProxy:
        return MemoProxy(self)

    @memo.setter
    def memo(self, memo: MemoProxy | dict[int, Any]) -> None:
        self._set_memo(_entries(memo))
