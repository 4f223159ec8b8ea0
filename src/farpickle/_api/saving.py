"""save(): one walk that writes, checksums and perhaps compresses, now or in the background."""

from __future__ import annotations

import contextlib
import functools
import io
import operator
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from farpickle import _core
from farpickle._errors import CopyWarning
from farpickle._formats import meters
from farpickle._formats.checkpoint import catalog, header, index
from farpickle._formats.checkpoint.snapshots import Snapshot
from farpickle._formats.checkpoint.writing import ChunkWriter, Compression, part_of
from farpickle._send import SendPolicy, privacy
from farpickle._send.picklers import pickler_for
from farpickle._storage import urls
from farpickle._storage.atomic_file import AnyPath, atomic_file
from farpickle.restore._definitions import purposes

if TYPE_CHECKING:
    from concurrent.futures import Future

    from _typeshed import SupportsWrite

_WRITEBACK = 32 << 20  # bytes after which the disk is told to begin, so that the last sync has little to do


class Target(NamedTuple):
    open: Callable[[], contextlib.AbstractContextManager[Any]]
    name: str
    lane: Hashable  # saves with the same one land in order


@contextlib.contextmanager
def _flushed(file: Any) -> Iterator[Any]:
    # An unbuffered file may take only a part of what it is given.
    buffered = io.BufferedWriter(file) if isinstance(file, io.RawIOBase) else file
    try:
        yield buffered
        if hasattr(buffered, "flush"):
            buffered.flush()
    finally:
        if buffered is not file:
            buffered.detach()


def target_of(path: Any, storage_options: urls.Options, is_later: bool) -> Target:
    is_path = isinstance(path, str | bytes | os.PathLike) and not isinstance(path, io.IOBase)
    if hasattr(path, "write") and not is_path:
        return Target(functools.partial(_flushed, path), repr(getattr(path, "name", "a file")), id(path))
    store, name = urls.locate(path, storage_options)
    if store is not None:
        return Target(
            functools.partial(urls.whole_file, store, name), repr(name), (repr(store.protocol), name)
        )
    if is_later and name and not os.path.isabs(name):  # the program may change its folder meanwhile
        name = os.path.join(os.getcwd(), name)
    return Target(functools.partial(atomic_file, name), repr(name), os.path.realpath(name))


def _writing_to(file: Any, progress: Callable[[int], object]) -> Callable[[Any], None]:
    is_on_disk = type(getattr(file, "raw", None)) is io.FileIO
    done = 0

    def write(data: Any) -> None:
        nonlocal done
        file.write(data)
        before, done = done, done + len(data)
        if is_on_disk and done // _WRITEBACK > before // _WRITEBACK:
            _core.start_writeback(file)
        progress(done)

    return write


