"""All that the extension asks of Python. Only a type checker imports this file.

The package hands over a SendPolicy and a LoadPolicy, with `_core.configure`. A Pickler can be given a
SendPolicy of its own. src/core/base/contract.h lists the same members, and a test compares the two.
"""

from collections.abc import Callable, Container, Sequence
from contextlib import AbstractContextManager
from types import CodeType, FunctionType
from typing import Any, Literal, NoReturn, Protocol, TypeAlias

Namespace: TypeAlias = dict[str, Any]
Node: TypeAlias = tuple[Any, Any]  # an object of the walk: (the node of its parent or None, the object)
Origin: TypeAlias = tuple[str, str, str | None, str | None]  # see restore/_definitions/programs.py
Recipe: TypeAlias = Callable[[Any, Any], Any]
Fault: TypeAlias = Literal["", "cut", "malformed", "too large"]
StoredGlobal: TypeAlias = tuple[object, object, str, object]  # a function, its origin, a name, a value


class SendPolicy(Protocol):
    """What a stream is for, and how it treats what the writer cannot write alone."""

    # ---- Settings. A Pickler reads them once, when it is given the policy. ----

    purpose: int  # one of restore/_definitions/purposes.py
    alignment: int  # of large payloads in the file, or 0
    offset: int  # bytes in the file before the stream
    watches: bool  # whether start_findings() is called before the walk, and not on first need
    follows_imports: bool  # whether Findings.introduce() hears of local modules in every stream
    receiver_has: Callable[[str, str], bool] | None  # a module and a name that may go by reference after all
    receiver_keeps: Callable[[Namespace, str], bool] | None  # a global that the receiver supplies

    # Before a payload of 64 KiB or more: its size, whether it is a bytearray, the owner of its memory, and
    # the object above that. The next write ends with the payload's header.
    begin_buffer: Callable[[int, bool, Any, Any], object] | None

    def start_findings(
        self,
        root: object,
        protocol: int,
        by_value: bool,
        rebuild: bool,
        portable: bool,
        omit: object,
        purpose: int,
        /,
    ) -> "Findings":
        """Called at most once for each walk."""

    # ---- For the process. Only the configured policy is asked, and the answers may be kept. ----

    reducers: dict[type, Callable[[Any], Any]]
    by_value_modules: set[str]
    installed_modules: set[str]  # those that are known not to be local

    def find_recipe(self, cls: type, /) -> tuple[Recipe, int, bool] | None:
        """With which instances it is asked about, and whether the writer has a shortcut for it."""

    def is_described(self, cls: type, /) -> bool:
        """Whether a fingerprint asks Findings.describe about its instances."""

    def module_is_importable(self, module: object, /) -> bool: ...

    def module_of(self, obj: object, name: str, /) -> str | None:
        """For an object that has no __module__."""

    def origin_of(self, namespace: Namespace, /) -> Origin | None: ...

    def is_maker(self, origin: Origin, /) -> bool:
        """Whether this process runs that program, and does not only work for it."""

    def digest_data(self, data: list[object], revision: int, /) -> int:
        """A class's revision with the data that it brings along, or 0 where that cannot be told."""

    def adjust_class(
        self, cls: type, seed: dict[Any, Any], attributes: dict[Any, Any], portable: bool, /
    ) -> object:
        """Changes both dicts to what any receiver can use. Returns two stages of extras, or None."""

    def plain_state(self, obj: object, /) -> object:
        """What object.__getstate__ gives. Asked only on Python 3.10, which lacks that."""

    def annotations_of(self, function: FunctionType, /) -> dict[str, Any]: ...

    def reduce_wrapper(self, function: FunctionType, /) -> Any:
        """A reduce value if one of the standard library's decorators made it, or NotImplemented."""

    def reduce_method_of_process(self, method: Any, /) -> Any:
        """A reduce value for a method of a global random generator or the shell, or NotImplemented."""

    def device_storage(self, storage: Any, streams: bool, /) -> tuple[str, Any] | None:
        """The name of its device and its bytes, or None if it has none.

        If `streams`, the storage, its size and an iterator of pieces may stand for the bytes.
        """

    def mend_tensor(self, value: Any, /) -> Any:
        """The reduce value of a tensor, or one that can be loaded in its place."""

    def took_a_part(self, write: object, result: int | None, /) -> bool:
        """Whether this result of a file's `write` means that the rest is still to be written."""

    def is_interruption(self, error: BaseException, /) -> bool:
        """Whether it says nothing about the object at hand, like the exception of a signal handler."""


