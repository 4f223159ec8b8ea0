"""What each opcode of this Python is, for src/core/code/bytecode.c."""

import opcode
import sys

_PLAIN, _IGNORED, _CACHE, _PREFIX, _FORWARD, _BACKWARD, _CONSTANT, _ATTRIBUTE, _FLAGGED = range(9)
_BY_NAME = {
    "CACHE": _CACHE,
    "EXTENDED_ARG": _PREFIX,
    **dict.fromkeys(("NOP", "NOT_TAKEN", "PUSH_NULL", "RESUME"), _IGNORED),
    # Whether a call's target was imported in the same file decides between these forms.
    "LOAD_GLOBAL": _FLAGGED,
    "LOAD_METHOD": _ATTRIBUTE,
    "LOAD_ATTR": _FLAGGED if sys.version_info >= (3, 12) else _ATTRIBUTE,
}


def _kind(number: int) -> int:
    name = opcode.opname[number]
    if number in opcode.hasjrel:
        return _BACKWARD if "BACKWARD" in name or name == "END_ASYNC_FOR" else _FORWARD
    return _CONSTANT if number in opcode.hasconst else _BY_NAME.get(name, _PLAIN)


def instruction_kinds() -> bytes:
    return bytes(map(_kind, range(256)))
