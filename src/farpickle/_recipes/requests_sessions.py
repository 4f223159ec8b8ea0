"""The requests library, whose reducers drop added attributes and an adapter's TLS settings."""

import copyreg
import numbers
import ssl
from typing import Any

from farpickle._recipes import tls
from farpickle._recipes.accounting import account_for
from farpickle._recipes.context import Context
from farpickle._recipes.http_secrets import note_credentials
from farpickle.restore import requests_sessions as restore
from farpickle.restore.omitted import Withheld

_new = vars(copyreg)["__newobj__"]


def _state(obj: Any, context: Context, *left_out: str) -> dict[str, Any]:
    """A subclass that lists its own __attrs__ has chosen what travels."""
    state: dict[str, Any] = obj.__getstate__()
    chooser = next(cls for cls in type(obj).__mro__ if "__attrs__" in vars(cls))
    if not chooser.__module__.startswith("requests."):
        return state
    added = {name: value for name, value in vars(obj).items() if name not in (*left_out, *state)}
    if not context.stores_secrets:  # pickle drops them, and one may be a key
        kept = {name: value for name, value in added.items() if isinstance(value, numbers.Number | None)}
        for name in added.keys() - kept.keys():
            context.warn(f"Its attribute {name!r} is stored as Omitted. Pass secrets=True to store it.")
            added[name] = Withheld(f"{context.path}.{name}", "was saved without secrets=True")
    return state | added


def session(obj: Any, context: Context) -> Any:
    has_proxy_password = any("@" in str(url) for url in (obj.proxies or {}).values())
    held = obj.auth is not None, has_proxy_password, obj.params, obj.cookies
    note_credentials(context, obj.headers or (), *held, as_pickle_would=True)
    return (_new, (type(obj),), _state(obj, context)) if context.rebuild else NotImplemented


def _is_same(option: object, other: object) -> bool:
    if option is not other and type(option) is type(other) and isinstance(option, ssl.SSLContext):
        assert isinstance(other, ssl.SSLContext)
        if type(option) is not ssl.SSLContext:
            return True  # only the adapter's own code can make one
        return tls.observed(option) == tls.observed(other)
    return option is other or option == other


def _lost_pool_options(obj: Any, state: dict[str, Any]) -> dict[str, Any]:
    """Those that the adapter would not set up again by itself."""
    trial = object.__new__(type(obj))
    trial.__setstate__(state)
    managers = [vars(each.poolmanager) | {"class": type(each.poolmanager)} for each in (obj, trial)]
    found, fresh = ({f"poolmanager's {name}": value for name, value in each.items()} for each in managers)
    account_for(
        obj, found, fresh, ("poolmanager's pools", "poolmanager's connection_pool_kw"), "(type(obj), ())"
    )
    remade = trial.poolmanager.connection_pool_kw
    return {
        name: value
        for name, value in obj.poolmanager.connection_pool_kw.items()
        if name not in remade or not _is_same(value, remade[name])
    }


def adapter(obj: Any, context: Context) -> Any:
    if not context.rebuild:
        return NotImplemented
    state = _state(obj, context, "poolmanager", "proxy_manager")
    if lost := _lost_pool_options(obj, state):
        if lost.get("key_password"):
            context.carries_secret("the password of a TLS key")
        return _new, (type(obj),), (state, lost), None, None, restore.fill_adapter
    return _new, (type(obj),), state
