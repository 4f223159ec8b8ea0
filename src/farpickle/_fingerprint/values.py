"""Values whose reducers show how they lie in memory, or in which order a set has them."""

import functools
import sys
from collections.abc import Iterator
from typing import Any

from farpickle._recipes import full_name
from farpickle._recipes.context import Context, Recipe
from farpickle._recipes.parts import added_attributes

_REDUCERS = ("__reduce_ex__", "__reduce__", "__getstate__")
_OF_A_MAP = ("_mmap", "filename", "offset", "mode")
_OF_A_MASK = ("_mask", "_fill_value", "_sharedmask", "_optinfo", "_basedict", "_isfield")
_INTEGERS = {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}


def _set(obj: Any, context: Context) -> Any:
    return (
        "set",
        type(obj),
        set(obj),
        added_attributes(
            obj,
            ("data", "_remove", "_pending_removals", "_iterating") if "Weak" in type(obj).__name__ else (),
        ),
    )


def _path(obj: Any, context: Context) -> Any:
    return "path", type(obj), str(obj)


def _items(array: Any) -> Any:
    if array.dtype.names:  # one by one, without the padding between them
        return tuple(array[name] for name in array.dtype.names)
    if array.dtype.kind in "fc" and array.dtype.char in "gG":  # most of its bytes are padding
        return tuple(map(repr, array.flat))
    return array.tobytes() if array.dtype.kind == "V" else array.ravel().tolist()


def _array(obj: Any, context: Context) -> Any:
    numpy = sys.modules["numpy"]
    if type(obj) is numpy.ndarray:
        return "array", obj.dtype, obj.shape, _items(obj)
    plain = numpy.ndarray.view(obj, numpy.ndarray)
    if full_name(type(obj)) == "numpy.memmap":
        return "array", type(obj), plain, added_attributes(obj, _OF_A_MAP)
    if hasattr(obj, "_fill_value"):
        mask, fill = numpy.ma.getmaskarray(obj), obj.view().fill_value
        return "masked", type(obj), plain, mask, fill, added_attributes(obj, _OF_A_MASK)
    return "array", type(obj), plain, added_attributes(obj)


def _tensor(obj: Any, context: Context) -> Any:
    torch = sys.modules["torch"]
    is_plain = obj.layout is torch.strided and not (obj.is_quantized or obj.is_nested or obj.is_meta)
    if not is_plain or type(obj) not in (torch.Tensor, torch.nn.Parameter) or "numpy" not in sys.modules:
        return NotImplemented
    items = obj.detach().resolve_conj().resolve_neg().cpu()
    items = torch.view_as_real(items) if items.is_complex() else items
    items = items.view(getattr(torch, _INTEGERS[items.element_size()])).numpy()
    gradient = obj.grad if obj.is_leaf else None
    return (
        "tensor",
        type(obj),
        str(obj.dtype),
        str(obj.device),
        obj.requires_grad,
        items,
        gradient,
        dict(vars(obj)),
    )


def _labelled(obj: Any) -> tuple[Any, ...]:
    own = {name: getattr(obj, name, None) for name in obj._metadata}
    return type(obj), obj.index, obj.attrs, obj.flags.allows_duplicate_labels, own


def _frame(obj: Any, context: Context) -> Any:
    return "frame", *_labelled(obj), obj.columns, *obj._iter_column_arrays()


def _series(obj: Any, context: Context) -> Any:
    return "series", *_labelled(obj), obj._values


def _backed_by_array(obj: Any, context: Context) -> Any:
    return "extension", type(obj), obj.dtype, obj._ndarray, getattr(obj, "_freq", None)


def _backed_by_arrow(obj: Any, context: Context) -> Any:
    return (
        "extension",
        type(obj),
        str(obj.dtype),
        repr(getattr(obj.dtype, "na_value", None)),
        obj.__arrow_array__(),
    )


