"""Cuts a stream into opcodes. Of a long argument only the start is kept, whatever length it declares."""

import codecs
import os
import pickle
import pickletools
import struct
import warnings
from collections.abc import Callable
from typing import Any

KEPT = 1024  # bytes of an argument: enough for any name, and for the start of a code blob
CUT = "..."
_CHUNK = 1 << 20

_TABLE = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_LENGTH_FIELDS = {
    pickletools.TAKEN_FROM_ARGUMENT1: (1, False),
    pickletools.TAKEN_FROM_ARGUMENT4: (4, True),
    pickletools.TAKEN_FROM_ARGUMENT4U: (4, False),
    pickletools.TAKEN_FROM_ARGUMENT8U: (8, False),
}


class MalformedError(pickle.UnpicklingError):
    """The stream is no well-formed pickle."""


class CutError(MalformedError):
    def __init__(self) -> None:
        super().__init__("the data ends too soon")


def is_opcode(byte: bytes) -> bool:
    return byte in _TABLE


def _unquoted(line: bytes, whole: bool) -> str:
    if not whole:
        return line[1:].decode("latin-1") + CUT
    if len(line) < 2 or line[0] != line[-1] or line[0] not in b"'\"":
        raise ValueError
    with warnings.catch_warnings(action="ignore"):  # about unknown escapes
        return codecs.decode(line[1:-1], "unicode-escape")


def _from_line(name: str, line: bytes, whole: bool) -> object:
    if name == "STRING":
        return _unquoted(line, whole)
    if name == "UNICODE":
        return line.decode("raw-unicode-escape", "strict" if whole else "replace") + ("" if whole else CUT)
    if name == "PERSID" or (not whole and name in ("INT", "LONG", "FLOAT")):
        return None
    if not whole:
        raise ValueError
    if name == "FLOAT":
        return float(line)
    if name in ("GET", "PUT"):
        return int(line)
    digits = line.removesuffix(b"L") if name == "LONG" else line
    return int(digits, 10 if digits.isdigit() else 0)


class Opcodes:
    def __init__(self, stream: Any, seeks: bool, on_progress: Callable[[], object]) -> None:
        self.position = 0
        self.start = 0  # of the latest opcode
        self.count = 0
        self._stream = stream
        self._frame_end = 0
        self._ahead = b""
        self._on_progress = on_progress
        self._next_report = 0
        self._length: int | None = None
        if seeks:
            here = stream.tell()
            self._length = stream.seek(0, os.SEEK_END) - here
            stream.seek(here)

    def peek(self) -> bytes:
        """The byte of the next opcode, or nothing at the end."""
        self._ahead = self._ahead or self._stream.read(1)
        return self._ahead

    def next(self) -> tuple[str, Any]:
        """The name of the next opcode, and its argument."""
        self.start = self.position
        byte = self._ahead or self._stream.read(1)
        self._ahead = b""
        if (opcode := _TABLE.get(byte)) is None:
            raise MalformedError(f"0x{byte[0]:02x} is no opcode") if byte else CutError()
        self._advance(1)
        name = opcode.name
        try:
            argument = self._argument(name, opcode.arg.n) if opcode.arg else None
        except ValueError:
            raise MalformedError(f"{name} has a malformed argument") from None
        if name in ("FRAME", "STOP"):
            if self.position < self._frame_end:
                raise MalformedError(f"{name} comes before the end of its frame")
            self._frame_end = self.position + (argument or 0)
        self.count += 1
        return name, argument

    def _advance(self, count: int) -> None:
        # Unpicklers disagree about such a stream, so one of them would see other opcodes than we do.
        if self.position < self._frame_end < self.position + count:
            raise MalformedError("an argument runs past the end of its frame")
        self.position += count
        if self.position >= self._next_report:
            self._next_report = self.position + _CHUNK // 16
            self._on_progress()

    def _read(self, count: int) -> bytes:
        data: bytes = self._stream.read(count)
        if len(data) < count:
            raise CutError
        self._advance(count)
        return data

    def _payload(self, length: int) -> bytes:
        if length < 0:
            raise ValueError
        head = self._read(min(length, KEPT))
        if (rest := length - len(head)) and self.position == self._frame_end:
            raise MalformedError("an argument runs past the end of its frame")
        if rest and self._length is not None:
            if rest > self._length - self.position:
                raise CutError
            self._stream.seek(rest, os.SEEK_CUR)
            self._advance(rest)
            return head
        while rest:
            rest -= len(self._read(min(rest, _CHUNK)))
        return head

    def _line(self) -> tuple[bytes, bool]:
        """The start of a line, and whether that is all of it."""
        head = last = self._stream.readline(KEPT)
        self._advance(len(head))
        while not last.endswith(b"\n"):
            if not (last := self._stream.readline(_CHUNK)):
                raise CutError
            self._advance(len(last))
        return head.removesuffix(b"\n"), head.endswith(b"\n")

    def _name(self) -> str:
        line, whole = self._line()
        return line.decode() if whole else line.decode(errors="replace") + CUT

    def _argument(self, name: str, width: int) -> Any:
        if name == "BINFLOAT":
            return struct.unpack(">d", self._read(width))[0]
        if width >= 0:
            return int.from_bytes(self._read(width), "little", signed=name in ("BININT", "EXT4"))
        if name in ("GLOBAL", "INST"):
            return self._name(), self._name()
        if width == pickletools.UP_TO_NEWLINE:
            return _from_line(name, *self._line())
        width, signed = _LENGTH_FIELDS[width]
        length = int.from_bytes(self._read(width), "little", signed=signed)
        data = self._payload(length)
        whole = len(data) == length
        if "UNICODE" in name:
            return data.decode(errors="surrogatepass") if whole else data.decode(errors="replace") + CUT
        if "STRING" in name:
            return data.decode("latin-1") + ("" if whole else CUT)
        if "LONG" in name:
            return int.from_bytes(data, "little", signed=True) if whole else None
        return data
