"""inspect and loads share one decoder, so they agree on where a stream ends and what it names."""

import collections
import io
import pickle
import random

import pytest

import farpickle
from farpickle._inspect.report import Report
from tests.support import every_protocol


class Inert(dict):
    """Stands for every global, and takes whatever a stream does to it."""

    __hash__ = object.__hash__

    def __new__(cls, *args, **kwargs):
        return dict.__new__(cls)

    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, *args):
        return Inert()

    append = extend = add = __setstate__ = __call__


class Recording(farpickle.Unpickler):
    def find_class(self, module, name):
        self.names.add((module, name))
        return Inert

    def persistent_load(self, key):
        return Inert()


def mutated(data, generator):
    at, byte = generator.randrange(len(data)), bytes([generator.choice(data)])
    return data[:at] + generator.choice([byte, b"", byte + data[at : at + 1]]) + data[at + 1 :]


@every_protocol
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of an escape in a mutated string
def test_inspect_accepts_what_loads_and_lists_all_that_it_names(protocol):
    shared = ["text", 2**70, 1.5, b"raw"]
    value = [shared, {"key": shared}, collections.OrderedDict(a=(1, 2)), {1}, range(3), collections.deque]
    stream, generator, loaded = pickle.dumps(value, protocol, fix_imports=False), random.Random(protocol), 0
    for _ in range(1500):
        data = mutated(stream, generator)
        unpickler = Recording(file := io.BytesIO(data), fix_imports=False, encoding="latin-1")
        unpickler.names = set()
        try:
            unpickler.load()
        except Exception:
            continue
        loaded += 1
        report = Report(io.BytesIO(data[: file.tell()]))
        assert report.contents.scan.pickles >= 1, data
        assert report.errors == [] or protocol >= 4, data  # the rest of a frame may follow an early STOP
        assert len(report.contents.imports) >= len(unpickler.names), data
    assert loaded > 100


@every_protocol
def test_both_call_every_cut_a_cut(protocol):
    stream = pickle.dumps([{"key": 2**70}, "text" * 80, b"raw", 1.5], protocol)
    for length in range(1, len(stream)):
        with pytest.raises(pickle.UnpicklingError, match="cut short"):
            farpickle.loads(stream[:length])
        assert "cut short" in Report(io.BytesIO(stream[:length])).errors[0]
