"""NumPy: arrays, dtypes, scalars and random generators."""

import collections
import itertools
import math
import re
import sys
from typing import Any

from farpickle import _core
from farpickle._trust.entries import (
    ARGUMENT,
    AS_USUAL,
    HELD,
    PLAIN,
    Misuse,
    State,
    called,
    given_a_class,
    is_sizes,
    is_unknown,
    require,
    reviewed,
    table,
)

_RAW_OBJECTS = "would make objects of raw bytes"
_ALIGNED_STRUCT = 0x80
_BIT_GENERATORS = "MT19937 PCG64 PCG64DXSM Philox SFC64"
_ARRAYS = {f"numpy.{name}" for name in ("ndarray", "matrix", "recarray", "rec.recarray", "memmap")}
_ARRAYS.add("numpy.matrixlib.defmatrix.matrix")

# ---- dtypes ----


def is_dtype(value: Any) -> bool:
    """Also for the Placeholder of a dry run."""
    return is_unknown(value) or isinstance(value, getattr(sys.modules.get("numpy"), "dtype", ()))


def holds_objects(dtype: Any) -> bool:
    """Also for the Placeholder of a dry run."""
    if not is_unknown(dtype):
        return bool(dtype.hasobject)
    match dtype.args, dtype.state:
        case _, (_, _, _, _, _, _, _, int(flags), *_) if flags & 1:
            return True
        case (str(text), *_), _:
            return bool(re.fullmatch(r"[<>|=]?(O\d?|object)", text))
    return bool(dtype.name != "numpy.dtype")


def _dtype(gate: Any, cls: Any, *flags: Any) -> Any:
    import numpy

    require(
        gate.target(cls) is numpy.record or gate.is_trusted(cls), "is made of another class than a record"
    )
    return numpy.dtype(gate.target(cls), False, True)


def _described(first: Any, state: tuple[Any, ...]) -> Any:
    import numpy

    _, order, subarray, names, fields, size, _, flags, *_ = state
    if subarray is not None:
        return numpy.dtype((subarray[0], subarray[1]))
    if names is not None:
        found = [fields[name] for name in names]
        require(all(isinstance(field[0], numpy.dtype) for field in found), "has a field without a dtype")
        layout = {"formats": [field[0] for field in found], "offsets": [field[1] for field in found]}
        titles = (
            {"titles": [(*field, None)[2] for field in found]} if any(field[2:] for field in found) else {}
        )
        made = numpy.dtype(
            {"names": list(names), "itemsize": size if size >= 0 else first.itemsize} | layout | titles,
            bool(flags & _ALIGNED_STRUCT),
        )
        return made if first.type is numpy.void else numpy.dtype((first.type, made))
    if first.kind in "SUV":
        first = numpy.dtype(f"{first.kind}{int(size) // (4 if first.kind == 'U' else 1)}")
    return first.newbyteorder(order) if order in ("<", ">") and order != first.str[0] else first


def _fill_dtype(gate: Any, first: Any, state: Any) -> Any:
    """A new one, from NumPy's constructor. Its __setstate__ would believe any size, offset or flag."""
    import numpy

    require(type(state) is tuple and len(state) in (8, 9), "has another state than usual")
    require(
        first.names is None and first.subdtype is None and first.kind != "T", "is changed after it was made"
    )
    made, metadata = _described(first, state), (*state, None)[8]
    if first.kind in "mM" and metadata is not None:
        metadata, (unit, count, *_) = metadata
        unit = unit.decode() if type(unit) is bytes else unit
        require(
            type(unit) is str and unit.isalpha() and type(count) is int and count > 0, "has no unit of time"
        )
        made = numpy.dtype(made.str[:3] + f"[{count}{unit}]" * (unit != "generic"))
    return numpy.dtype(made, metadata=metadata) if metadata else numpy.dtype(made, copy=False)


def _strings(gate: Any, *arguments: Any) -> Any:
    require(len(arguments) <= 2 and not any(type(each) is _core.Name for each in arguments), "is no dtype")
    return AS_USUAL


# ---- Arrays ----


def _require_plain(gate: Any, dtype: Any, buffer: Any) -> int:
    """Returns the size of the buffer."""
    require(is_dtype(dtype), "has no dtype")
    require(not holds_objects(dtype), _RAW_OBJECTS)
    if gate.is_dry:
        return 0
    with memoryview(buffer) as view:
        require("O" not in view.format and view.contiguous, "would show the addresses of objects")
        return view.nbytes


