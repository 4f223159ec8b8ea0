"""Train's workers copy their files onto the same final names at once. Here each file is replaced whole.

Never the folder: the ranks merge their shards into it.
"""

from __future__ import annotations

import functools
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._engines.patches import Patches

STORAGES = ("ray.train._internal.storage", "ray.train.v2._internal.execution.storage")
_CHUNK = 1 << 20


def _local_path(filesystem: Any, path: str) -> str | None:
    """None for remote storage, and for a subclass, which may do more than write."""
    arrow = sys.modules["pyarrow.fs"]
    if type(filesystem) is arrow.LocalFileSystem:
        return path
    if type(filesystem) is arrow.SubTreeFileSystem:
        return _local_path(filesystem.base_fs, filesystem.base_path + path)
    if type(filesystem) is arrow.PyFileSystem and type(filesystem.handler) is arrow.FSSpecHandler:
        wrapped, local = filesystem.handler.fs, sys.modules.get("fsspec.implementations.local")
        if local is not None and type(wrapped) is local.LocalFileSystem:
            return str(wrapped._strip_protocol(path))
    return None


def _copy_file(filesystem: Any, source: str, target: str, may_replace: bool = True) -> bool:
    import shutil

    from farpickle._checkpoint.atomic_file import write_for_engine

    # As a stream, Arrow would unpack a file whose name ends in .gz.
    with filesystem.open_input_file(source) as stream:

        def write(file: Any) -> None:
            stream.seek(0)
            shutil.copyfileobj(stream, file, _CHUNK)

        return write_for_engine(target, write, may_replace)


def _copy(filesystem: Any, source: str, target: str) -> None:
    arrow = sys.modules["pyarrow.fs"]
    filesystem, source = arrow._resolve_filesystem_and_path(source, filesystem)
    if filesystem.get_file_info(source).type != arrow.FileType.Directory:
        _copy_file(filesystem, source, target)
        return
    may_replace = True  # a mount that cannot rename is asked once
    for entry in filesystem.get_file_info(arrow.FileSelector(source, recursive=True)):
        path = os.path.join(target, os.path.relpath(entry.path, source or os.curdir))
        if entry.type == arrow.FileType.Directory:
            os.makedirs(path, exist_ok=True)
        elif entry.type == arrow.FileType.File:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            may_replace = _copy_file(filesystem, entry.path, path, may_replace)


def hook(storage: Any, patches: Patches) -> None:
    own = storage._pyarrow_fs_copy_files

    @functools.wraps(own)
    def copy_files(
        source: str,
        destination: str,
        source_filesystem: Any = None,
        destination_filesystem: Any = None,
        **options: Any,
    ) -> None:
        target = _local_path(destination_filesystem, os.fspath(destination))  # a download names none
        if target is None:
            own(source, destination, source_filesystem, destination_filesystem, **options)
        else:
            _copy(source_filesystem, source, target)

    patches.replace(storage, "_pyarrow_fs_copy_files", copy_files)
