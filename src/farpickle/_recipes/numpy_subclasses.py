"""Subclasses of ndarray, whose reducers drop attributes and copy all the data.

A checkpoint writes a plain view instead.
"""

from typing import Any

import numpy

from farpickle._by_value.calls import Call
from farpickle._recipes.context import Context
from farpickle._recipes.subclasses import with_dropped

_LARGE = 1 << 20


def _is_worth_it(obj: Any, owner: type, context: Context) -> bool:
    has_own_state = type(obj).__setstate__ is not vars(owner)["__setstate__"]
    return context.is_stored and obj.nbytes >= _LARGE and not (obj.dtype.hasobject or has_own_state)


def _own_memory(obj: Any) -> tuple[Call, str]:
    """As NumPy's reducer gives it: writable, and in Fortran's order or else in C's."""
    order = "F" if obj.flags.f_contiguous and not obj.flags.c_contiguous else "C"
    plain = numpy.ndarray.view(obj, numpy.ndarray)
    return Call(numpy.require, plain.T if order == "F" else plain, None, "CW"), order


def array(obj: Any, context: Context) -> Any:
    if not _is_worth_it(obj, numpy.ndarray, context):
        return with_dropped(obj, numpy.ndarray, NotImplemented, context)
    memory, order = _own_memory(obj)
    value = numpy.ndarray.__new__, (type(obj), obj.shape, obj.dtype, memory, 0, None, order)
    return with_dropped(obj, numpy.ndarray, value, context)


def masked_array(obj: Any, context: Context) -> Any:
    return with_dropped(obj, numpy.ma.MaskedArray, _masked_without_copies(obj, context), context)


def _masked_without_copies(obj: Any, context: Context) -> Any:
    masked = numpy.ma.MaskedArray
    if not (_is_worth_it(obj, masked, context) and type(obj) is masked and obj.baseclass is numpy.ndarray):
        return NotImplemented
    data, mask = (Call(numpy.require, part, None, "W") for part in (obj.data, numpy.ma.getmask(obj)))
    return (
        masked,
        (data, False if obj.mask is numpy.ma.nomask else mask),
        None if obj._fill_value is None else obj._fill_value,
        None,
        None,
        numpy.ma.set_fill_value,
    )
