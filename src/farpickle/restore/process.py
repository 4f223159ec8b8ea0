"""What each process has one of. Streams name these functions, so they cannot change."""

import sys
from typing import Any

from farpickle.restore.omitted import Omitted


def get_ipython() -> Any:
    """The receiver's own notebook shell, or Omitted where it has none."""
    module = sys.modules.get("IPython.core.interactiveshell")
    if module is not None and module.InteractiveShell.initialized():
        return module.InteractiveShell.instance()
    return Omitted("The IPython shell", "does not run in this process")


def shell_method(name: str) -> Any:
    shell = get_ipython()
    return shell if type(shell) is Omitted else getattr(shell, name)
