"""Ray. Core's serializer also carries Tune, Train, Data and Dask-on-Ray."""

from __future__ import annotations

from farpickle._engines.ray import checkpoints, copies, errors, exports, graphs, running
from farpickle._engines.ray.courier import courier
from farpickle._engines.ray.serializer import Serializer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def _hook_core(ray: Any, patches: Patches) -> None:
    Serializer(ray.cloudpickle).hook(patches)
    patches.optional("Ray's diagnosis of errors", lambda part: errors.hook(ray, part))
    exports.hook(ray, patches)
    courier.start(patches)
    patches.optional("what Ray has exported so far", lambda _: running.catch_up(ray))


def _hook_tune(module: Any, patches: Patches) -> None:
    copies.hook(patches)
    patches.optional("Tune's diagnosis of errors", errors.hook_tune)


HOOKS = {
    "ray": _hook_core,
    "ray.dag.py_obj_scanner": graphs.hook,
    "ray.tune": _hook_tune,
    **dict.fromkeys(copies.IMPORTED_APART, copies.hook_module),
    **dict.fromkeys(checkpoints.STORAGES, checkpoints.hook),
}
OPTIONAL = HOOKS.keys() - {"ray"}