class Findings(Protocol):
    """What one walk has found. A reduce value of None marks a culprit."""

    omitted_ids: Container[int] | None  # the writer calls substitute() for these objects
    omitted_types: tuple[type, ...] | None
    smallest_measured: int | None  # it calls measure() for objects of at least this many bytes

    def apply(self, node: Node, recipe: Recipe, /) -> Any:
        """The recipe's reduce value, or NotImplemented for the object's own reducer."""

    def failed(self, node: Node, error: BaseException, /) -> Any:
        """A reduce value to try instead."""

    def substitute(self, node: Node, is_argument: bool, /) -> object:
        """The placeholder to write instead, or None if the object stays after all."""

    def describe(self, node: Node, address: tuple[str, str] | None, /) -> Any:
        """For a fingerprint: a tuple of what counts, or NotImplemented. `address` is the name that it has."""

    def measure(self, node: Node, size: int, /) -> None: ...

    def source_of(self, node: Node, code: CodeType, /) -> bytes | None: ...

    def travelling(self, node: Node, question: tuple[Any, ...], /) -> object:
        """What to write for a part of a definition. `question` is its label, its value and three hooks."""

    def module_contents(self, node: Node, contents: Namespace, /) -> Namespace: ...

    def stores_global(self, node: Node, entry: StoredGlobal, /) -> bool:
        """Asked only for a checkpoint."""

    def withhold(self, node: Node, entry: StoredGlobal, /) -> None:
        """The global stays out for good, since the object does not hold it either."""

    def introduce(self, node: Node, question: tuple[Any, ...], /) -> Any:
        """For a name whose module the receiver may lack.

        `question` is the module, the name or None for the module itself, `standalone` and `local_modules`.
        The answer is NotImplemented, a reduce value, or opcodes that leave the stack as it is, paired with
        the module to name behind them. Without a module it is about the imports in a function's body, and an
        object to write and drop stands for the reduce value.
        """

    def too_deep(self, last_objects: Sequence[object], depth: int, /) -> str: ...

    def finish(self) -> None:
        """Called before STOP is written. Raises for the culprits."""


class LoadPolicy(Protocol):
    """How a load gets at a file's pickle, and how it deals with the definitions in it."""

    @property
    def files(self) -> "Files": ...

    def meet(self, origin: Origin, purpose: int, reads_file: bool, wants_current: bool, /) -> tuple[int, Any]:
        """This program's relation to the origin, and its namespace where that counts."""

    def is_worker(self) -> bool: ...

    def runs_file(self, label: object, /) -> bool:
        """Whether this is the script that a stream of release 0.1 names so."""

    def binds_all(self, reads: dict[str, Namespace], /) -> bool: ...

    def assigns_any(self, namespace: Namespace, names: dict[str, object], /) -> bool: ...

    def has_code_of(self, function: FunctionType, /) -> bool: ...

    def is_lost(self, namespace: Namespace, name: str, /) -> bool:
        """Whether the program lacks the global, and has no assignment to it that may still run."""

    def make_overlay(self, live: Namespace, /) -> Namespace:
        """Globals that show the live ones, and behind them the stored ones that are lost."""

    def keep_if_lost(self, overlay: Any, name: str, value: object, /) -> bool: ...

    def check_unmixed(self, stored: Namespace, consumed: dict[str, Namespace], /) -> None:
        """Raises if stored code and the program's own would run on two values of one global."""

    def refuse_namesake(self, origin: Origin, name: str, /) -> NoReturn: ...

    def warn_of_loss(self, names: list[str], /) -> None: ...

    def own_global(self, stored: Namespace, name: str, /) -> Any:
        """The program's value, or NotImplemented."""

    def withheld_global(self, stored: Namespace, name: str, /) -> Any:
        """The program's value, or a placeholder."""

    def create_class(
        self, metaclass: type, name: str, bases: tuple[type, ...], seed: dict[Any, Any], /
    ) -> type: ...

    def class_extra(self, cls: type, extras: dict[str, Any], /) -> None: ...

    def keep_source(self, code: CodeType, source: bytes, /) -> None: ...

    def compile_source(self, source: bytes, major: int, minor: int, /) -> CodeType: ...

    def storage_over(self, buffer: Any, /) -> Any:
        """A torch storage on the buffer's memory."""

    def placer_for(self, map_location: object, /) -> "Placer": ...

    def gate_for(self, rename: object, placeholders: bool, /) -> Any:
        """The first four members of a Gate are all that a load needs that is not safe."""

    def moved(self, module: str, name: str, /) -> Any:
        """What a missing name is today, or NotImplemented."""

    def mend_call(self, function: object, arguments: tuple[Any, ...], /) -> Any:
        """After a TypeError or a ValueError: the result of an older library's call, or NotImplemented."""

    def malformed(self, error: Exception, /) -> Exception:
        """The error as an UnpicklingError that is still of its own type."""

    def explain_missing(self, error: BaseException, module: str, name: str | None, /) -> None: ...

    def is_interruption(self, error: BaseException, /) -> bool: ...


