"""The unpickler's stack machine, on descriptions of objects instead of objects."""

import pickle
from collections.abc import Callable
from typing import Any

from farpickle._inspect.calls import Calls, Import
from farpickle._inspect.opcodes import MalformedError, Opcodes
from farpickle._inspect.values import Value, key_of

# A small packed file can unpack to any number of opcodes. This many values take about a gigabyte.
MOST_HELD = 8_000_000

_CONSTANTS: dict[str, tuple[str, Any]] = {
    "NONE": ("None", None),
    "NEWTRUE": ("bool", True),
    "NEWFALSE": ("bool", False),
    "EMPTY_LIST": ("list", 0),  # a list's data is its length
    "EMPTY_DICT": ("dict", None),
    "EMPTY_SET": ("set", None),
    "EMPTY_TUPLE": ("tuple", ()),
    "NEXT_BUFFER": ("out-of-band buffer", None),
    "PERSID": ("persistent id", None),
}
_LITERALS = {
    name: kind
    for kind, names in {
        "int": "INT BININT BININT1 BININT2 LONG LONG1 LONG4",
        "float": "FLOAT BINFLOAT",
        "str": "STRING BINSTRING SHORT_BINSTRING UNICODE BINUNICODE SHORT_BINUNICODE BINUNICODE8",
        "bytes": "BINBYTES SHORT_BINBYTES BINBYTES8",
        "bytearray": "BYTEARRAY8",
    }.items()
    for name in names.split()
}

# How many values an opcode takes; None for all down to the mark.
_TAKES: dict[str, int | None] = {
    **dict.fromkeys(["APPEND", "BUILD", "TUPLE1", "BINPERSID"], 1),
    **dict.fromkeys(["SETITEM", "TUPLE2", "REDUCE", "NEWOBJ", "STACK_GLOBAL"], 2),
    **dict.fromkeys(["TUPLE3", "NEWOBJ_EX"], 3),
    **dict.fromkeys(["APPENDS", "SETITEMS", "ADDITEMS", "POP_MARK", "INST", "OBJ"]),
    **dict.fromkeys(["TUPLE", "LIST", "DICT", "FROZENSET"]),
}
_FILLERS = {"APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD"}


class TooLargeError(pickle.UnpicklingError):
    """The stream may be sound, but following it would take too much memory."""


