"""multiprocessing, and so concurrent.futures and everything else that is built on it.

The hooks run while `multiprocessing` is half imported, so no file here imports it at the top.
"""

from __future__ import annotations

from farpickle._engines.multiprocessing import calls, pickler, pools, processes, queues

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def _hook_pool(module: Any, patches: Patches) -> None:
    pools.hook(module, patches)
    calls.hook_pool(module, patches)


HOOKS = {
    "concurrent.futures.process": calls.hook_executor,
    "multiprocessing.pool": _hook_pool,
    "multiprocessing.process": processes.hook_start,
    "multiprocessing.queues": queues.hook,
    "multiprocessing.reduction": pickler.hook,
    "multiprocessing.spawn": processes.hook_preparation,
}
