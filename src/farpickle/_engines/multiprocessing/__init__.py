"""multiprocessing, and so concurrent.futures and everything else that is built on it.

The hooks run while `multiprocessing` is half imported, so no file here imports it at the top.
"""

from farpickle._engines.multiprocessing import pickler, pools, processes

HOOKS = {
    "multiprocessing.pool": pools.hook,
    "multiprocessing.process": processes.hook_start,
    "multiprocessing.queues": pickler.hook_queues,
    "multiprocessing.reduction": pickler.hook,
    "multiprocessing.spawn": processes.hook_preparation,
}
