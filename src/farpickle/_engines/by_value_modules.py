"""Honours cloudpickle.register_pickle_by_value, which the users of Dask and joblib are told to call."""

import sys

from farpickle import _core, _registry

_followed: set[str] = set()  # in farpickle's registry only because they are in cloudpickle's


def _follow(wanted: set[str]) -> None:
    dropped, added = _followed - wanted, wanted - _registry.by_value_modules
    if dropped or added:
        _followed.symmetric_difference_update(dropped | (added - _followed))
        _registry.by_value_modules.difference_update(dropped)
        _registry.by_value_modules.update(added)
        _core.forget_plans()


def follow_cloudpickle() -> None:
    wanted = getattr(sys.modules.get("cloudpickle.cloudpickle"), "_PICKLE_BY_VALUE_MODULES", None)
    if wanted or _followed:
        _follow(set(wanted or ()))


def stop_following() -> None:
    _follow(set())
