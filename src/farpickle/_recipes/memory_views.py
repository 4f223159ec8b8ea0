"""memoryview. One that is sent with its buffer, or with another view of it, still shares their memory."""

import mmap
import operator
from typing import Any

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._recipes.accounting import unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds


def _refusal(view: memoryview, reason: str) -> Refusal:
    return unfaithful(
        view, reason, "Send view.obj, and make the view on the worker.", "(bytes, (obj.tobytes(),))"
    )


def _part_of_its_buffer(view: memoryview) -> Call:
    whole = memoryview(view.obj)
    if view.readonly or not (view.c_contiguous and whole.c_contiguous):
        raise _refusal(view, "It shares its memory with something else that is sent, and a copy would not.")
    start = _core.address_of(view) - _core.address_of(whole)
    flat = Call(memoryview.cast, Call(memoryview, view.obj), "B")
    return Call(operator.getitem, flat, slice(start, start + view.nbytes))


@rebuilds
def memory_view(view: memoryview, context: Context) -> Any:
    try:
        can_change = view.nbytes and not memoryview(view.obj or b"").readonly
    except ValueError:
        raise Refusal("This memoryview was released.", "Send it before releasing it.") from None
    if isinstance(view.obj, mmap.mmap) and not view.readonly:
        raise _refusal(view, "What is written to a copy would not reach the memory map.")
    layout: Any = (view.format, view.shape)
    is_flat = view.format == "B" and view.ndim == 1
    if not is_flat:
        try:
            memoryview(bytes(view.nbytes)).cast(*layout)
        except (TypeError, ValueError):
            raise _refusal(
                view, f"memoryview cannot restore its format {view.format!r} and its shape."
            ) from None
    if can_change and view is not context.root and context.shares(view.obj):
        flat = _part_of_its_buffer(view)
    else:
        flat = Call(memoryview, view.tobytes() if view.readonly else bytearray(view))
    return (flat.function, flat.arguments) if is_flat else (memoryview.cast, (flat, *layout))
