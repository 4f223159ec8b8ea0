"""Loads each input safely. An import, an opened file, an exec or a socket is a finding, as is a SystemError.

The libraries import their own modules on first use, so the seeds are loaded once before anything is watched.
"""

import collections
import contextlib
import datetime
import fractions
import gzip
import importlib
import io
import os
import pickle
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import farpickle
from farpickle import _trust

_WATCHED = (
    "import",
    "open",
    "exec",
    "compile",
    "socket.",
    "os.",
    "subprocess.",
    "ctypes.",
    "shutil.",
    "mmap.",
)
_MAX_BYTES = 1 << 20
_is_watching = False


def _objects() -> Iterator[Any]:
    import numpy
    import pandas
    import torch
    from scipy import sparse
    from sklearn import neighbors, tree

    grid = numpy.arange(6.0).reshape(3, 2)
    yield [collections.defaultdict(list, a=[1]), collections.deque([1]), fractions.Fraction(1, 3), slice(1)]
    yield [datetime.datetime(2024, 1, 2, tzinfo=datetime.timezone.utc), {1}, bytearray(b"a"), ValueError(1)]
    yield [grid, grid.T, grid[0, 0], numpy.array([None, grid[0]], object), numpy.zeros(1, "u1,O,M8[D]")]
    yield [numpy.ma.masked_less(grid, 2), numpy.random.default_rng(1)]
    yield [sparse.csr_array(grid), sparse.coo_array(grid)]
    yield pandas.DataFrame({"a": grid[:, 0], "b": pandas.Categorical([1, 2, 1])})
    yield [
        weights := torch.arange(4.0),
        weights[1:],
        torch.nn.Parameter(torch.ones(1)),
        torch.eye(2).to_sparse(),
    ]
    yield torch.nn.Linear(1, 1)
    yield tree.DecisionTreeRegressor().fit(grid, [0, 1, 1])
    yield neighbors.KDTree(grid, leaf_size=1)


def seeds() -> Iterator[bytes]:
    import joblib
    import torch

    def torch_before_1_6(obj: Any, file: Any) -> None:
        torch.save(obj, file, _use_new_zipfile_serialization=False)

    def unchecked_archive(obj: Any, file: Any) -> None:
        """With checksums, no changed byte would reach the machine."""
        torch.serialization.set_crc32_options(False)
        torch.save(obj, file)

    for obj in _objects():
        for write in (pickle.dump, farpickle.dump, joblib.dump, torch_before_1_6, unchecked_archive):
            write(obj, file := io.BytesIO())
            yield file.getvalue()
    yield gzip.compress(pickle.dumps([1], 0))
    yield b"cos\nmkdir\n(Vmarker\ntR."


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _is_watching and event.startswith(_WATCHED) and not _is_the_loaders_own(event, arguments):
        os.write(2, f"A safe load has caused {event}{arguments!r:.300}\n".encode())
        os.abort()


def _is_the_loaders_own(event: str, arguments: tuple[Any, ...]) -> bool:
    """A module on the list that this version lacks, and the literal_eval in NumPy's parser of dtypes."""
    if event == "import":
        return arguments[0].partition(".")[0] in _trust.LIBRARIES and _listed(arguments[0])
    return event == "compile" and sys._getframe(2).f_globals.get("__name__") == "ast"


def _listed(module: str) -> bool:
    return any(home == module for home, _ in _trust._file_for(module).NAMES)


def try_one(data: bytes) -> None:
    global _is_watching
    for load in (
        lambda: farpickle.untrusted(data, max_bytes=_MAX_BYTES),
        lambda: farpickle.safe_loads(data, max_bytes=_MAX_BYTES),
        lambda: farpickle.safe_load(
            io.BytesIO(data), max_bytes=_MAX_BYTES, placeholders=True, encoding="latin1"
        ),
    ):
        _is_watching = True
        try:
            load()  # type: ignore[no-untyped-call]
        except SystemError:
            raise
        except Exception:
            pass
        finally:
            _is_watching = False


def _import_everything() -> None:
    for package in (farpickle._formats, farpickle._load, _trust):  # type: ignore[attr-defined]
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for home in {home for home, _ in getattr(importlib.import_module(module.name), "NAMES", ())}:
                with contextlib.suppress(ImportError):
                    importlib.import_module(home)
    zstd = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    for name in ("bz2", "encodings.cp437", "lz4.frame", "lzma", "xxhash", zstd):  # for the containers
        importlib.import_module(name)
    for seed in seeds():
        with contextlib.suppress(farpickle.UntrustedError):
            farpickle.safe_load(io.BytesIO(seed))


def main() -> None:
    import atheris

    warnings.simplefilter("ignore")
    importlib.import_module("farpickle._formats")
    _import_everything()
    sys.addaudithook(_audit)
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
