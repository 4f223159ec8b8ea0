"""The rare and the version-dependent parts of sending code by value. The rest is in C."""

import importlib

from farpickle._code import annotations, classes, constants, importable, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _on_first_use(module: str, function: str) -> "Callable[..., Any]":
    def hook(*arguments: object) -> object:
        return getattr(importlib.import_module(f"farpickle.{module}"), function)(*arguments)

    return hook


def _reduce_wrapper(function: object) -> object:
    if getattr(function, "__globals__", {}).get("__name__") not in ("contextlib", "functools", "reprlib"):
        return NotImplemented
    from farpickle._code import wrappers

    return wrappers.reduce_wrapper(function)


# A module -> the hooks that it has under their own names.
_RARE = {
    "_code.contents": ("digest_data",),
    "_code.instructions": ("instruction_kinds",),
    "_code.loaded_globals": (
        "check_unmixed",
        "own_global",
        "refuse_namesake",
        "warn_of_loss",
        "withheld_global",
    ),
    "_code.program_code": ("assigns_any", "binds_all", "has_code_of", "is_lost"),
    "_source.arrival": ("compile_source", "keep_source"),
}

HOOKS: "dict[str, Callable[..., Any]]" = {
    "module_is_importable": importable.module_is_importable,
    "module_of": importable.module_of,
    "origin_of": programs.origin_of,
    "is_maker": programs.is_maker,
    "is_worker": programs.is_worker,
    "meet": programs.meet,
    "runs_file": programs.runs_file,
    "new_class_id": classes.new_class_id,
    "adjust_class": classes.adjust_class,
    "create_class": classes.create_class,
    "class_extra": classes.class_extra,
    "split_code": constants.split_code,
    "patch_code": constants.patch_code,
    "reduce_wrapper": _reduce_wrapper,
    "annotations_of": annotations.annotations_of,
    "make_overlay": _on_first_use("_code.loaded_globals", "Overlay"),
    "process_part": _on_first_use("_recipes.process", "reduce_method"),
    **{name: _on_first_use(module, name) for module, names in _RARE.items() for name in names},
}
