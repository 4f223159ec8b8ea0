"""pandas: frames, series, indexes, arrays, dtypes and scalars.

Its constructors are given only values that are made already. As text, a dtype or a zone could name a file.
"""

import datetime
from typing import Any

from farpickle._interruptions import ignoring
from farpickle._load.gates import CALL, NEW
from farpickle._trust.entries import (
    ARGUMENT,
    AS_USUAL,
    HELD,
    Entry,
    State,
    called,
    given_a_class,
    instances,
    require,
    table,
)

_MISFIT = "has parts that do not fit together"
_KEYWORDS_OF_INDEXES = frozenset(
    "closed codes data freq labels left levels name names right sortorder start step stop tz".split()  # noqa: SIM905
)


def _is_zone(zone: Any) -> bool:
    return zone is None or isinstance(zone, datetime.tzinfo)


def _class(gate: Any, name: Any, *bases: Any) -> Any:
    cls = gate.target(name)
    require(gate.name_of(name) and isinstance(cls, type) and issubclass(cls, bases), "makes another class")
    return cls


def _require_values(gate: Any, values: Any) -> None:
    import numpy
    import pandas

    require(
        isinstance(values, numpy.ndarray | pandas.api.extensions.ExtensionArray | pandas.Index),
        "has no array",
    )
    gate.charge(8 * values.size)


def _require_own_attributes(obj: Any, state: Any, allowed: tuple[str, ...] = ()) -> None:
    """No key may reach a property, or hide a method."""
    require(type(state) is dict and all(type(key) is str for key in state), "has another state than usual")
    of_the_class = [getattr(type(obj), key, None) for key in state if key not in allowed]
    require(not any(hasattr(type(each), "__get__") for each in of_the_class), "sets what its class has")
    require(not any(isinstance(value, range) for value in state.values()), "has a range for a value")


# ---- Indexes ----


def _index(function: str) -> Entry:
    def make(gate: Any, name: Any, given: Any) -> Any:
        import pandas

        cls = _class(gate, name, pandas.Index)
        require(type(given) is dict and given.keys() <= _KEYWORDS_OF_INDEXES, "has other parts than usual")
        require(_is_zone(given.get("tz")), "has a zone that is text")
        require(given.get("freq") is None or isinstance(given["freq"], pandas.offsets.BaseOffset), _MISFIT)
        for key in given.keys() & {"data", "left", "right"}:
            _require_values(gate, given[key])
        for key in given.keys() & {"codes", "labels", "levels"}:
            require(isinstance(given[key], list), _MISFIT)
            for values in given[key]:
                _require_values(gate, values)
        module, _, inner = function.partition(" ")
        made = getattr(getattr(pandas.core.indexes, module), inner)(cls, dict(given))
        if isinstance(made, pandas.MultiIndex):
            for codes, level in zip(made.codes, made.levels, strict=True):
                require(len(codes) == len(made) and ((codes >= -1) & (codes < len(level))).all(), _MISFIT)
        return made

    return given_a_class(make, "Index")


def _frozen_list(gate: Any, items: Any) -> Any:
    require(type(items) is list, _MISFIT)
    return AS_USUAL


# ---- Frames ----


def _block(gate: Any, values: Any, place: Any, rank: Any = None) -> Any:
    import numpy

    _require_values(gate, values)
    require(isinstance(place, slice | numpy.ndarray) and rank in (1, 2), _MISFIT)
    return AS_USUAL


def _check_manager(manager: Any) -> None:
    """Native code uses each block's places as indices."""
    import numpy
    import pandas

    require(all(isinstance(axis, pandas.Index) for axis in manager.axes), _MISFIT)
    shape, blocks = tuple(map(len, manager.axes)), manager.blocks
    if len(shape) == 1:
        require(len(blocks) == 1 and blocks[0].values.shape == shape, _MISFIT)
        return
    require(len(shape) == 2 and sum(len(block.mgr_locs) for block in blocks) == shape[0], _MISFIT)
    for block in blocks:
        rows = block.values.shape if block.values.ndim == 2 else (1, len(block.values))
        require(rows == (len(block.mgr_locs), shape[1]), _MISFIT)
    places = numpy.sort(numpy.concatenate([numpy.arange(0), *(block.mgr_locs.as_array for block in blocks)]))
    require((places == numpy.arange(shape[0])).all(), _MISFIT)


