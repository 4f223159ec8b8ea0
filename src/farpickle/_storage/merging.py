"""Adds many files to a folder that other writers add to as well. Each file is replaced whole."""

import functools
import os
import shutil
from collections.abc import Callable
from typing import BinaryIO

from farpickle._interruptions import ignoring
from farpickle._storage import scratch
from farpickle._storage.atomic_file import CannotReplace, renaming, require_writable, write_for_engine
from farpickle._storage.permissions import give_permissions, permissions_of
from farpickle._storage.retrying import retry


def _copy(path: str, file: BinaryIO) -> None:
    with open(path, "rb") as source:
        shutil.copyfileobj(source, file)


def _move(new: str, target: str) -> None:
    if os.path.islink(target):  # what it leads to may lie on another disk
        write_for_engine(target, functools.partial(_copy, new))
        return
    with ignoring(FileNotFoundError):
        status = os.stat(target)
        require_writable(target, status)
        give_permissions(new, permissions_of(target, status))
    with renaming(target):
        retry(lambda: os.replace(new, target), target)


def _move_all(top: str, target: str) -> None:
    for folder, _, names in os.walk(top):
        place = target + folder.removeprefix(top)
        os.makedirs(place, exist_ok=True)
        present = set(os.listdir(place))
        for name in names:
            new, final = f"{folder}{os.sep}{name}", f"{place}{os.sep}{name}"
            if name in present or os.name == "nt":
                _move(new, final)
            else:
                os.replace(new, final)


def _can_rename_in(folder: str) -> bool:
    open(probe := os.path.join(folder, "probe"), "wb").close()
    with ignoring(CannotReplace), renaming(folder):
        os.replace(probe, os.path.join(folder, "renamed"))
        return True
    return False


def merge_into(target: str, write: Callable[[str], object]) -> bool:
    """`write` fills a scratch folder. False, with nothing done, on a mount that cannot rename."""
    os.makedirs(target, exist_ok=True)
    scratch.sweep(target)
    name, descriptor = scratch.claim(os.path.join(target, "files"), scratch.create_folder)
    try:
        if not _can_rename_in(name):
            return False
        os.mkdir(files := os.path.join(name, "files"))
        write(files)
        scratch.require_whole(name, descriptor, target)
        _move_all(files, target)
        return True
    finally:
        scratch.remove(name)
        os.close(descriptor)
