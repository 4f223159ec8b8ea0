"""Constants that marshal cannot carry: slices, and whatever a tool has put into a code object."""

from __future__ import annotations

from types import CodeType, EllipsisType, NoneType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # The way to a constant through the co_consts of nested code, and the constant.
    Patch = tuple[tuple[int, ...], Any]

_ATOMS = (NoneType, EllipsisType, bool, int, float, complex, str, bytes)


def _is_plain(constant: Any) -> bool:
    if type(constant) in (tuple, frozenset):
        return all(map(_is_plain, constant))
    return type(constant) in _ATOMS


def split_code(code: CodeType) -> tuple[CodeType, tuple[Patch, ...]]:
    """The code with None for each such constant, and the patches that put them back."""
    constants = list(code.co_consts)
    patches: list[Patch] = []
    for index, constant in enumerate(constants):
        if isinstance(constant, CodeType):
            constants[index], inner = split_code(constant)
            patches += [((index, *path), value) for path, value in inner]
        elif not _is_plain(constant):
            constants[index] = None
            patches.append(((index,), constant))
    return code.replace(co_consts=tuple(constants)), tuple(patches)


def patch_code(code: CodeType, patches: tuple[Patch, ...]) -> CodeType:
    constants = list(code.co_consts)
    for (index, *path), value in patches:
        constants[index] = patch_code(constants[index], ((tuple(path), value),)) if path else value
    return code.replace(co_consts=tuple(constants))
