"""What runs in a scheduler or a worker, for the case that it lacks farpickle or another library.

Left alone, a worker that cannot load a task stops, and one that cannot load an input hangs the job.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def make_guard() -> Callable[[bool], None]:
    """The function is local and uses no globals, so cloudpickle sends it without naming farpickle."""

    def guard(is_worker: bool) -> None:
        import functools
        import socket
        import sys
        import types
        import typing

        from distributed import Worker, scheduler
        from distributed.protocol import core, pickle

        def fail(name: str, text: str) -> None:
            raise ModuleNotFoundError(text, name=name)

        def advised(error: ModuleNotFoundError) -> tuple[str, str]:
            name = error.name or ""
            if sys.executable in str(error):
                return name, str(error)
            here = f"{sys.executable} on {socket.gethostname()}"
            if name.partition(".")[0] == "farpickle":
                text = f"This object was sent with farpickle, which {here} lacks. Run `pip install farpickle`"
            else:
                text = f"{error} in {here}. Install the package that has it"
            return name, f"{text} for Dask's scheduler and every worker."

        def guarded(load: Callable[..., Any], instead: Callable[[str, str], Any]) -> Callable[..., Any]:
            def call(*args: Any, **kwargs: Any) -> Any:
                try:
                    return load(*args, **kwargs)
                except ModuleNotFoundError as error:
                    missing = advised(error)
                return instead(*missing)

            vars(call)["is_guarded"] = True
            return call

        has_tuples = typing.get_origin(scheduler.T_runspec) is tuple  # as tasks, before Dask 2024.11

        def failing_task(*missing: str) -> Any:
            if has_tuples:
                return functools.partial(fail, *missing), (), {}
            return sys.modules["dask._task_spec"].Task(None, functools.partial(fail, *missing))

        class Unloaded:
            """Stands for a value, and fails whoever uses it."""

            def __init__(self, *missing: str) -> None:
                self.missing = missing
                watch_inputs()

            def __reduce__(self) -> tuple[Any, ...]:
                return fail, self.missing

        def require_loaded(values: Any) -> None:
            for value in values:
                if type(value) is Unloaded:
                    fail(*value.missing)

        @functools.cache
        def watch_inputs() -> None:
            """Only from the first such value on, since it costs each task some time."""

            def prepare(worker: Any, task: Any, *rest: Any) -> Any:
                require_loaded(worker.data.get(each.key) for each in task.dependencies)
                return own(worker, task, *rest)

            def verify(node: Any, values: Any) -> None:
                own(node, values)
                require_loaded(values[key] for key in node.dependencies)

            owner = Worker if has_tuples else sys.modules["dask._task_spec"].GraphNode
            name, check = (
                ("_prepare_args_for_execution", prepare) if has_tuples else ("_verify_values", verify)
            )
            own = getattr(owner, name)
            setattr(owner, name, check)

        if is_worker and not hasattr(core.merge_and_deserialize, "is_guarded"):
            core.merge_and_deserialize = guarded(core.merge_and_deserialize, Unloaded)
            load_task = guarded(pickle.loads, failing_task)
            core.pickle = types.SimpleNamespace(**{**vars(core.pickle), "loads": load_task})
        if not hasattr(pickle.loads, "is_guarded"):
            pickle.loads = guarded(pickle.loads, fail)

    return guard
