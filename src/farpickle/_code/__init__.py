"""The rare and the version-dependent parts of sending code by value. The rest is in C."""

from farpickle._code import annotations, classes, constants, importable, script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _on_first_use(module: str, function: str) -> "Callable[..., Any]":
    def hook(*arguments: object) -> object:
        return getattr(__import__(f"farpickle._source.{module}", fromlist=[function]), function)(*arguments)

    return hook


def _reduce_wrapper(function: object) -> object:
    if getattr(function, "__globals__", {}).get("__name__") not in ("contextlib", "functools", "reprlib"):
        return NotImplemented
    from farpickle._code import wrappers

    return wrappers.reduce_wrapper(function)


HOOKS: "dict[str, Callable[..., Any]]" = {
    "module_is_importable": importable.module_is_importable,
    "module_of": importable.module_of,
    "script_origin": script.script_origin,
    "is_worker": script.is_worker,
    "new_class_id": classes.new_class_id,
    "adjust_class": classes.adjust_class,
    "create_class": classes.create_class,
    "class_extra": classes.class_extra,
    "split_code": constants.split_code,
    "patch_code": constants.patch_code,
    "source_of": _on_first_use("finding", "source_of"),
    "keep_source": _on_first_use("arrival", "keep_source"),
    "compile_source": _on_first_use("arrival", "compile_source"),
    "reduce_wrapper": _reduce_wrapper,
    "annotations_of": annotations.annotations_of,
}
