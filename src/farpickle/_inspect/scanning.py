"""Follows every pickle in a stream."""

import heapq
import pickle
import pickletools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from farpickle._checkpoint import packing
from farpickle._inspect.calls import Calls, Import
from farpickle._inspect.machine import Machine, TooLargeError
from farpickle._inspect.opcodes import CutError, MalformedError, Opcodes, is_opcode
from farpickle._inspect.values import MOST_PARTS, Part, largest_parts

Progress = Callable[[int], object]

_FIRST_PROTOCOL = {opcode.name: opcode.proto for opcode in pickletools.opcodes}


@dataclass
class Scan:
    calls: Calls = field(default_factory=Calls)
    protocols: set[int] = field(default_factory=set)
    pickles: int = 0  # whole ones
    opcodes: int = 0
    largest: list[Part] = field(default_factory=list)
    length: int = 0  # up to the last STOP
    has_rest: bool = False  # bytes follow that are no pickle
    error: str | None = None
    too_large: bool = False
    shares_memo: bool = False
    imports_if_shared: list[Import] = field(default_factory=list)


def _follow(found: Scan, opcodes: Opcodes, most: int | None) -> None:
    machine = Machine(opcodes, found.calls, found.shares_memo)
    while True:
        seen: set[str] = set()
        try:
            root = machine.run(seen)
        finally:
            if seen:
                needed = max(_FIRST_PROTOCOL[name] for name in seen)
                found.protocols.add(machine.protocol if "PROTO" in seen else needed)
        found.pickles += 1
        found.length = opcodes.position
        name = "obj" if found.pickles == 1 else f"obj#{found.pickles}"
        parts = found.largest + largest_parts(root, name)
        found.largest = heapq.nlargest(MOST_PARTS, parts, key=lambda part: part.bytes)
        if found.pickles == most or not is_opcode(opcodes.peek()):
            found.has_rest = bool(opcodes.peek())
            return


def _skim(found: Scan, opcodes: Opcodes, most: int | None) -> None:
    """Only cuts the stream into opcodes, which takes no memory."""
    while not found.pickles or (found.pickles != most and is_opcode(opcodes.peek())):
        while opcodes.next()[0] != "STOP":
            pass
        found.pickles += 1


def _pass(
    walk: Callable[[Scan, Opcodes, int | None], None],
    found: Scan,
    file: Any,
    most: int | None,
    progress: Progress,
) -> Scan:
    file.seek(0)
    stream, codec = packing.unpacked(file)
    opcodes = Opcodes(stream, codec is None, lambda: progress(file.tell()))
    try:
        walk(found, opcodes, most)
    except CutError:
        found.error = f"it was cut short, in or before the opcode at byte {opcodes.start:,}"
    except MalformedError as error:
        found.error = f"it is malformed at byte {opcodes.start:,}: {error}"
    except pickle.UnpicklingError as error:
        found.error, found.too_large = str(error), isinstance(error, TooLargeError)
    found.opcodes = opcodes.count
    return found


def skim(file: Any, most: int | None, progress: Progress) -> Scan:
    return _pass(_skim, Scan(), file, most, progress)


def scan(file: Any, most: int | None, progress: Progress) -> Scan:
    """Follows up to `most` pickles. What was found before an error is kept."""
    apart = _pass(_follow, Scan(), file, most, progress)
    if apart.pickles + bool(apart.error) < 2 or apart.too_large:
        return apart
    # Several dumps of one Pickler share a memo, and nothing in the file says whether these did.
    shared = _pass(_follow, Scan(shares_memo=True), file, most, progress)
    if apart.error and shared.opcodes > apart.opcodes:
        shared.calls.imports.update(dict.fromkeys(_only_if_apart(apart, shared)))
        return shared
    apart.imports_if_shared = [found for found in shared.calls.imports if found not in apart.calls.imports]
    return apart


def _only_if_apart(apart: Scan, shared: Scan) -> list[Import]:
    """Separate loads would make these imports before they fail, so they are not dropped."""
    note = "if each pickle is loaded on its own"
    return [
        Import(found.module, found.name, found.computed, note)
        for found in apart.calls.imports
        if found not in shared.calls.imports
    ]
