"""Read-only LMDB environments. Streams name these functions, so they cannot change."""

import errno
import os
import threading
import weakref
from typing import Any

from farpickle._forks import unlocked_in_children

# LMDB allows a process to open each environment only once.
opened: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_opening = unlocked_in_children(threading.Lock())


def environment(path: str, options: dict[str, Any]) -> Any:
    import lmdb

    data = os.path.join(path, "data.mdb") if options["subdir"] else path
    if not os.path.isfile(data):
        raise FileNotFoundError(errno.ENOENT, "The sender's LMDB database is not here", data)
    with _opening:
        try:
            opened[path].flags()
            return opened[path]
        except (KeyError, lmdb.Error):  # never opened, or closed since
            found = opened[path] = lmdb.open(path, readonly=True, create=False, **options)
            return found
