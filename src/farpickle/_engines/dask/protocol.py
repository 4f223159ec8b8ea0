"""distributed.protocol.pickle.dumps, through which client, scheduler and workers send every object."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pickle import PickleBuffer
from types import ModuleType, SimpleNamespace
from typing import Any

from farpickle import _core
from farpickle._engines import cloudpickles, tasks
from farpickle._engines.dask.courier import courier
from farpickle._engines.patches import Patches
from farpickle._engines.tasks import with_tensors_in_band
from farpickle._explain.paths import Node
from farpickle._send import SendPolicy
from farpickle._send.findings import Findings
from farpickle.restore._definitions import purposes

_PROTOCOL = "distributed.protocol.pickle"
_old_classes = cloudpickles.KnownClasses()


def _registered(obj: object) -> tuple[Any, Any] | None:
    """The functions given to dask_serialize and dask_deserialize for this object."""
    dask = sys.modules[_PROTOCOL]
    if dask._always_use_pickle_for(obj):
        return None
    try:
        pair = dask.dask_serialize.dispatch(type(obj)), dask.dask_deserialize.dispatch(type(obj))
    except TypeError:
        return None
    # The generic one only pickles each attribute by itself, which loses sharing and paths.
    is_generic = type(getattr(pair[0], "__self__", None)).__name__ == "ObjectDictSerializer"
    return None if is_generic else pair


class _AskDask(Exception):
    """The standard pickle would have failed inside an object that Dask has a serializer for."""


class _FirstWalk(Findings):
    def finish(self) -> None:
        seen: set[int] = set()
        node: Node | None
        for node in (*self._rebuilt.values(), *(note[0] for note in self._culprits.values())):
            while node is not None and id(node) not in seen:
                seen.add(id(node))
                if _registered(node[1]):
                    raise _AskDask
                node = node[0]
        super().finish()


class _Forwarding(Findings):
    """For a task that has had its warnings and refusals, in the client."""

    def warn(self, text: str) -> None:
        pass

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.has_other_party = False


class _FirstForwarding(_Forwarding, _FirstWalk):
    pass


class Pickler(tasks.Pickler):
    send_policy = SendPolicy(purposes.TASK, courier=courier)


class _WithOldClasses(Pickler):
    def reducer_override(self, obj: Any) -> Any:
        return _old_classes.reduce(obj)


class _WithDaskSerializers(Pickler):
    def reducer_override(self, obj: Any) -> Any:
        pair = _registered(obj)
        try:
            return (pair[1], pair[0](obj)) if pair else _old_classes.reduce(obj)
        except (TypeError, NotImplementedError):  # how a serializer declines
            return NotImplemented


def _dump_with_buffers(pickler: Any, x: object, callback: Callable[[PickleBuffer], object]) -> Any:
    """Dask's callback sees the buffers only of a stream that is complete."""
    buffers: list[PickleBuffer] = []
    stream = _core.dumps_with(pickler, x, 5, with_tensors_in_band(buffers.append))
    for buffer in buffers:
        callback(buffer)
    return stream


def _make_dumps(first_walk: type[Findings], second_walk: type[Findings]) -> Callable[..., Any]:
    plain, careful = Pickler.shared(first_walk), _WithOldClasses.shared(first_walk)
    second = _WithDaskSerializers.shared(second_walk)

    def dumps(x: object, *, buffer_callback: Any = None, protocol: int | None = 5) -> Any:
        cloudpickles.follow_modules()
        pickler, protocol = careful if _old_classes.references else plain, protocol or 5
        while True:
            try:
                if buffer_callback is None or protocol < 5:
                    return _core.dumps_with(pickler, x, protocol)
                return _dump_with_buffers(pickler, x, buffer_callback)
            except _AskDask:
                pickler = second  # whose walk never asks

    # Under Dask's name, code that mentions it can still be sent.
    dumps.__module__, dumps.__qualname__ = _PROTOCOL, "dumps"
    return dumps


def _rebind(old: object, new: object) -> None:
    """Several of Dask's modules import the function by name."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("dask.", "distributed.")) and getattr(module, "__dict__", {}).get("dumps") is old:
            vars(module)["dumps"] = new


def hook_dumps(module: ModuleType, patches: Patches) -> None:
    _registered(None)  # raises if the parts that it needs have moved
    _old_classes.follow(
        sys.modules[cloudpickles.STANDARD], patches, sys.modules[module.cloudpickle.CloudPickler.__module__]
    )
    courier.start(patches)
    original, ours = module.dumps, _make_dumps(_FirstWalk, Findings)
    _rebind(original, ours)
    patches.on_undo(lambda: _rebind(ours, original))
    patches.on_undo(cloudpickles.stop_following)


def _fail(error: Exception) -> None:
    raise error


def hook_messages(module: ModuleType, patches: Patches) -> None:
    """A task that the scheduler cannot send on would end its connection to the worker, and hang the job."""
    specs = sys.modules.get("dask._task_spec")  # before Dask 2024.11, a task is a tuple
    node = specs.GraphNode if specs else ()
    original, forward = module.pickle, _make_dumps(_FirstForwarding, _Forwarding)

    def dumps(x: Any, **options: Any) -> Any:
        is_tuple = type(x) is tuple and len(x) == 3 and callable(x[0]) and type(x[2]) is dict
        if not (is_tuple or isinstance(x, node)):
            return original.dumps(x, **options)
        try:
            return forward(x, **options)
        except Exception as error:  # noqa: BLE001 - the task raises it
            return forward(
                (_fail, (error,), {}) if is_tuple or not specs else specs.Task(x.key, _fail, error), **options
            )

    patches.replace(module, "pickle", SimpleNamespace(**{**vars(original), "dumps": dumps}))
