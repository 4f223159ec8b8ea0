"""The SendPolicy: everything that the writer asks of Python. _contract.py says what each member means.

Most of its answers are seldom needed, so their files are imported on first use.
"""

from __future__ import annotations

import functools
import io
import sys

from farpickle import _recipes
from farpickle._by_value import annotations as lazy_annotations
from farpickle._by_value import classes, importable, modules, states
from farpickle._interruptions import is_interruption
from farpickle._recipes import lookup, registry
from farpickle.restore._definitions import programs, purposes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FunctionType
    from typing import Any

    from farpickle._contract import Findings, Namespace, Recipe
    from farpickle._send.findings import Courier


@functools.cache
def _plain_findings() -> Callable[..., Findings]:
    from farpickle._send.findings import Findings

    return Findings


class SendPolicy:
    reducers = registry.reducers
    by_value_modules = modules.by_value_modules
    installed_modules = modules.installed_modules

    def __init__(
        self,
        purpose: int = purposes.MESSAGE,
        findings: Callable[..., Findings] | None = None,
        *,
        receiver_has: Callable[[str, str], bool] | None = None,
        receiver_keeps: Callable[[Namespace, str], bool] | None = None,
        courier: Courier | None = None,
        follows_imports: bool = False,
        alignment: int = 0,
        offset: int = 0,
        begin_buffer: Callable[[int, bool, Any, Any], object] | None = None,
    ) -> None:
        """`findings` takes the place of the class Findings."""
        self.purpose = purpose
        self.watches = findings is not None
        self.receiver_has = receiver_has
        self.receiver_keeps = receiver_keeps
        self.follows_imports = follows_imports or courier is not None
        self.alignment = alignment
        self.offset = offset
        self.begin_buffer = begin_buffer
        self._findings = findings
        self.courier = courier

    def start_findings(self, *walk: Any) -> Findings:
        findings: Any = (self._findings or _plain_findings())(*walk)
        findings.courier = self.courier
        return findings  # type: ignore[no-any-return]

    module_is_importable = staticmethod(importable.module_is_importable)
    module_of = staticmethod(importable.module_of)
    origin_of = staticmethod(programs.origin_of)
    is_maker = staticmethod(programs.is_maker)
    adjust_class = staticmethod(classes.adjust_class)
    annotations_of = staticmethod(lazy_annotations.annotations_of)
    plain_state = staticmethod(states.plain_state)
    is_interruption = staticmethod(is_interruption)

    def find_recipe(self, cls: type) -> tuple[Recipe, int, bool] | None:
        recipe = registry.recipe_by_name(cls) or lookup.find(cls)
        if recipe is None:
            return lookup.rule_for(cls)
        scope = _recipes.IF_PORTABLE if recipe in _recipes.only_portable else _recipes.FOR_ALL
        return recipe, scope, recipe in _recipes.with_shortcut

    def is_described(self, cls: type) -> bool:
        return bool(sys.modules["farpickle._fingerprint"].values.describer_of(cls))

    def digest_data(self, data: list[object], revision: int) -> int:
        from farpickle._send.digests import digest_data

        return digest_data(data, revision)

    def reduce_wrapper(self, function: FunctionType) -> Any:
        if function.__globals__.get("__name__") not in ("contextlib", "functools", "reprlib"):
            return NotImplemented
        from farpickle._by_value.wrappers import reduce_wrapper

        return reduce_wrapper(function)

    def reduce_method_of_process(self, method: Any) -> Any:
        from farpickle._recipes.process import reduce_method

        return reduce_method(method)

    def device_storage(self, storage: Any, streams: bool) -> tuple[str, Any] | None:
        from farpickle._recipes.torch_storages import device_storage

        return device_storage(storage, streams)

    def mend_tensor(self, value: Any) -> Any:
        if not str(value[0].__module__).startswith("torch."):
            return value
        from farpickle._recipes.torch_storages import mend_tensor

        return mend_tensor(value)

    def took_a_part(self, write: object, result: int | None) -> bool:
        file = getattr(write, "__self__", None)
        if not isinstance(file, io.RawIOBase):  # any other file's result means nothing
            return False
        if result is None and type(file).__module__ in ("_io", "socket"):
            raise BlockingIOError("the file takes no more data now: dump needs a blocking one")
        return result is not None
