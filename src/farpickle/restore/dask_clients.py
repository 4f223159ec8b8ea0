"""Dask's client. Streams name these functions, so they cannot change."""

import functools
import threading
from typing import Any

from farpickle._forks import unlocked_in_children

_connecting = unlocked_in_children(threading.RLock())


def _connect(obj: Any, cls: type) -> Any:
    """Client's own threads use it while it starts, so another object connects, and `obj` stands for it."""
    from distributed import Client

    own = object.__getattribute__(obj, "__dict__")
    with _connecting:
        if "client" not in own:
            connected: Any = object.__new__(cls)
            Client.__init__(connected, own["address"], set_as_default=False, **own["options"])
            own["client"] = connected
    return own["client"]


@functools.cache
def _stand_in(cls: Any) -> Any:
    def get(self: Any, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):  # Dask probes every value for these
            return object.__getattribute__(self, name)
        return getattr(_connect(self, cls), name)

    def reduce(self: Any, protocol: int) -> Any:
        return client, (cls, vars(self)["address"], vars(self)["options"])

    body = {
        "__module__": __name__,
        "__getattribute__": get,
        "__setattr__": lambda self, name, value: setattr(_connect(self, cls), name, value),
        "__reduce_ex__": reduce,
        "__repr__": lambda self: f"<{cls.__name__} of {vars(self)['address']}>",
        "__del__": lambda self: None,
    }
    return type(cls.__name__, (cls,), body)


def client(cls: type, address: str, options: dict[str, Any]) -> Any:
    """A client that connects on first use, so that loading it never waits for the network."""
    obj = object.__new__(_stand_in(cls))
    vars(obj).update(address=address, options=options)
    return obj
