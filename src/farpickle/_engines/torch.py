"""torch's object collectives, and the ranks that torchrun starts. The rest goes through multiprocessing."""

from __future__ import annotations

import functools
import pickle

import farpickle
from farpickle import _engines
from farpickle._by_value.modules import is_registered_by_value
from farpickle._engines import script, tasks
from farpickle._engines.children import hooked_environment
from farpickle._send import SendPolicy
from farpickle.restore._definitions import purposes
from farpickle.restore._definitions.programs import SCRIPT_NAMES, main_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


def _every_rank_has(module: str, qualname: str) -> bool:
    if module not in SCRIPT_NAMES:
        return not is_registered_by_value(module)  # ranks run one program, and load the same files
    return script.every_run_defines(qualname.partition(".")[0])


def _rank_keeps(namespace: dict[str, Any], name: str) -> bool:
    return namespace is main_globals() and name not in namespace


class _RankPickler(tasks.Pickler):
    send_policy = SendPolicy(purposes.TASK, receiver_has=_every_rank_has, receiver_keeps=_rank_keeps)

    def __init__(self, file: Any, protocol: int | None = None, *args: Any, **options: Any) -> None:
        super().__init__(file, pickle.DEFAULT_PROTOCOL if protocol is None else protocol, *args, **options)


def _hook_collectives(c10d: Any, patches: Patches) -> None:
    if c10d._pickler is pickle.Pickler:  # or else the user has chosen another
        patches.replace(c10d, "_pickler", _RankPickler)
    if c10d._unpickler is pickle.Unpickler:
        patches.replace(c10d, "_unpickler", farpickle.Unpickler)


def _hook_torchrun(module: Any, patches: Patches) -> None:
    own = module.SubprocessHandler._popen

    @functools.wraps(own)
    def popen(self: object, args: tuple[str, ...], env: dict[str, str]) -> Any:
        return own(self, args, hooked_environment(env, _engines.installed()))

    patches.replace(module.SubprocessHandler, "_popen", popen)


HOOKS = {
    "torch.distributed.distributed_c10d": _hook_collectives,
    "torch.distributed.elastic.multiprocessing.subprocess_handler.subprocess_handler": _hook_torchrun,
}
