"""Lightning's default checkpoints keep torch.save's format. Ours can be loaded in their place."""

from __future__ import annotations

import contextlib
import functools
import io
import os

from farpickle._engines import deep_copies
from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from farpickle._engines.patches import Patches


def local_path(path: object) -> str | None:
    """The file that Lightning would mean by `path`, or None if it is remote."""
    import fsspec.core
    import fsspec.utils

    text = os.fspath(path) if isinstance(path, os.PathLike) else str(path)
    if "::" in text or fsspec.utils.get_protocol(text) not in ("file", "local"):
        return None
    return str(fsspec.core.url_to_fs(text)[1])


@contextlib.contextmanager
def in_place_of_a_link(path: str) -> Iterator[str]:
    """The name to save under. Writing through a linked last.ckpt would overwrite the best checkpoint."""
    if not os.path.islink(path):
        yield path
        return
    from farpickle._storage.retrying import retry

    beside = os.path.join(os.path.dirname(path), f".farpickle-{os.urandom(8).hex()}.tmp")
    try:
        yield beside
        retry(lambda: os.replace(beside, path), path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(beside)


def _serialized(checkpoint: object) -> io.BytesIO:
    """In memory, as Lightning has it: torch's writer hides a file's errors behind its own."""
    import torch

    try:
        torch.save(checkpoint, buffer := io.BytesIO())
    except Exception as error:
        if is_interruption(error):
            raise
    else:
        return buffer
    # Outside the handler, our error is not buried under pickle's.
    from farpickle._engines.lightning import private_pickle

    torch.save(checkpoint, buffer := io.BytesIO(), pickle_module=private_pickle)
    return buffer


def _is_ours(file: Any) -> bool:
    from farpickle._formats import checkpoint, compressed, reader_for, sources

    if not (hasattr(file, "seekable") and file.seekable()):
        return False
    head = sources.read_up_to(file, sources.HEAD)
    file.seek(-len(head), os.SEEK_CUR)
    return reader_for(head) in (checkpoint, compressed)


@contextlib.contextmanager
def opened_if_ours(source: Any) -> Iterator[Any]:
    """An open file if `source`, a path, a URL or a file, holds what farpickle.save wrote. Otherwise None."""
    from farpickle._storage import urls
    from farpickle._storage.reading import open_file

    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            store, path = urls.locate(source, None)
            if store is None:
                path = local_path(source) or path
                source = stack.enter_context(open_file(path)) if os.path.isfile(path) else None
            elif not os.fspath(source).startswith("http"):  # Lightning downloads those into torch's cache
                source = stack.enter_context(urls.opened(store, path)) if store.isfile(path) else None
        yield source if _is_ours(source) else None


def hook_resuming(module: Any, patches: Patches) -> None:
    """Each callback is given a deep copy of its saved state."""
    patches.replace(module, "deepcopy", deep_copies.deepcopy)


def hook_loading(module: Any, patches: Patches) -> None:
    own = module.pl_load

    @functools.wraps(own)
    def load(path_or_url: Any, map_location: Any = None, *args: Any, **options: Any) -> Any:
        with opened_if_ours(path_or_url) as file:
            if file is not None:
                from farpickle._engines.lightning import loading

                return loading.load(file, map_location, *args, **options)
        return own(path_or_url, map_location, *args, **options)

    patches.replace(module, "pl_load", load)


def hook_io(module: Any, patches: Patches) -> None:
    own = module._atomic_save

    @functools.wraps(own)
    def save(checkpoint: dict[str, Any], filepath: object) -> None:
        if (path := local_path(filepath)) is None:
            own(checkpoint, filepath)
            return
        from farpickle._storage.atomic_file import require_writable, write_for_engine

        if os.path.isfile(path) and not os.path.islink(path):
            try:
                require_writable(path, os.stat(path))
            except PermissionError:  # Lightning's own save decides what becomes of such a file
                own(checkpoint, filepath)
                return
        buffer = _serialized(checkpoint)
        with in_place_of_a_link(path) as name:
            write_for_engine(name, lambda file: file.write(buffer.getbuffer()))

    patches.replace(module, "_atomic_save", save)
    hook_loading(module, patches)
