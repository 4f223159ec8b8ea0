"""Pool loses a task or a result that fails to load, and then waits for ever. Here its job fails."""

from __future__ import annotations

import functools
import sys

import farpickle
from farpickle._notes import add_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from farpickle._engines.patches import Patches


def _job_and_index(stream: bytes) -> tuple[Any, Any]:
    """Both a task and a result begin with these two numbers."""
    import pickletools

    numbers = (value for opcode, value, _ in pickletools.genops(stream) if opcode.name.startswith("BININT"))
    return next(numbers), next(numbers)


def _raise(error: Exception) -> NoReturn:
    raise error


@functools.cache
def _unsendable_result_class() -> Any:
    """Our error, which handlers of Pool's own still catch."""
    pools_own = sys.modules["multiprocessing.pool"].MaybeEncodingError
    members = {
        "__module__": "farpickle",
        "__init__": Exception.__init__,
        "__str__": Exception.__str__,
        "__reduce__": lambda self: (_unsendable_result, (str(self), self.problems, self.value)),
    }
    return type("UnpicklableError", (farpickle.UnpicklableError, pools_own), members)


def _unsendable_result(message: str, problems: list[farpickle.Problem], value: str) -> Any:
    error = _unsendable_result_class()(message)
    error.problems, error.exc, error.value = problems, message, value
    add_note(error, "The task ran, but its result, obj[2][1], could not be sent back.")
    return error


def guard_worker(tasks: Any, results: Any) -> None:
    """Runs in the worker, on its own copies of the two queues."""
    simple_queue = sys.modules["multiprocessing.queues"].SimpleQueue
    if type(tasks) is not simple_queue or type(results) is not simple_queue:
        return  # a subclass of Pool, with its own way of sending
    own_put = results.put

    def get() -> Any:
        with tasks._rlock:
            stream = tasks._reader.recv_bytes()
        try:
            return farpickle.loads(stream)
        except Exception as error:  # noqa: BLE001 - the job raises it
            add_note(error, "The worker could not load this task.")
            return *_job_and_index(stream), _raise, (error,), {}

    def put(message: Any) -> None:
        try:
            own_put(message)
        except farpickle.UnpicklableError as error:
            job, index, (_, value) = message
            refusal = _unsendable_result(str(error), error.problems, f"<{type(value).__qualname__}>")
            own_put((job, index, (False, refusal)))

    tasks.get, results.put = get, put


def _receive_result(pipe: Any) -> Any:
    stream = pipe.recv_bytes()
    try:
        return farpickle.loads(stream)
    except Exception as error:  # noqa: BLE001 - the job raises it
        add_note(error, "The task ran, but its result could not be loaded.")
        return *_job_and_index(stream), (False, error)


def hook(module: Any, patches: Patches) -> None:
    own = module.Pool._setup_queues

    @functools.wraps(own)
    def setup_queues(self: Any) -> None:
        own(self)
        self._quick_get = functools.partial(_receive_result, self._outqueue._reader)

    patches.replace(module.Pool, "_setup_queues", setup_queues)