def _array(
    gate: Any, shape: Any, dtype: Any = None, buffer: Any = None, offset: Any = 0, *layout: Any
) -> Any:
    if buffer is None and is_sizes(shape):
        gate.charge(math.prod(shape[:64]))
    require(buffer is not None, "would show memory that was never written")
    size = _require_plain(gate, dtype, buffer)
    require(is_sizes(shape) and len(shape) <= 64 and type(offset) is int and offset == 0, "has no shape")
    require(gate.is_dry or math.prod(shape) * dtype.itemsize == size, "has another size than its bytes")
    return AS_USUAL


def _from_buffer(gate: Any, buffer: Any, dtype: Any, *layout: Any) -> Any:
    _require_plain(gate, dtype, buffer)
    return AS_USUAL


def _empty_array(gate: Any, cls: Any, shape: Any, code: Any) -> Any:
    is_known = gate.spelling(cls) in _ARRAYS or gate.spelling(cls) in gate.reasons or gate.is_trusted(cls)
    require(is_known, "makes another class than an array")
    if shape != (0,):
        gate.charge(math.prod(shape[:64]) if is_sizes(shape) else 0)
        raise Misuse("would show memory that was never written")
    return AS_USUAL if gate.is_dry else sys.modules["numpy"].ndarray.__new__(gate.target(cls), (0,), "b")


def _objects_in(rows: list[Any], dtype: Any) -> Any:
    if dtype.names is None:
        return rows
    require(set(map(type, rows)) <= {tuple}, "has records that are no tuples")
    is_flat = not any(dtype[name].hasobject and dtype[name].kind != "O" for name in dtype.names)
    return itertools.chain.from_iterable(rows) if is_flat else [collections.deque()]  # which always counts


def _check_array(gate: Any, array: Any, state: Any) -> Any:
    import numpy

    require(type(state) is tuple and len(state) in (4, 5), "has another state than usual")
    shape, dtype, _, data = state[-4:]
    require(is_sizes(shape) and len(shape) <= 64 and isinstance(dtype, numpy.dtype), "has no shape or dtype")
    require(dtype.subdtype is None, "has a dtype with a shape of its own")
    gate.charge(max(math.prod(shape), 1) * max(dtype.itemsize, 1))
    if dtype.hasobject:
        require(type(data) is list, _RAW_OBJECTS)
        require(len(data) == math.prod(shape), "has fewer objects than its shape")
        gate.count_nesting(array, _objects_in(data, dtype))
        if dtype.kind != "O" and data:  # __setstate__ would go on past an item that does not fit
            try:
                numpy.fromiter(data, dtype, len(data))
            except (ArithmeticError, TypeError, ValueError) as error:
                raise Misuse("has an item that does not fit its dtype") from error
    else:
        require(
            type(data) in (bytes, str) and len(data) == math.prod(shape) * dtype.itemsize, "has too few bytes"
        )
    return AS_USUAL


def _masked(gate: Any, cls: Any, base: Any, shape: Any, code: Any) -> Any:
    import numpy

    require(gate.spelling(base) in _ARRAYS and shape == (0,), "makes another class than an array")
    return vars(numpy.ma.core)["_mareconstruct"](gate.target(cls), gate.target(base), (0,), "b")


def _check_masked(gate: Any, array: Any, state: Any) -> Any:
    require(type(state) is tuple and len(state) == 7 and type(state[5]) in (bytes, str), "has another state")
    require(not isinstance(state[6], range | list), "has no single value to fill it with")
    gate.charge(4 * getattr(state[2], "itemsize", 0) * is_dtype(state[2]))  # for its fill value
    return _check_array(gate, array, state[:5])


def _scalar(gate: Any, dtype: Any, value: Any) -> Any:
    """Empty text, or a record with objects, which comes as an array without axes."""
    import numpy

    if isinstance(dtype, numpy.dtype) and dtype.kind in "SU" and not dtype.itemsize:
        return dtype.type()
    require(type(value) is numpy.ndarray and value.shape == () and value.dtype == dtype, _RAW_OBJECTS)
    return value[()]


# ---- Random generators ----


def _bit_generator(gate: Any, kind: Any = "MT19937") -> Any:
    import numpy

    name = kind if type(kind) is str else gate.spelling(kind).rpartition(".")[2]
    require(name in _BIT_GENERATORS.split(), "makes another class than a generator")
    return getattr(numpy.random, name)()


def _around(name: str) -> Any:
    def make(gate: Any, inner: Any = "MT19937", constructor: Any = None) -> Any:
        import numpy

        is_made = isinstance(inner, numpy.random.BitGenerator)
        return getattr(numpy.random, name)(inner if is_made else _bit_generator(gate, inner))

    return called("", make)


