"""SciPy's sparse arrays. Their native code uses the indices unchecked."""

from typing import Any

from farpickle._trust.entries import HELD, State, instances, is_sizes, require, table

_OUTSIDE = "has an index outside its shape"


def is_within(indices: Any, end: int) -> bool:
    import numpy

    is_plain = type(indices) is numpy.ndarray and indices.ndim == 1 and indices.dtype.kind == "i"
    return is_plain and (not indices.size or bool(indices.min() >= 0 and indices.max() < end))


def _check_compressed(parts: dict[str, Any], shape: list[int], form: str) -> None:
    pointers, indices, data = parts["indptr"], parts["indices"], parts["data"]
    rows, columns = [1, *shape][-2:]
    if form == "bsr":
        _, height, width = data.shape
        require(height and width and not rows % height and not columns % width, "has blocks that do not fit")
        rows, columns = rows // height, columns // width
    major, minor = (columns, rows) if form == "csc" else (rows, columns)
    require(is_within(pointers, min(len(indices), len(data)) + 1) and len(pointers) == major + 1, _OUTSIDE)
    require(pointers[0] == 0 and (pointers[1:] >= pointers[:-1]).all(), _OUTSIDE)
    require(is_within(indices[: pointers[-1]], minor) and data.ndim == (3 if form == "bsr" else 1), _OUTSIDE)


def _check(array: Any) -> None:
    import numpy

    parts, form = vars(array), type(array).__name__[:3]
    require(type(parts["_shape"]) in (tuple, list), "has no shape")
    shape = [int(each) if isinstance(each, numpy.integer) else each for each in parts["_shape"]]
    require(is_sizes(shape) and not parts.keys() & {"_format", "format"}, "has no shape")
    require(form == "dok" or type(parts["data"]) is numpy.ndarray, "has no data")
    if form in ("bsr", "csc", "csr"):
        _check_compressed(parts, shape, form)
    elif form == "coo":
        coordinates = parts["coords"] if "coords" in parts else (parts["row"], parts["col"])
        for indices, end in zip(coordinates, shape, strict=True):
            require(is_within(indices, end) and indices.shape == parts["data"].shape, _OUTSIDE)
    elif form == "dia":
        require(parts["data"].ndim == 2 and parts["offsets"].shape == parts["data"].shape[:1], _OUTSIDE)
    elif form == "lil":
        require(len(parts["rows"]) == len(parts["data"]) == shape[0], _OUTSIDE)
        for columns, values in zip(parts["rows"], parts["data"], strict=True):
            require(type(columns) is type(values) is list and len(columns) == len(values), _OUTSIDE)
            require(all(0 <= column < shape[1] for column in columns), _OUTSIDE)


def _check_spline(spline: Any) -> None:
    knots, coefficients, degree = spline.t, spline.c, spline.k
    require(
        0 <= degree < len(knots) // 2 and len(coefficients) >= len(knots) - degree - 1, "has too few knots"
    )


NAMES = table(
    {
        **{
            f"scipy.sparse._{form}": {f"{form}_array {form}_matrix": instances(State(last=_check))}
            for form in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
        },
        "scipy.sparse._arrays": {"bsr_array coo_array csc_array csr_array": instances(State(last=_check))},
        # For scikit-learn's SplineTransformer.
        "scipy.interpolate._bsplines": {"BSpline": instances(State(last=_check_spline))},
        "scipy._lib.array_api_compat.numpy._aliases": {"asarray": HELD},
    }
)
