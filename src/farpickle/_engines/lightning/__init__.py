"""Lightning's launchers and its default checkpoints, under each of its package names."""

from farpickle import _engines
from farpickle._engines.lightning import checkpoints, launchers

_BY_LAST_NAME = {
    "call": checkpoints.hook_resuming,
    "saving": checkpoints.hook_loading,
    "subprocess_script": launchers.hook,
    "torch_io": checkpoints.hook_io,
}

HOOKS = {name: _BY_LAST_NAME[name.rpartition(".")[2]] for name in _engines.ENGINES["lightning"]}
