"""Loads each input from memory and from files. Any exception but SystemError is a fair answer."""

import contextlib
import copyreg
import importlib
import io
import pathlib
import pkgutil
import sys
import uuid
import warnings

import farpickle
import farpickle._formats
from fuzz import samples, seeds
from fuzz.confinement import Confinement

# Hashing a tuple that holds one tuple twice, n levels deep, takes 2**n steps, with any unpickler.
DOUBLINGS = (b"2\x86", b"2\x87", b"2t")
MOST_DOUBLINGS = 8

confined = Confinement()
# BUILD can set attributes on a class. They are put back, so that a finding needs only its own input.
ORIGINALS = [(cls, dict(vars(cls))) for cls in (*samples.CLASSES, uuid.UUID, pathlib.PurePosixPath)]


class Pipe:
    """A file that can neither peek nor tell how much is left."""

    def __init__(self, data: bytes) -> None:
        file = io.BytesIO(data)
        self.read, self.readline = file.read, file.readline


class Persistent(farpickle.Unpickler):
    def persistent_load(self, key: object) -> object:
        return key


WAYS = [
    lambda data: farpickle.loads(data, buffers=[b"fixed", bytearray(b"free")]),
    lambda data: farpickle.load(io.BytesIO(data), encoding="bytes"),
    lambda data: farpickle.load(Pipe(data), encoding="latin-1"),
    lambda data: Persistent(io.BufferedReader(io.BytesIO(data), 16)).load(),
]


def restore_classes() -> None:
    for cls, original in ORIGINALS:
        now = vars(cls)
        for name in now.keys() - original.keys():
            type.__delattr__(cls, name)
        for name, value in original.items():
            if now.get(name) is not value:
                type.__setattr__(cls, name, value)


def load_every_way(data: bytes) -> None:
    if sum(map(data.count, DOUBLINGS)) > MOST_DOUBLINGS:
        return
    for load in WAYS:
        try:
            with confined():
                load(data)
        except SystemError:
            raise
        except Exception:
            pass
    restore_classes()
    vars(copyreg._reconstructor).clear()
    vars(copyreg.__newobj_ex__).clear()


def main() -> None:
    import atheris

    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda _: None  # a stream can give a class any __del__
    copyreg.add_extension(samples.__name__, "Plain", 1)
    # What farpickle imports on first use cannot be imported under confinement.
    for module in pkgutil.iter_modules(farpickle._formats.__path__, "farpickle._formats."):
        importlib.import_module(module.name)
    for stream in seeds.streams():
        with contextlib.suppress(farpickle.UnpicklingError):  # some need buffers or persistent_load
            farpickle.load(io.BytesIO(stream))
    atheris.Setup(sys.argv, load_every_way)
    atheris.Fuzz()
