"""The ranks that strategy="ddp" starts as `python script.py`. ddp_spawn goes through multiprocessing."""

from __future__ import annotations

import os
import subprocess

from farpickle import _engines
from farpickle._engines.children import hooked_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches


class _Subprocess:
    """Stands in for the subprocess module in a launcher, and nowhere else."""

    def __getattr__(self, name: str) -> Any:
        return getattr(subprocess, name)

    def Popen(self, command: list[str], env: dict[str, str] | None = None, **options: Any) -> Any:
        environment = hooked_environment(os.environ if env is None else env, _engines.installed())
        return subprocess.Popen(command, env=environment, **options)


def hook(launcher: Any, patches: Patches) -> None:
    patches.replace(launcher, "subprocess", _Subprocess())