class Placer(Protocol):
    """A `map_location`."""

    def __call__(self, storage: Any, location: str, /) -> Any: ...

    def stand_in(self, obj: object, /) -> object:
        """What takes the place of a global of torch. For the one that moves storages, the placer."""


class Gate(Protocol):
    """A subclass of _core.Gate, which src/core/read/guarded.c asks. In a dry run, a refusal may return."""

    def renamed(self, module: str, name: str, /) -> tuple[str, str]: ...

    def placeholder_for(self, module: str, name: str, /) -> object: ...

    def recover(self, function: Any, arguments: tuple[Any, ...], error: Exception, /) -> object:
        """A result in place of the error, or None. After a stand-in, AS_USUAL calls the real function."""

    def finish(self) -> None:
        """Called once the stream has been run."""

    def admit(self, module: str, name: str, /) -> object:
        """What the stack gets: a Name, or the object itself if it may be held."""

    def call_unnamed(self, function: object, use: int, /) -> object:
        """AS_USUAL if the stream may call what it has not got by a name."""

    def note_called_result(self, name: str, /) -> None:
        """The same in a dry run, for the result of a call of that name."""

    def builder_for(self, cls: type, /) -> tuple[Any, int] | None:
        """None if its instances take no state. Else a function or None, and the BUILT_ flags."""

    def refuse(self, name: str, what: str, /) -> None: ...

    def refuse_change(self, obj: object, /) -> None: ...

    def refuse_attribute(self, obj: object, name: str | None, /) -> None:
        """Returns if its class is trusted."""

    def refuse_size(self) -> NoReturn: ...


class Files(Protocol):
    """The steps of a load before and after the machine runs. `given` is a file, or the data of loads()."""

    signatures: tuple[tuple[int, bytes], ...]  # offsets and bytes that send a stream to unwrap()
    markers: frozenset[str]  # names of classes that send it to cause_of_marker()
    unfinished: dict[int, Any]  # by their ids, the files that go to resume()

    def path_loader(self, callers_globals: Namespace | None, /) -> Callable[[Any, dict[str, Any]], Any]:
        """What loads a path or a URL, with the keywords of load()."""

    def select(self, obj: object, keys: tuple[Any, ...], /) -> dict[Any, Any]: ...

    def unwrap(
        self,
        given: Any,
        is_file: bool,
        head: bytes,
        is_taken: bool,
        verify: bool,
        maps: bool,
        keys: tuple[Any, ...] | None,
        map_location: object,
        gate: object,
        /,
    ) -> AbstractContextManager[Any]:
        """Yields the pickle, as a file or a memoryview, its buffers, and its persistent_load(gate, id).

        The last two may be None. With a safe gate, every stream comes here, and is checked whole.

        If `is_taken`, the file stands behind `head`.
        """

    def resume(self, file: Any, /) -> Any:
        """A file with the pickles that are still to come from a packed one, or None to start afresh."""

    def raw_array(
        self,
        state: object,
        rest: Any,
        position: int,
        gate: Any,
        encoding: str | None,
        map_location: object,
        /,
    ) -> tuple[object, int]:
        """joblib's array, and how many bytes it has taken from `rest`, which is a file or a memoryview."""

    def cause_of_marker(self, module: object, name: str, /) -> str | None:
        """Why a stream that builds an instance of this class is no plain pickle."""

    def diagnose(
        self,
        error: Exception,
        given: Any,
        head: bytes,
        rest: Any,
        is_first: bool,
        fault: Fault,
        cause: str | None,
        /,
    ) -> Exception:
        """The error to raise. `rest` is None, or a file that stands right behind `head`."""

    def bytes_left(self, file: Any, /) -> int:
        """How much of a file that can seek is unread, or -1 where only reading would tell."""


class Symbol(Protocol):
    """A global, or the result of a call, as an Observer describes it."""

    @property
    def label(self) -> str: ...

    @property
    def result_label(self) -> str:
        """The type of what a call of it makes."""

    @property
    def role(self) -> int:
        """A Role of src/core/inspect/inspection.h."""

    @property
    def is_risky(self) -> bool:
        """Whether passed_on() wants to hear of it."""


class Observer(Protocol):
    """What `_core.scan` reports to. Values come as plain data or Symbols, and the unknown as Ellipsis."""

    def find(self, module: str | None, name: str | None, protocol: int, /) -> Symbol: ...

    def call(self, function: Any, arguments: tuple[Any, ...], /) -> Symbol: ...

    def passed_on(self, symbol: Any, /) -> None: ...

    def extension(self, code: int, /) -> None: ...

    def persistent(self, key: object, /) -> None: ...

    def largest(self, pickle: int, steps: list[tuple[bool, Any]], label: str, size: int, /) -> int:
        """A step is an attribute or else an item, with its key. Returns the size that is still too small."""

    def remark(self, text: str, /) -> None:
        """A text that the stream pushes and pops."""

    def progress(self) -> None: ...
