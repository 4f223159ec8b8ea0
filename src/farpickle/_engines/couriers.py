"""Gets local modules to the workers that lack them.

The sender leaves a package's source where the engine's workers can fetch it, under its digest. A stream has
only the package's name and that digest, in a call that does nothing where farpickle has not been installed.
"""

from __future__ import annotations

import json
import sys
import zlib
from _thread import RLock
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from farpickle._by_value import local_modules
from farpickle._engines.patches import Patches
from farpickle._errors import this_python
from farpickle._forks import unlocked_in_children
from farpickle._interruptions import ignoring, is_interruption
from farpickle._send.imports import text_opcode
from farpickle.restore._definitions import received
from farpickle.restore._definitions.received import Source, top_of

_LISTENER = "_farpickle"  # an attribute of sys
# getattr(sys.__dict__, "get")("_farpickle", len)(TEXT)
_CALL = b"cbuiltins\ngetattr\n(csys\n__dict__\nVget\ntR(V%b\ncbuiltins\nlen\ntR(%%btR0" % _LISTENER.encode()
# A source checkout of one of these is no part of the user's project.
_ENGINES = ("dask", "distributed", "py4j", "pyspark", "ray")


class _Bundle(NamedTuple):
    digest: str
    opcodes: bytes
    specs: dict[str, object]  # of its modules. A reload gives a module a new one.


_bundles: dict[str, _Bundle] = {}  # by top-level package
_packed: dict[str, bytes] = {}  # by digest: what this process has made
_fetched: dict[str, list[Source]] = {}  # by digest
_announced: dict[str, str] = {}  # a package -> the digest that came with it last
_couriers: list[Courier] = []
_lock = unlocked_in_children(RLock())


def _opcodes(top: str, digest: str) -> bytes:
    return _CALL % text_opcode(f"{top} {digest}")


def _spec(name: str) -> object:
    return getattr(sys.modules.get(name), "__dict__", {}).get("__spec__")


def _bundle_with(module: str) -> _Bundle:
    """All of the package that is in use, so that one announcement is enough."""
    top = top_of(module)
    bundle = _bundles.get(top)
    if bundle and module in bundle.specs and all(_spec(name) is spec for name, spec in bundle.specs.items()):
        return bundle
    names = {module, *local_modules.loaded_below(top), *(bundle.specs if bundle else ())}
    inside = sorted(name for name in names if top_of(name) == top and local_modules.is_local(name))
    sources = sorted(local_modules.collect(inside))
    text = json.dumps(sources)
    digest = received.digest_of(text)
    _packed.setdefault(digest, zlib.compress(text.encode()))
    specs = {name: _spec(name) for name in (*inside, *(source.name for source in sources))}
    bundle = _bundles[top] = _Bundle(digest, _opcodes(top, digest), specs)
    return bundle


class Courier:
    """An engine's subclass has the four methods that come first."""

    def is_driver(self) -> bool:
        raise NotImplementedError

    def places(self) -> Iterable[Hashable]:
        """The clusters that this process can leave something with."""
        raise NotImplementedError

    def publish(self, place: Hashable, digest: str, packed: bytes) -> None:
        raise NotImplementedError

    def fetch(self, digest: str) -> bytes | None:
        raise NotImplementedError

    def __init__(self) -> None:
        self._published: set[tuple[Hashable, str]] = set()

    def start(self, patches: Patches) -> None:
        """From now on, this process fetches what a stream announces."""
        _couriers.append(self)
        patches.on_undo(lambda: _couriers.remove(self))
        setattr(sys, _LISTENER, _receive)

    def knows(self, module: str) -> bool:
        bundle = _bundles.get(top_of(module))
        return module in received.sources or (bundle is not None and module in bundle.specs)

    def announce(self, modules: list[str], announced: set[str]) -> bytes:
        opcodes = b""
        for module in modules:
            if (top := top_of(module)) in _ENGINES:
                continue
            if top in _announced and (module in received.sources or not self.is_driver()):
                digest, call = _announced[top], _opcodes(top, _announced[top])
            else:
                digest, call, _ = _bundle_with(module)
                self.flush()
            if digest not in announced:
                announced.add(digest)
                opcodes += call
        return opcodes

    def flush(self) -> None:
        """Publishes what has been made so far, perhaps before there was a cluster."""
        for place in self.places() if _packed else ():
            for digest, packed in list(_packed.items()):
                if (place, digest) not in self._published:
                    # The workers may well have the modules. One that lacks them will say so.
                    with ignoring(Exception):
                        self.publish(place, digest, packed)
                    self._published.add((place, digest))


def _fetch(top: str, digest: str) -> list[Source]:
    problem = "its source is not on the cluster"
    for courier in list(_couriers) if digest not in _fetched else ():
        try:
            packed = courier.fetch(digest)
        except Exception as error:
            if is_interruption(error):
                raise
            problem = f"its source could not be fetched ({error!r})"
        else:
            if packed is not None:
                _fetched[digest] = [Source(*fields) for fields in json.loads(zlib.decompress(packed))]
                break
    return _fetched.get(digest) or [local_modules.stuck(top, problem)]


def _with_advice(source: Source) -> Source:
    if source.kind != received.STUCK:
        return source
    text = f"No module named {source.name!r}, and it cannot travel: {source.text}."
    return source._replace(text=f"{text} Install it for {this_python()}.")


def _is_missing(source: Source, by_name: dict[str, Source]) -> bool:
    """A package that the worker has is its own as a whole, so that two versions are never mixed."""
    parts = source.name.split(".")
    names = (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    outermost = next(
        (name for name in names if by_name.get(name, source).kind != received.NAMESPACE), source.name
    )
    return not received.is_own(outermost)


def _receive(text: str) -> None:
    top, _, digest = text.partition(" ")
    if _announced.get(top) == digest:
        return
    if digest in _packed or received.is_own(top):
        _announced[top] = digest
        return
    by_name = {source.name: source for source in _fetch(top, digest)}
    missing = [_with_advice(source) for source in by_name.values() if _is_missing(source, by_name)]
    with _lock:
        if any(received.sources.get(source.name, source).digest != source.digest for source in missing):
            received.unload()  # all of them, since the others may hold parts of the old version
            _announced.clear()
        received.accept(missing)
        if digest in _fetched:
            _announced[top] = digest