class Saver:
    """The keywords of save() that say what is written."""

    def __init__(
        self,
        findings: Callable[..., privacy.Stored] = privacy.Stored,
        /,
        *,
        compress: Compression = False,
        portable: bool = True,
        script_globals: Iterable[str] | bool = (),
        secrets: bool = False,
        protocol: int | None = None,
        buffer_callback: object = None,
        fix_imports: bool = True,
        by_value: bool = True,
        rebuild: bool = True,
        omit: Iterable[type | str] = (),
        standalone: bool = False,
        local_modules: bool = False,
    ) -> None:
        if buffer_callback is not None:
            raise ValueError("a checkpoint holds all of its buffers, so save() takes no buffer_callback")
        if isinstance(compress, str) and compress != "weights":
            raise ValueError(f"compress must be False, True or 'weights', not {compress!r}")
        self._compress = compress if compress == "weights" else bool(compress)
        self._findings = functools.partial(findings, privacy.chosen_globals(script_globals), secrets)
        is_highest = protocol is None or operator.index(protocol) < 0
        self._protocol = (
            pickle.HIGHEST_PROTOCOL if is_highest else min(protocol or 0, pickle.HIGHEST_PROTOCOL)
        )
        self._options: dict[str, Any] = {
            "protocol": protocol,
            "fix_imports": fix_imports,
            "by_value": by_value,
            "rebuild": rebuild,
            "omit": tuple(omit) if isinstance(omit, Iterator) else omit,
            "portable": portable,
            "standalone": standalone,
            "local_modules": local_modules,
        }

    def _walk(self, obj: object, sink: ChunkWriter | Snapshot, offset: int) -> bytes:
        """Returns the catalog."""
        policy = SendPolicy(
            purposes.CHECKPOINT,
            self._findings,
            follows_imports=True,
            alignment=index.ALIGNMENT,
            offset=offset,
            begin_buffer=lambda *described: sink.begin(part_of(*described)),
        )
        pickler_for(policy, sink, **self._options).dump(obj)
        return catalog.catalog_of(obj, is_whole=not self._options["omit"])

    def rehearse(self, obj: object) -> None:
        """Raises what saving would, and writes nothing."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", CopyWarning)
            self._walk(obj, ChunkWriter(len, b"", False), 0)

    def _now(self, obj: object, target: Target, start: bytes) -> None:
        with target.open() as file, meters.meter("Saving", None) as progress:
            writer = ChunkWriter(_writing_to(file, progress), start, self._compress)
            writer.finish(self._walk(obj, writer, len(start)))

    def _later(self, obj: object, target: Target, start: bytes, then: Callable[[], object]) -> Future[None]:
        from farpickle._api import background

        with background.room_for_a_copy() as room:
            room.callback((snapshot := Snapshot()).clear)
            listed = self._walk(obj, snapshot, len(start))
            held = room.pop_all()

        def job() -> None:
            with held, target.open() as file:
                writer = ChunkWriter(_writing_to(file, int), start, self._compress)
                snapshot.replay(writer)
                writer.finish(listed)
            then()

        return background.submit(target.lane, target.name, job)

    def save(
        self,
        obj: object,
        target: Target,
        wait: bool,
        fields: dict[str, Any] | None = None,
        then: Callable[[], object] = tuple,
    ) -> Future[None] | None:
        """`fields` go into the header. `then` is called once the file is durable."""
        more = {"compress": "weights"} if self._compress == "weights" else {}
        start = header.header(self._protocol, more | (fields or {}))
        if not wait:
            return self._later(obj, target, start, then)
        wait_for(target.lane)
        self._now(obj, target, start)
        then()
        return None


def wait_for(lane: Hashable) -> None:
    if wait := getattr(sys.modules.get("farpickle._api.background"), "wait_for", None):
        wait(lane)


def save(
    obj: object,
    path: AnyPath | SupportsWrite[bytes],
    *,
    compress: Compression = False,
    portable: bool = True,
    script_globals: Iterable[str] | bool = (),
    secrets: bool = False,
    wait: bool = True,
    storage_options: dict[str, Any] | None = None,
    protocol: int | None = None,
    buffer_callback: Callable[[pickle.PickleBuffer], object] | None = None,
    fix_imports: bool = True,
    by_value: bool = True,
    rebuild: bool = True,
    omit: Iterable[type | str] = (),
    standalone: bool = False,
    local_modules: bool = False,
) -> Future[None] | None:
    """Write `obj` as a checksummed pickle. Whatever happens, a path or URL has the old file or the new.

    With `wait=False` it copies the object, and returns a Future while the copy is being written.

    Text and data that the script's code only reads from its globals stay out, unless `script_globals`
    names them or is true. So does a credential that pickle would not have stored, unless `secrets` is true.
    """
    saver = Saver(
        compress=compress,
        portable=portable,
        script_globals=script_globals,
        secrets=secrets,
        protocol=protocol,
        buffer_callback=buffer_callback,
        fix_imports=fix_imports,
        by_value=by_value,
        rebuild=rebuild,
        omit=omit,
        standalone=standalone,
        local_modules=local_modules,
    )
    return saver.save(obj, target_of(path, storage_options, not wait), wait)
