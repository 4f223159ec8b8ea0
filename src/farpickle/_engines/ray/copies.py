"""Tune deep-copies param_space and each trial's config, on the driver and on the workers."""

from __future__ import annotations

import copy
import sys

from farpickle._engines.deep_copies import CopyModule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from farpickle._engines.patches import Patches

# Modules that copy a config too, and that `import ray.tune` need not import.
IMPORTED_APART = (
    "ray._private.dict",
    "ray.train.base_trainer",
    "ray.tune.search.ax.ax_search",
    "ray.tune.search.bohb.bohb_search",
    "ray.tune.search.hyperopt.hyperopt_search",
    "ray.tune.search.zoopt.zoopt_search",
)


def hook_module(module: ModuleType, patches: Patches) -> None:
    if vars(module).get("copy") is copy:
        patches.replace(module, "copy", CopyModule())


def hook(patches: Patches) -> None:
    for name, module in list(sys.modules.items()):
        if name.startswith("ray.tune.") and module is not None:
            hook_module(module, patches)
