"""Lets a refusal reach the user as it was raised, with paths that start at the user's own object."""

from __future__ import annotations

import functools
import sys
import traceback

from farpickle._engines.ray import serializer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def _is_ours(error: BaseException) -> bool:
    """By where it was raised, since an error from a user's reducer keeps its type."""
    return any(frame.f_globals is vars(serializer) for frame, _ in traceback.walk_tb(error.__traceback__))


def _skip_diagnosis(module: Any, patches: Patches) -> None:
    """Ray catches a TypeError, calls inspect_serializability and raises its own.

    That diagnosis often blames another object, prints the user's data, and pins each reference it meets.
    """
    inspect = module.inspect_serializability

    @functools.wraps(inspect)
    def inspect_serializability(*arguments: Any, **keywords: Any) -> Any:
        error = sys.exc_info()[1]
        is_rays_call = sys._getframe(1).f_globals.get("__name__", "").startswith("ray.")
        if is_rays_call and error is not None and _is_ours(error):
            try:
                raise
            finally:
                del error  # its traceback holds this frame, and the user's references
        return inspect(*arguments, **keywords)

    inspect_serializability.__module__ = module.__name__
    patches.replace(module, "inspect_serializability", inspect_serializability)


def _start_paths_at_the_value(context: Any, patches: Patches) -> None:
    """Ray writes lists and dicts with msgpack, and pickles the rest in a list that the user never saw."""
    serialize = context._serialize_to_msgpack

    def serialize_to_msgpack(self: Any, value: object) -> Any:
        try:
            return serialize(self, value)
        except Exception as error:
            if not _is_ours(error):
                raise
            first = error
        try:
            self._serialize_to_pickle5(b"", value)  # in band, so it counts no reference
            raise first
        finally:
            del first

    patches.replace(context, "_serialize_to_msgpack", serialize_to_msgpack)


def _survive_unsendable_causes(exceptions: Any, patches: Patches) -> None:
    """Later versions replace such a cause themselves. In 2.9 the worker would die."""
    to_bytes = exceptions.RayError.to_bytes

    def to_bytes_without_cause(self: Any) -> Any:
        try:
            return to_bytes(self)
        except Exception as error:
            if not (_is_ours(error) and isinstance(self, exceptions.RayTaskError)):
                raise
            cause = exceptions.RayError(f"The task's {type(self.cause).__name__} stays behind: {error}")
        self.args = tuple(cause if each is self.cause else each for each in self.args)
        self.cause = cause
        return to_bytes(self)

    patches.replace(exceptions.RayError, "to_bytes", to_bytes_without_cause)


def hook(ray: Any, patches: Patches) -> None:
    _skip_diagnosis(ray.util, patches)
    _skip_diagnosis(sys.modules[sys.modules["ray.remote_function"].pickle_dumps.__module__], patches)
    _start_paths_at_the_value(sys.modules["ray._private.serialization"].SerializationContext, patches)
    _survive_unsendable_causes(ray.exceptions, patches)


def hook_tune(patches: Patches) -> None:
    _skip_diagnosis(sys.modules["ray.tune.impl.tuner_internal"], patches)
