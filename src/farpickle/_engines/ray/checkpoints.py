"""Train's workers copy their files onto the same final names at once. Here each file is replaced whole.

Never the folder: the ranks merge their shards into it.
"""

from __future__ import annotations

import functools
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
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


def _copy_file(filesystem: Any, source: str, target: str) -> None:
    import shutil

    from farpickle._storage.atomic_file import write_for_engine

    # As a stream, Arrow would unpack a file whose name ends in .gz.
    with filesystem.open_input_file(source) as stream:

        def write(file: Any) -> None:
            stream.seek(0)
            shutil.copyfileobj(stream, file, _CHUNK)

        write_for_engine(target, write)


def _copied(filesystem: Any, source: str, target: str, copy: Callable[[str], object]) -> bool:
    """`copy` is Ray's own way, to a local folder. False if that has to write to the target itself."""
    from farpickle._storage.merging import merge_into

    arrow = sys.modules["pyarrow.fs"]
    filesystem, source = arrow._resolve_filesystem_and_path(source, filesystem)
    if filesystem.get_file_info(source).type == arrow.FileType.Directory:
        return merge_into(target, copy)
    _copy_file(filesystem, source, target)
    return True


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
        def copy(folder: str) -> None:
            own(source, folder, source_filesystem, sys.modules["pyarrow.fs"].LocalFileSystem(), **options)

        target = _local_path(destination_filesystem, os.fspath(destination))  # a download names none
        if target is None or not _copied(source_filesystem, source, target, copy):
            own(source, destination, source_filesystem, destination_filesystem, **options)

    patches.replace(storage, "_pyarrow_fs_copy_files", copy_files)