def _manager(gate: Any, blocks: Any, axes: Any, *rest: Any) -> Any:
    import pandas

    require(type(blocks) in (tuple, list) and type(axes) in (tuple, list), _MISFIT)
    require(all(isinstance(block, pandas.core.internals.blocks.Block) for block in blocks), _MISFIT)
    require(all(isinstance(axis, pandas.Index) for axis in axes) and len(axes) == 2, _MISFIT)
    gate.charge(8 * len(axes[0]))
    made = pandas.core.internals.BlockManager(tuple(blocks), list(axes), False)
    _check_manager(made)
    return made


def _fill_manager(gate: Any, manager: Any, state: Any) -> Any:
    """A series has this state today, and a frame had it before pandas 1.3."""
    import pandas

    require(type(state) is tuple and type(state[3]) is dict, _MISFIT)
    parts = state[3]["0.14.1"]
    require(type(parts) is dict and type(parts["axes"]) is type(parts["blocks"]) is list, _MISFIT)
    axes, blocks = list(parts["axes"]), []
    for block in parts["blocks"]:
        require(type(block) is dict, _MISFIT)
        values = pandas.core.construction.extract_array(block["values"], extract_numpy=True)
        _block(gate, values, block["mgr_locs"], len(axes))
        blocks.append(pandas._libs.internals._unpickle_block(values, block["mgr_locs"], len(axes)))
    if len(axes) == 2:
        return _manager(gate, blocks, axes)
    require(len(blocks) == 1, _MISFIT)
    _check_manager(made := pandas.core.internals.SingleBlockManager(blocks[0], axes[0]))
    return made


_FOR_ADDRESSES = ("__array_interface__", "__array_struct__", "__cuda_array_interface__")


def _check_frame(gate: Any, frame: Any, state: Any) -> Any:
    import pandas

    _require_own_attributes(frame, state, ("attrs", "name", "_data"))
    manager = state.get("_mgr", state.get("_data"))
    kind = "BlockManager" if isinstance(frame, pandas.DataFrame) else "SingleBlockManager"
    require(type(manager) is getattr(pandas.core.internals, kind), _MISFIT)
    _check_manager(manager)
    frame.__setstate__(dict(state))
    for name in _FOR_ADDRESSES:  # a label shows as an attribute
        with ignoring(TypeError):  # labels that cannot be hashed, so that none can be looked up
            require(not hasattr(frame, name), f"has the label {name}, which could mislead a library")


# ---- Arrays ----


def _empty_array(gate: Any, name: Any, checksum: Any, state: Any) -> Any:
    """Without Cython's checksum, which would refuse the file of another version."""
    import pandas

    bases = pandas._libs.arrays.NDArrayBacked, pandas._libs.interval.IntervalMixin
    cls = _class(gate, name, pandas.api.extensions.ExtensionArray)
    require(state is None and issubclass(cls, bases), "makes another class")
    return next(base for base in bases if issubclass(cls, base)).__new__(cls)


def _sparse_index(gate: Any, length: Any, *parts: Any) -> Any:
    """It checks their values itself."""
    import numpy

    require(type(length) is int and all(type(part) is numpy.ndarray for part in parts), _MISFIT)
    return AS_USUAL


def _check_values(array: Any) -> None:
    import numpy
    import pandas

    kind = type(array).__name__
    if isinstance(array, pandas._libs.arrays.NDArrayBacked):
        values = array._ndarray
        require(type(values) is numpy.ndarray and values.ndim in (1, 2), _MISFIT)
        if kind == "Categorical":
            require(
                values.dtype.kind == "i" and ((values >= -1) & (values < len(array.categories))).all(),
                _MISFIT,
            )
        expected = {"DatetimeArray": "M", "TimedeltaArray": "m", "PeriodArray": "i", "StringArray": "O"}
        require(values.dtype.kind == expected.get(kind, values.dtype.kind), _MISFIT)
    elif kind == "IntervalArray":
        require(array._left.shape == array._right.shape, _MISFIT)
    elif kind == "SparseArray":
        require(array._sparse_values.shape == (array._sparse_index.npoints,), _MISFIT)
    elif hasattr(array, "_mask"):
        require(
            type(array._data) is type(array._mask) is numpy.ndarray and array._mask.dtype == bool, _MISFIT
        )
        require(array._data.shape == array._mask.shape, _MISFIT)


def _require_made_dtype(dtype: Any) -> None:
    import numpy
    import pandas

    kinds = numpy.dtype, pandas.api.extensions.ExtensionDtype
    require(dtype is None or isinstance(dtype, kinds), "has a dtype that is none")


