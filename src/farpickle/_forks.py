"""Most of farpickle is imported on first use, and a fork may come while another thread is doing that.

That thread does not exist in the child, so its import would never end, and the child's own would wait for it.
"""

from __future__ import annotations

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What farpickle imports by itself. These can be imported a second time.
_OURS = frozenset({"farpickle", "backports", "tqdm", "xxhash", *sys.stdlib_module_names})


def _forget_module(name: str) -> None:
    if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
        # A package gets its submodules as attributes only while they are being imported.
        for known in [known for known in sys.modules if known == name or known.startswith(f"{name}.")]:
            del sys.modules[known]


def _abandon_other_threads_imports() -> None:
    locks = sys.modules["_frozen_importlib"]._module_locks
    for name, reference in list(locks.items()):
        lock = reference()
        is_abandoned = lock is not None and lock.owner != _thread.get_ident()
        if is_abandoned and name.partition(".")[0] in _OURS:
            del locks[name]
            _forget_module(name)


def unlocked_in_children(lock: Any) -> Any:
    """The thread that holds it at a fork does not exist in the child."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lock._at_fork_reinit)
    return lock


def guard() -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_abandon_other_threads_imports)
