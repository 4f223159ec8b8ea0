"""Dask, distributed and dask-ml."""

from __future__ import annotations

from types import ModuleType

from farpickle._engines import deep_copies
from farpickle._engines.dask import cluster, local, protocol, tokens
from farpickle._engines.patches import Patches


def _hook_incremental_search(module: ModuleType, patches: Patches) -> None:
    patches.replace(module, "deepcopy", deep_copies.deepcopy)


HOOKS = {
    "dask.base": tokens.hook_base,
    "dask.multiprocessing": local.hook,
    "dask.tokenize": tokens.hook,
    "dask_ml.model_selection._incremental": _hook_incremental_search,
    "dask_ml.model_selection.utils": deep_copies.hook_copy_module,
    "distributed.protocol.pickle": protocol.hook_dumps,
    "distributed.protocol.core": protocol.hook_messages,
    "distributed.client": cluster.hook,
    "sklearn.base": deep_copies.hook_copy_module,
}
OPTIONAL = HOOKS.keys() - {"distributed.protocol.pickle", "distributed.client"}
