"""Each exported function or actor class hooks the worker that loads it.

Unlike a job's setup hook, this also works on a cluster that is already running, and after ray.init.
"""

from __future__ import annotations

import io
import sys

from farpickle import _engines
from farpickle._engines.ray.courier import courier
from farpickle._engines.ray.serializer import own_dumps
from farpickle._interruptions import is_interruption
from farpickle._notes import add_note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._engines.patches import Patches

_EXPORTERS = ("ray.remote_function", "ray._private.function_manager")
_LARGEST_WITH_SPARE = 256 * 1024  # Ray limits the size of an export


def _make_arrive() -> Callable[[tuple[str, ...], bytes, bytes | None], object]:
    """The function is nested so that it travels by value. It must use none of this module's globals."""

    def arrive(engines: tuple[str, ...], stream: bytes, spare: bytes | None) -> object:
        import pickle
        import sys

        import ray.cloudpickle

        try:
            import farpickle
        except ImportError:
            pass
        else:
            farpickle.install(*engines)
            return farpickle.loads(stream)

        def loads(*arguments: Any, **keywords: Any) -> object:
            try:
                return pickle.loads(*arguments, **keywords)
            except ImportError as error:
                if (error.name or "").partition(".")[0] != "farpickle":
                    raise
                raise ModuleNotFoundError(
                    f"This object was sent with farpickle, which the worker's Python ({sys.executable}) "
                    "cannot import. Run `pip install farpickle` on every node of the cluster, or pass "
                    "runtime_env={'pip': ['farpickle']} to ray.init.",
                    name="farpickle",
                ) from error

        if ray.cloudpickle.loads is pickle.loads:
            ray.cloudpickle.loads = loads  # for the arguments that follow
        return loads(spare or stream)

    return arrive


_arrive = _make_arrive()


class Arrival:
    """Loads as what `stream` holds, after install(). Where farpickle is missing, as what `spare` holds."""

    def __init__(self, stream: bytes, spare: bytes | None = None) -> None:
        self._arguments = (_engines.installed(), stream, spare)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, self._arguments


def _spare(ray: Any, obj: object) -> bytes | None:
    """Ray's own stream for `obj`, if it can write one without counting a reference again."""
    counted = (ray.ObjectRef, ray.actor.ActorHandle)

    class Uncounting(ray.cloudpickle.CloudPickler):  # type: ignore[misc]
        def reducer_override(self, item: object) -> Any:
            if issubclass(type(item), counted):
                raise TypeError("a counted reference")
            return super().reducer_override(item)

    file = io.BytesIO()
    try:
        Uncounting(file).dump(obj)
    except Exception as error:
        if is_interruption(error):
            raise
        return None
    return file.getvalue() if file.tell() <= _LARGEST_WITH_SPARE else None


def hook(ray: Any, patches: Patches) -> None:
    pickle_dumps = sys.modules[_EXPORTERS[0]].pickle_dumps

    def export(obj: object, error_msg: str) -> bytes:
        try:
            stream = pickle_dumps(obj, error_msg)
        except Exception as error:
            add_note(error, f"{error_msg}, which the paths call obj.")
            raise
        courier.flush()
        spare = _spare(ray, obj) if len(stream) <= _LARGEST_WITH_SPARE else None
        return own_dumps(Arrival(stream, spare))

    for name in _EXPORTERS:
        patches.replace(sys.modules[name], "pickle_dumps", export)