def _with_mask(obj: Any, context: Context) -> Any:
    return (
        "extension",
        type(obj),
        str(obj.dtype),
        obj._mask,
        obj._data[~obj._mask] if obj._mask.any() else obj._data,
    )


def _arrow_parts(rows: Any) -> Iterator[Any]:
    """Without its offset, and without what lies in the places of its nulls."""
    arrow, numpy, kind = sys.modules["pyarrow"], sys.modules["numpy"], rows.type
    yield rows.is_null().to_numpy(zero_copy_only=False) if rows.null_count else None
    rows = rows.drop_null() if rows.null_count else rows
    if not len(rows):
        return
    if str(kind) in ("string", "large_string", "binary", "large_binary"):
        _, offsets, data = rows.buffers()
        width = "int64" if str(kind).startswith("large") else "int32"
        ends = numpy.frombuffer(offsets, width, len(rows) + 1, rows.offset * numpy.dtype(width).itemsize)
        yield from (
            ends - ends[0] if ends[0] else ends,
            numpy.frombuffer(data or b"", "uint8")[ends[0] : ends[-1]],
        )
    elif arrow.types.is_boolean(kind):
        yield rows.to_numpy(zero_copy_only=False)
    elif (
        arrow.types.is_primitive(kind)
        or arrow.types.is_decimal(kind)
        or arrow.types.is_fixed_size_binary(kind)
    ):
        width = kind.bit_width // 8
        yield numpy.frombuffer(rows.buffers()[1], "uint8", len(rows) * width, rows.offset * width)
    elif arrow.types.is_struct(kind):
        yield from rows.flatten()
    elif arrow.types.is_list(kind) or arrow.types.is_large_list(kind):
        yield from (rows.value_lengths(), rows.flatten())
    elif arrow.types.is_dictionary(kind):
        yield from (rows.indices, rows.dictionary)
    else:
        yield arrow.concat_arrays([rows]).__reduce__()


def _arrow_array(obj: Any, context: Context) -> Any:
    if "numpy" not in sys.modules:
        return NotImplemented
    is_chunked = hasattr(obj, "chunks")
    rows = obj if not is_chunked else obj.chunk(0) if obj.num_chunks == 1 else obj.combine_chunks()
    if hasattr(rows, "chunks"):  # too large for one
        return NotImplemented
    return "arrow", is_chunked, obj.type, len(obj), *_arrow_parts(rows)


_TABLE: dict[str, Recipe] = {
    "_weakrefset.WeakSet": _set,
    "builtins.frozenset": _set,
    "builtins.set": _set,
    "numpy.ma.MaskedArray": _array,
    "numpy.ma.core.MaskedArray": _array,
    "numpy.ndarray": _array,
    "pandas.DataFrame": _frame,
    "pandas.Series": _series,
    "pandas.core.arrays._mixins.NDArrayBackedExtensionArray": _backed_by_array,
    "pandas.core.arrays.arrow.array.ArrowExtensionArray": _backed_by_arrow,
    "pandas.arrays.ArrowExtensionArray": _backed_by_arrow,
    "pandas.core.arrays.masked.BaseMaskedArray": _with_mask,
    "pandas.core.frame.DataFrame": _frame,
    "pandas.core.series.Series": _series,
    "pathlib.PurePath": _path,
    "pathlib._local.PurePath": _path,
    "pyarrow.lib.Array": _arrow_array,
    "pyarrow.lib.ChunkedArray": _arrow_array,
    "torch.Tensor": _tensor,
}


@functools.lru_cache(maxsize=1024)
def describer_of(cls: type) -> Recipe | None:
    """A subclass from outside the library that has a reducer of its own is left to that."""
    passed: list[type] = []
    for base in cls.__mro__:
        if found := _TABLE.get(full_name(base)):
            package = full_name(base).partition(".")[0]
            is_own = [each for each in passed if full_name(each).partition(".")[0] != package]
            return None if any(name in vars(each) for each in is_own for name in _REDUCERS) else found
        passed.append(base)
    return None