def _fill_array(gate: Any, array: Any, state: Any) -> None:
    require(type(state) in (dict, tuple), "has another state than usual")
    parts = [
        dict(part) if type(part) is dict else part for part in (state if type(state) is tuple else [state])
    ]
    for part in parts:
        if type(part) is dict:
            allowed = (
                "_dtype",
                "_ndarray",
                "_codes",
                "_freq",
                "_data",
                "_cache",
                "_readonly",
                "_left",
                "_right",
            )
            _require_own_attributes(array, part, allowed)
            part.pop("_cache", None)  # it could stand for any property
    is_sparse = type(array).__name__ == "SparseArray"
    require(not is_sparse or type(state) is dict, "has the state of a pandas before 0.24")
    if hasattr(array, "__setstate__"):
        array.__setstate__(tuple(parts) if type(state) is tuple else parts[0])
    else:
        vars(array).update(parts[0])
    _require_made_dtype(getattr(array, "_dtype", None))
    if hasattr(type(array), "__arrow_array__") and type(array).__name__.startswith("Arrow"):
        return
    _check_values(array)


def _check_dtype(gate: Any, dtype: Any, state: Any) -> Any:
    import pandas

    require(type(state) is dict and _is_zone(state.get("tz")), "has a zone that is text")
    for name in ("_dtype", "_subtype", "subtype"):
        _require_made_dtype(state.get(name))
    if (categories := state.get("categories")) is not None:
        require(isinstance(categories, pandas.Index), _MISFIT)
        _require_values(gate, categories)
    if hasattr(dtype, "__setstate__"):
        dtype.__setstate__(dict(state))
    else:
        vars(dtype).update({key: value for key, value in state.items() if key != "_cache"})


def _period_dtype(gate: Any, frequency: Any) -> Any:
    import pandas

    require(isinstance(frequency, pandas.offsets.BaseOffset), "has no frequency")
    return AS_USUAL


# ---- Scalars ----


def _timestamp(gate: Any, value: Any, frequency: Any, zone: Any, *resolution: Any) -> Any:
    import pandas

    require(type(value) is int and _is_zone(zone), "has a zone that is text")
    require(resolution in ((), (7,), (8,), (9,), (10,)), "has no unit of time")  # seconds to nanoseconds
    return AS_USUAL if resolution else pandas.Timestamp(value, tz=zone)


def _timedelta(gate: Any, value: Any, resolution: Any) -> Any:
    require(type(value) is int and resolution in (7, 8, 9, 10), "has no unit of time")
    return AS_USUAL


def _offset(gate: Any, *arguments: Any) -> Any:
    import numpy

    for each in arguments:
        parts = each if type(each) in (tuple, list) else [each]
        plain = str | int | datetime.time | datetime.date | datetime.timedelta | numpy.generic | None
        require(all(isinstance(part, plain) for part in parts), "has other arguments than usual")
    return AS_USUAL


def _check_offset(gate: Any, offset: Any, state: Any) -> None:
    require(type(state) is dict and all(type(key) is str and key[:2] != "__" for key in state), _MISFIT)
    require(not any(isinstance(value, range) for value in state.values()), "has a range for a value")
    offset.__setstate__(dict(state))


_OFFSETS = (
    "BHalfYearBegin BHalfYearEnd BQuarterBegin BQuarterEnd BYearBegin BYearEnd BusinessDay BusinessHour "
    "BusinessMonthBegin BusinessMonthEnd CustomBusinessDay CustomBusinessHour CustomBusinessMonthBegin "
    "CustomBusinessMonthEnd DateOffset Day Easter FY5253 FY5253Quarter HalfYearBegin HalfYearEnd Hour "
    "LastWeekOfMonth Micro Milli Minute MonthBegin MonthEnd Nano QuarterBegin QuarterEnd Second "
    "SemiMonthBegin SemiMonthEnd Week WeekOfMonth YearBegin YearEnd"
)
_INTEGERS = " ".join(f"{sign}Int{bits}Dtype" for sign in ("", "U") for bits in (8, 16, 32, 64))
_ARRAY = instances(State(_fill_array), held=False)
_DTYPE = instances(State(_check_dtype), held=False)
_MANAGER = State(_fill_manager, is_alone=True)

