"""What runs in a scheduler or a worker that lacks farpickle.

Left alone, a worker that cannot load a task stops, and one that cannot load an input hangs the job.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def make_explainer() -> Callable[[], None]:
    """The function is local and uses no globals, so cloudpickle sends it without naming farpickle."""

    def explain_missing_package() -> None:
        import socket
        import sys
        import types

        from dask._task_spec import GraphNode, Task
        from distributed.protocol import core, pickle

        if isinstance(core.pickle, types.SimpleNamespace):
            return
        advice = (
            f"This object was sent with farpickle, which {sys.executable} on {socket.gethostname()} lacks. "
            "Run `pip install farpickle` for Dask's scheduler and every worker."
        )

        def fail() -> None:
            raise ModuleNotFoundError(advice, name="farpickle")

        class Unloaded:
            """Stands for a value, and fails whoever uses it."""

            def __reduce__(self) -> tuple[Any, ...]:
                return fail, ()

        def guarded(load: Callable[..., Any], instead: Callable[[], Any]) -> Callable[..., Any]:
            def call(*args: Any, **kwargs: Any) -> Any:
                try:
                    return load(*args, **kwargs)
                except ModuleNotFoundError as error:
                    if (error.name or "").partition(".")[0] != "farpickle":
                        raise
                return instead()

            return call

        verify = GraphNode._verify_values

        def verify_inputs(node: Any, values: Any) -> None:
            verify(node, values)
            if any(type(values[key]) is Unloaded for key in node.dependencies):
                fail()

        GraphNode._verify_values = verify_inputs
        core.merge_and_deserialize = guarded(core.merge_and_deserialize, Unloaded)
        load_task = guarded(pickle.loads, lambda: Task(None, fail))
        core.pickle = types.SimpleNamespace(**{**vars(pickle), "loads": load_task})
        pickle.loads = guarded(pickle.loads, fail)

    return explain_missing_package
