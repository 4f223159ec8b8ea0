"""Which script this process runs, and whether it is the one that runs it."""

import os
import sys

_FIRST_PROCESS = os.getpid()


def script_origin(file: object) -> str | None:
    """The name by which a later run knows the script: without its folder, which may move."""
    if not isinstance(file, str) or file.startswith("<"):
        return None
    folder, name = os.path.split(file)
    return f"{os.path.basename(folder)}/{name}" if name == "__main__.py" else name


def is_worker() -> bool:
    """Whether the script was only imported here, or inherited through a fork."""
    if os.getpid() != _FIRST_PROCESS or getattr(sys.modules["__main__"], "__name__", None) != "__main__":
        return True
    process = sys.modules.get("multiprocessing.process")
    return process is not None and process.parent_process() is not None