# From pandas 3 on, a public class names the package that offers it.
_PUBLIC = {
    "pandas.core.frame": {"DataFrame": instances(State(_check_frame), held=False)},
    "pandas.core.series": {"Series": instances(State(_check_frame), held=False)},
    "pandas.core.indexes.base": {"Index": ARGUMENT},
    "pandas.core.indexes.category": {"CategoricalIndex": ARGUMENT},
    "pandas.core.indexes.datetimes": {"DatetimeIndex": ARGUMENT},
    "pandas.core.indexes.interval": {"IntervalIndex": ARGUMENT},
    "pandas.core.indexes.multi": {"MultiIndex": ARGUMENT},
    "pandas.core.indexes.period": {"PeriodIndex": ARGUMENT},
    "pandas.core.indexes.range": {"RangeIndex": ARGUMENT},
    "pandas.core.indexes.timedeltas": {"TimedeltaIndex": ARGUMENT},
    "pandas.core.arrays.categorical": {"Categorical": _ARRAY},
    "pandas.core.arrays.boolean": {"BooleanDtype": _DTYPE},
    "pandas.core.arrays.floating": {"Float32Dtype Float64Dtype": _DTYPE},
    "pandas.core.arrays.integer": {_INTEGERS: _DTYPE},
    "pandas.core.arrays.string_": {"StringDtype": Entry(CALL | NEW, b"-|s|s.", state=_DTYPE.state)},
    "pandas.core.dtypes.dtypes": {
        "ArrowDtype CategoricalDtype DatetimeTZDtype IntervalDtype NumpyEADtype SparseDtype": _DTYPE,
        "PeriodDtype": Entry(CALL | NEW, b"s", _period_dtype, _DTYPE.state),
    },
    "pandas._libs.interval": {"Interval": called("..s")},
    "pandas._libs.missing": {"NA": HELD},
    "pandas._libs.tslibs.offsets pandas.tseries.offsets": {
        _OFFSETS: Entry(CALL | NEW, b"-", _offset, State(_check_offset))
    },
    "pandas._libs.tslibs.period": {"Period": called("n.i")},
    "pandas._libs.tslibs.timedeltas": {"Timedelta": called("i")},
    "pandas._libs.tslibs.timestamps": {
        "Timestamp": called("", lambda gate, *given: _timestamp(gate, *given[:3]))
    },
}
_ARRAYS = {
    "arrow.array": "ArrowExtensionArray",
    "boolean": "BooleanArray",
    "datetimes": "DatetimeArray",
    "floating": "FloatingArray",
    "integer": "IntegerArray",
    "interval": "IntervalArray",
    "numpy_": "NumpyExtensionArray",
    "period": "PeriodArray",
    "sparse.array": "SparseArray",
    "string_": "StringArray",
    "string_arrow": "ArrowStringArray",
    "timedeltas": "TimedeltaArray",
}

NAMES = {
    **table({f"pandas {homes}": entries for homes, entries in _PUBLIC.items()}),
    **table({f"pandas.arrays pandas.core.arrays.{home}": {name: _ARRAY} for home, name in _ARRAYS.items()}),
    **table(
        {
            "pandas.core.indexes.base": {"_new_Index": _index("base _new_Index")},
            "pandas.core.indexes.datetimes": {"_new_DatetimeIndex": _index("datetimes _new_DatetimeIndex")},
            "pandas.core.indexes.interval": {"_new_IntervalIndex": _index("interval _new_IntervalIndex")},
            "pandas.core.indexes.timedeltas": {
                "_new_TimedeltaIndex": _index("timedeltas _new_TimedeltaIndex")
            },
            "pandas.core.indexes.frozen": {"FrozenList": called("", _frozen_list)},
            "pandas.core.internals.managers": {
                "BlockManager": Entry(CALL | NEW, b"", _manager, _MANAGER),
                "SingleBlockManager": instances(_MANAGER, held=False),
            },
            "pandas._libs.arrays": {
                "__pyx_unpickle_NDArrayBacked": given_a_class(_empty_array, "Array", "Categorical")
            },
            "pandas._libs.internals": {"_unpickle_block": called("", _block)},
            "pandas._libs.interval": {
                "__pyx_unpickle_IntervalMixin": given_a_class(_empty_array, "Array", "Categorical")
            },
            "pandas._libs.tslibs.period": {
                "__pyx_unpickle_PeriodMixin": given_a_class(_empty_array, "Array", "Categorical")
            },
            "pandas._libs.sparse": {"IntIndex BlockIndex": called("", _sparse_index)},
            "pandas._libs.tslibs.nattype": {"_nat_unpickle": called("n")},
            "pandas._libs.tslibs.timedeltas": {"_timedelta_unpickle": called("", _timedelta)},
            "pandas._libs.tslibs.timestamps": {"_unpickle_timestamp": called("", _timestamp)},
        }
    ),
}
