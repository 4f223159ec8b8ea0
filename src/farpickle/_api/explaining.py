"""explain: the walk of dumps, with findings that report instead of raising."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable
from pickle import PickleBuffer
from typing import IO, Any

from farpickle._explain import advice, messages
from farpickle._explain.messages import Note
from farpickle._explain.paths import Node
from farpickle._explain.report import Report
from farpickle._explain.sizes import heaviest
from farpickle._interruptions import is_interruption
from farpickle._send import SendPolicy
from farpickle._send.findings import Findings
from farpickle._send.picklers import pickler_for
from farpickle.restore._definitions import purposes


class Survey(Findings):
    smallest_measured: int | None = 32

    def __init__(self, name: str, *options: Any) -> None:
        super().__init__(*options)
        self.name = name
        self._measured: list[tuple[Node, int]] = []
        self._whole_failures: list[Note] = []

    def measure(self, node: Node, size: int) -> None:
        self._measured.append((node, size))

    def finish(self) -> None:
        self._first_error = self._kept_error = None

    @property
    def ok(self) -> bool:
        return not (self._culprits or self._whole_failures)

    def fail_whole(self, reason: str, what_to_do: str) -> None:
        self._whole_failures.append(((None, self.root), reason, what_to_do))

    def warn_whole(self, texts: Iterable[str]) -> None:
        self._differences += [((None, self.root), text, "") for text in dict.fromkeys(texts)]

    def check_omissions(self) -> None:
        if self._omissions:
            self._omissions.check_all_used()

    def report(self, written: int) -> Report:
        finder = self._finder
        reached_end = bool(self._measured) and self._measured[-1][0][0] is None
        # A queue is listed, but not the locks that it is made of.
        rebuilt = [node for node in self._rebuilt.values() if id(self._owners.of(node)) not in self._rebuilt]
        return Report(
            self.name,
            self._located_culprits() + messages.located(self._whole_failures, finder),
            messages.located(self._differences, finder),
            messages.located([(node, "", "") for node in rebuilt], finder),
            self._measured[-1][1] if reached_end and self._culprits else written,
            heaviest(self._measured, finder) if reached_end else [],
            self.needed_modules,
        )


class _Counter:
    """A file that counts its bytes, and passes them on if there is another."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.size = 0
        self.error: OSError | None = None
        self._file = file

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
        try:
            if self._file:
                self._file.write(data)
        except OSError as error:
            self.error = error
            raise


def _walk(obj: object, name: str, counter: _Counter, options: dict[str, Any]) -> Survey:
    surveys: list[Survey] = []

    def make_survey(*arguments: Any) -> Survey:
        surveys.append(Survey(name, *arguments))
        return surveys[0]

    pickler = pickler_for(SendPolicy(purposes.MESSAGE, make_survey, follows_imports=True), counter, **options)
    try:
        pickler.dump(obj)
    except Exception as error:
        if is_interruption(error):
            raise
        if not surveys or error is counter.error:  # a bad argument or a full disk, not the object
            raise
        surveys[0].fail_whole(advice.described(error), "Explain its parts one by one to narrow it down.")
    return surveys.pop()


def explain(
    obj: object,
    name: str = "obj",
    *,
    try_load: bool = False,
    timeout: float = 120,
    protocol: int | None = None,
    buffer_callback: Callable[[PickleBuffer], object] | None = None,
    fix_imports: bool = True,
    by_value: bool = True,
    rebuild: bool = True,
    omit: Iterable[type | str] = (),
    portable: bool = False,
    standalone: bool = False,
    local_modules: bool = False,
) -> Report:
    """Report what dumps would do with `obj`, without raising or a CopyWarning. Paths start with `name`.

    With `try_load`, also load the stream in a fresh interpreter, for at most `timeout` seconds.
    The other keywords are those of dumps. Buffers count toward the size: `buffer_callback` is not called.
    """
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}")
    if not timeout > 0:
        raise ValueError("timeout must be a positive number of seconds")
    options = {"protocol": protocol, "fix_imports": fix_imports, "omit": omit}
    options |= {"by_value": by_value, "rebuild": rebuild, "portable": portable}
    options |= {"standalone": standalone, "local_modules": local_modules}
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(tempfile.TemporaryFile()) if try_load else None
        counter = _Counter(stream)
        survey = _walk(obj, name, counter, options)
        if survey.ok:
            survey.check_omissions()
        if survey.ok and stream:
            from farpickle._explain.trial import try_loading

            outcome = try_loading(stream, timeout)
            survey.warn_whole(outcome.warnings)
            if outcome.reason:
                survey.fail_whole(outcome.reason, outcome.advice)
        return survey.report(counter.size)