class Machine:
    def __init__(self, opcodes: Opcodes, calls: Calls, shares_memo: bool) -> None:
        self.protocol = 0
        self.stack: list[Value] = []
        self._opcodes = opcodes
        self._calls = calls
        self._shares_memo = shares_memo
        self._marks: list[int] = []
        self._memo: dict[int, Value] = {}
        self._in_tuples = 0
        self._work = 0
        self._last_call: tuple[Value, Value] | None = None  # its result and its arguments
        self._others: dict[str, Callable[[Any, int], object]] = {
            "MARK": lambda _, __: self._marks.append(len(self.stack)),
            "MEMOIZE": lambda _, size: self._put(len(self._memo), size),
            "DUP": lambda _, size: self.stack.append(Value("reference", size, self._top().target)),
            "READONLY_BUFFER": lambda _, __: self._top(),
            "FRAME": lambda _, __: None,
            "POP": self._pop,
            "PROTO": self._proto,
            "GLOBAL": lambda names, size: self._push(calls.find(names[0], names[1], self.protocol), size),
            **dict.fromkeys(["PUT", "BINPUT", "LONG_BINPUT"], self._put),
            **dict.fromkeys(["GET", "BINGET", "LONG_BINGET"], self._get),
            **dict.fromkeys(["EXT1", "EXT2", "EXT4"], self._extension),
        }

    def run(self, seen: set[str]) -> Value:
        """Follows one pickle to its STOP, and adds the names of its opcodes to `seen`."""
        opcodes, stack = self._opcodes, self.stack
        stack.clear()
        self._marks.clear()
        self.protocol = 0
        if not self._shares_memo:
            self._memo.clear()
            self._in_tuples = 0
        while True:
            name, argument = opcodes.next()
            size = opcodes.position - opcodes.start
            seen.add(name)
            if name in _LITERALS:
                stack.append(Value(_LITERALS[name], size, argument))
            elif name in self._others:
                self._others[name](argument, size)
            elif name in _CONSTANTS:
                stack.append(Value(_CONSTANTS[name][0], size, _CONSTANTS[name][1]))
            elif name in _TAKES:
                values = self._take(_TAKES[name])
                size += sum(value.size for value in values) + (_TAKES[name] is None)
                if name in _FILLERS:
                    self._fill(name, self._top(), values)
                    self._top().size += size
                elif name != "POP_MARK":
                    self._push(self._make(name, argument, values), size)
            elif name == "STOP":
                return self._top()
            else:
                raise MalformedError(f"{name} is an opcode that this farpickle does not know")
            if not opcodes.count % 1024:
                self._check_room()

    def _check_room(self) -> None:
        found = len(self._calls.imports) + len(self._calls.code)
        if len(self.stack) + len(self._marks) + len(self._memo) + self._in_tuples + 8 * found > MOST_HELD:
            raise TooLargeError(f"it has more than {MOST_HELD:,} objects to keep track of")

    def _floor(self) -> int:
        return self._marks[-1] if self._marks else 0

    def _top(self) -> Value:
        if len(self.stack) <= self._floor():
            raise MalformedError("an opcode needs a value, and the stack has none")
        return self.stack[-1]

    def _take(self, count: int | None) -> list[Value]:
        if count is None and not self._marks:
            raise MalformedError("an opcode needs a MARK, and there is none")
        start = self._marks.pop() if count is None else len(self.stack) - count
        if start < self._floor():
            raise MalformedError("an opcode needs more values than the stack has")
        values = self.stack[start:]
        del self.stack[start:]
        return values

    def _push(self, value: Value, size: int) -> None:
        value.size = size
        self.stack.append(value)

    def _proto(self, protocol: int, _: int) -> None:
        if protocol > pickle.HIGHEST_PROTOCOL:
            raise MalformedError(f"protocol {protocol} is newer than this Python knows")
        self.protocol = protocol

    def _put(self, index: int, size: int) -> None:
        if not 0 <= index < 1 << 32:
            raise MalformedError("a memo index is out of range")
        top = self._top()
        top.size += size
        self._memo[index] = top.target

    def _get(self, index: int, size: int) -> None:
        if index not in self._memo:
            raise MalformedError("it refers to an object that was never stored")
        self.stack.append(Value("reference", size, self._memo[index]))

    def _extension(self, code: int, size: int) -> None:
        if code <= 0:
            raise MalformedError("an extension code is not positive")
        self._calls.add(Import(None, None, True, f"extension code {code} of the receiver's copyreg"))
        self.stack.append(Value("object", size))

    def _pop(self, _: None, __: int) -> None:
        if self._marks and self._marks[-1] == len(self.stack):
            self._marks.pop()
            return
        (dropped,) = self._take(1)
        if self._last_call and dropped is self._last_call[0]:
            self._credit_first_argument(self._last_call[1], dropped.size)

    def _credit_first_argument(self, arguments: Value, size: int) -> None:
        """A call whose result is dropped fills its first argument, with a state or with labelled values."""
        values = arguments.items
        if arguments.kind != "tuple" or len(values) < 2 or values[0].kind != "reference":
            return
        owner = values[0].target
        owner.size += size
        owner.note_state(values[1])
        first = 1 if len(values) == 3 else 2  # setattr, or one of farpickle's
        for label, value in zip(values[first::2], values[first + 1 :: 2], strict=False):
            if label.text:
                owner.note_part(("attribute", label.text.removeprefix(".")), value)

    def _fill(self, name: str, owner: Value, values: list[Value]) -> None:
        target = owner.target
        self._note_importers(values)
        if name == "BUILD":
            owner.note_state(values[0])
        elif name.startswith("SETITEM"):
            if len(values) % 2:
                raise MalformedError("a dict has a key without a value")
            for key, value in zip(values[::2], values[1::2], strict=True):
                owner.note_part(("item", key_of(key)), value)
        elif name.startswith("APPEND") and target.kind == "list":
            for index, value in enumerate(values, target.data):
                owner.note_part(("item", index), value)
            target.data += len(values)

    def _call(self, function: Value, arguments: Value) -> Value:
        # One large tuple from the memo can be the arguments of any number of calls.
        self._work += len(arguments.items)
        if self._work > 20 * self._opcodes.count + MOST_HELD:
            raise TooLargeError("it repeats calls with very many arguments")
        result = self._calls.call(function, arguments.items)
        self._last_call = result, arguments
        return result

    def _tuple(self, values: list[Value]) -> Value:
        made = Value("tuple", 0, values)
        self._in_tuples += len(values)
        for index, value in enumerate(values):
            made.note_part(("item", index), value)
        self._note_importers(values)
        return made

    def _note_importers(self, values: list[Value]) -> None:
        for value in values:
            if value.target.kind == "global":
                self._calls.passed_on(value)

    def _make(self, name: str, argument: Any, values: list[Value]) -> Value:
        if name.startswith("TUPLE"):
            return self._tuple(values)
        if name in ("REDUCE", "NEWOBJ", "NEWOBJ_EX"):
            return self._call(values[0], values[1])
        if name == "STACK_GLOBAL":
            return self._calls.find(values[0].text, values[1].text, self.protocol)
        if name == "INST":
            return self._call(self._calls.find(argument[0], argument[1], self.protocol), self._tuple(values))
        if name == "OBJ":
            if not values:
                raise MalformedError("OBJ has no class")
            return self._call(values[0], self._tuple(values[1:]))
        made = Value("persistent id" if name == "BINPERSID" else name.lower(), 0, 0)
        self._fill({"LIST": "APPENDS", "DICT": "SETITEMS"}.get(name, name), made, values)
        return made
