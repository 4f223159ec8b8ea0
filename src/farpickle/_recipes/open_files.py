"""Which file a library has open, when all that it tells is the name that it was given."""

import os
import stat
from collections.abc import Callable, Iterator
from typing import Any

from farpickle._interruptions import ignoring
from farpickle._recipes.context import Context, Refusal
from farpickle._recipes.parts import once_per_walk

DELETED = " (deleted)"
_DESCRIPTORS = "/proc/self/fd"
_ADVICE = "Open it again by its absolute path, or send its contents."


def _open_paths() -> dict[str, set[str]]:
    """By their last part."""
    found: dict[str, set[str]] = {}
    for path, _ in open_files():
        found.setdefault(os.path.basename(path.removesuffix(DELETED)), set()).add(path)
    return found


def open_files() -> Iterator[tuple[str, bool]]:
    """Each path, and whether it is open for writing. None where the system does not tell."""
    for number in os.listdir(_DESCRIPTORS) if os.path.isdir(_DESCRIPTORS) else ():
        with ignoring(OSError):
            link = f"{_DESCRIPTORS}/{number}"
            yield os.readlink(link), bool(os.lstat(link).st_mode & stat.S_IWUSR)


def only_open_file(fits: Callable[[str], bool]) -> str | None:
    """For an object that keeps its file open, and does not tell the name."""
    found = {path for path, _ in open_files() if os.path.isfile(path)}
    found = set(filter(fits, found))
    return found.pop() if len(found) == 1 else None


def located(name: Any, context: Context) -> tuple[str, bool]:
    """An address as it is, or an absolute path; and whether that is a regular file."""
    if not isinstance(name, str | bytes | os.PathLike) or not name:
        raise Refusal("It was not opened by a path, or does not tell which.", _ADVICE)
    given = os.fsdecode(name)
    if "://" in given:
        return given, False
    path = os.path.abspath(given)
    real = os.path.realpath(path)
    open_paths = once_per_walk(context, _open_paths, _open_paths)
    candidates = open_paths.get(os.path.basename(real), set()) & {real, real + DELETED}
    if not os.path.isabs(given):  # the working directory may have changed since
        tail = os.sep + os.sep.join(part for part in os.path.normpath(given).split(os.sep) if part != "..")
        namesakes = open_paths.get(os.path.basename(tail), ())
        candidates |= {each for each in namesakes if each.removesuffix(DELETED).endswith(tail)}
    if any(each.endswith(DELETED) for each in candidates):
        raise Refusal("Its file was deleted or replaced after it was opened.", _ADVICE)
    if len(candidates) > 1:
        raise Refusal(f"Several open files have its relative path {given!r}.", _ADVICE)
    if candidates and real not in candidates:
        (path,) = candidates
    if not os.path.exists(path):
        raise Refusal(f"There is no file {path!r} from which to open it again.", _ADVICE)
    return path, os.path.isfile(path)