def _check_position(generator: Any) -> None:
    """NumPy uses it as an index."""
    source = getattr(generator, "bit_generator", None) or getattr(generator, "_bit_generator", generator)
    state = source.state
    positions = (state["state"].get("pos", 0), 624), (state.get("buffer_pos", 0), 4)
    require(all(0 <= position <= most for position, most in positions), "has a position outside its state")


def _seeds(gate: Any, cls: Any, checksum: Any, state: Any) -> Any:
    import numpy

    require(state is None, "has another state than usual")
    return numpy.random.SeedSequence(0)


def _fill_seeds(gate: Any, seeds: Any, state: Any) -> Any:
    """Its pool follows from the rest."""
    import numpy

    entropy, children, _, size, key = state[:5]
    require(type(size) is int and size <= 1024, "has too large a pool")
    words = entropy if type(entropy) in (list, tuple) else [entropy]
    kinds = int, numpy.integer, numpy.ndarray
    require(
        all(isinstance(word, kinds) and getattr(word, "dtype", 0) != "O" for word in words), "has no seed"
    )
    require(is_sizes(key), "has no key")
    return numpy.random.SeedSequence(entropy, spawn_key=key, pool_size=size, n_children_spawned=children)


_NUMBERS = (
    "int8 int16 int32 int64 uint8 uint16 uint32 uint64 intc uintc longlong ulonglong float16 float32 float64"
)
_SERIES = {name.lower(): name for name in ("Chebyshev", "Hermite", "Laguerre", "Legendre", "Polynomial")}
_FUNCTIONS = (
    "abs absolute add arcsinh arctan cbrt cos exp expm1 log log10 log1p log2 maximum mean median minimum "
    "multiply negative reciprocal sign sin sqrt square std subtract sum tanh"
)

NAMES = table(
    {
        "numpy": {
            "dtype": called("s|sii|d|l", _dtype),
            "ndarray": reviewed(_array, "lyb", is_general=False),
            "matrix memmap recarray": ARGUMENT,
            _NUMBERS: called("f", held=True),
            "bool bool_ bytes_ clongdouble complex64 complex128 datetime64 longdouble object_": HELD,
            "record str_ timedelta64 floating generic integer number": HELD,
        },
        # As parameters of estimators. A ufunc would write into a second argument, but calls nothing else.
        "numpy numpy._core._multiarray_umath": {_FUNCTIONS: HELD},
        **{f"numpy.polynomial.{module}": {name: PLAIN} for module, name in _SERIES.items()},
        "numpy.rec": {"recarray": ARGUMENT},
        "numpy._core.multiarray numpy._core._multiarray_umath": {
            "_reconstruct": reviewed(_empty_array, is_general=False),
            "scalar": called("yb|ys", _scalar),
        },
        "numpy._core.numeric": {"_frombuffer": reviewed(_from_buffer, "byls|bylsl", is_general=False)},
        "numpy._core._internal": {"_convert_to_stringdtype_kwargs": called("", _strings)},
        "numpy.ma numpy.ma.core": {
            "MaskedArray": ARGUMENT,
            "MaskedConstant": called("-"),
            "_mareconstruct": given_a_class(_masked, ".MaskedArray"),
        },
        "numpy.random._mt19937 numpy.random._pcg64 numpy.random._philox numpy.random._sfc64": {
            _BIT_GENERATORS: ARGUMENT
        },
        "numpy.random numpy.random._pickle": {
            "__bit_generator_ctor": called("", _bit_generator),
            "__generator_ctor": _around("Generator"),
            "__randomstate_ctor __RandomState_ctor": _around("RandomState"),
        },
        "numpy.random.bit_generator": {
            "SeedSequence": ARGUMENT,
            "__pyx_unpickle_SeedSequence": given_a_class(_seeds, ".SeedSequence"),
        },
    }
)


def state_for(cls: type) -> State | None:
    import numpy

    if issubclass(cls, numpy.dtype):
        return State(_fill_dtype, is_alone=True)
    if cls in (numpy.ndarray, numpy.matrix, numpy.recarray, numpy.memmap):
        return State(_check_array, is_alone=True)
    if cls.__name__ == "MaskedArray":
        return State(_check_masked, is_alone=True)
    if cls.__name__ == "SeedSequence":
        return State(_fill_seeds, is_alone=True)
    is_generator = cls.__name__ in f"{_BIT_GENERATORS} Generator RandomState".split()
    return State(last=_check_position) if is_generator else None
