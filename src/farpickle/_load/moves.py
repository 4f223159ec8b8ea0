"""Where libraries have moved what their older files name. It is looked at only once a name is missing."""

import importlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from farpickle._interruptions import ignoring

_NAMES = {
    "numpy.matrixlib.defmatrix matrix": "numpy matrix",
    "pandas._libs.tslibs.nattype __nat_unpickle": "pandas._libs.tslibs.nattype _nat_unpickle",
    "pandas.core.arrays.sparse.dtype SparseDtype": "pandas SparseDtype",
    "pandas.core.arrays.numpy_ PandasArray": "pandas.arrays NumpyExtensionArray",
    "pandas.core.dtypes.dtypes PandasDtype": "pandas.core.dtypes.dtypes NumpyEADtype",
    "pandas.core.arrays.arrow.dtype ArrowDtype": "pandas ArrowDtype",
    "pandas.core.internals.blocks new_block": "pandas._libs.internals _unpickle_block",
    **{f"pandas.core.indexes.numeric {kind}64Index": "pandas Index" for kind in ("Int", "UInt", "Float")},
}
# A module, or the start of its submodules' names -> the same in another version.
_PACKAGES = {
    "numpy.core": "numpy._core",
    "numpy._core": "numpy.core",
    "pathlib._local": "pathlib",
    "pandas.core.categorical": "pandas",
    "pandas.indexes": "pandas.core.indexes",
    "pandas.tseries.index": "pandas.core.indexes.datetimes",
    "pandas.tslib": "pandas._libs.tslibs",
    "sklearn.externals.joblib": "joblib",
    "sklearn.neighbors._dist_metrics": "sklearn.metrics._dist_metrics",
}
_PUBLIC_IN_SKLEARN = re.compile(r"sklearn\.(\w+)\.\w+")
_PUBLIC_IN_SCIPY = re.compile(r"scipy\.sparse\.([a-z]{3})")


def new_homes(module: str, name: str) -> Iterator[tuple[str, str]]:
    if (new := _NAMES.get(f"{module} {name}")) is not None:
        yield new.partition(" ")[0], new.partition(" ")[2]
        return
    for old, home in _PACKAGES.items():
        if f"{module}.".startswith(f"{old}."):
            yield home + module[len(old) :], name
    if found := _PUBLIC_IN_SCIPY.fullmatch(module):
        yield f"scipy.sparse._{found[1]}", name
    if found := _PUBLIC_IN_SKLEARN.fullmatch(module):  # 0.22 made these modules private, and renamed some
        yield f"sklearn.{found[1]}._{module.rpartition('.')[2]}", name
        yield f"sklearn.{found[1]}", name


def moved(module: str, name: str) -> Any:
    for home, new in new_homes(module, name):
        with ignoring(ImportError, AttributeError):
            return getattr(importlib.import_module(home), new)
    return NotImplemented


def mend_call(function: Any, arguments: tuple[Any, ...]) -> Any:
    pandas: Any = sys.modules.get("pandas")
    if pandas and function is vars(pandas).get("Timestamp", NotImplemented) and len(arguments) == 3:
        value, frequency, zone = arguments  # as before pandas 1.3. A timestamp has no frequency any more.
        if type(value) is int and (
            frequency is None or isinstance(frequency, str | pandas.offsets.BaseOffset)
        ):
            return function(value, tz=zone)
    cls: Any = arguments[0] if pandas and arguments and isinstance(arguments[0], type) else object
    name = getattr(function, "__name__", None)
    # Before pandas 1.3 these had other native bases. Their state follows.
    if name == "__pyx_unpickle_PeriodMixin" and cls.__name__ == "PeriodArray":
        return cls.__new__(cls)
    if pandas and name == "_reconstructor" and issubclass(cls, pandas.offsets.BaseOffset):
        return cls.__new__(cls)
    return NotImplemented
