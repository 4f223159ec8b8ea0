"""Runs a call again and again, with each of its allocations failing in turn."""

import _testcapi
import gc
import io
import itertools
import re

import farpickle
from farpickle import _core
from tests.core import kinds
from tests.core.leaks import assert_no_leak

# Some failures are survived, so one success does not show that the last allocation has been passed.
SUCCESSES_AT_THE_END = 25
# What CPython raises in place of MemoryError, in marshal, on leaving a function and in type.__setattr__;
# and what torch raises.
MISREPORTED = re.compile(
    "unmarshallable object|<function .* returned NULL|error return without exception"
    "|type object 'Local' has no attribute|Failed to allocate a"
)


def starved(index, call, argument):
    _testcapi.set_nomemory(index, index + 1)
    try:
        return call(argument)
    finally:
        _testcapi.remove_mem_hooks()


def sweep(make, call, check):
    """`call(make())` must raise MemoryError, or give what `check(argument, result)` accepts."""
    successes = 0
    for index in itertools.count():
        argument = make()
        _core.forget_plans()
        gc.collect()  # also empties the free lists, which would hide allocations
        try:
            result = starved(index, call, argument)
        except Exception as error:
            if not isinstance(error, MemoryError) and not MISREPORTED.match(str(error)):
                error.add_note(f"when allocation {index} failed")
                raise
            successes = 0
            continue
        assert check(argument, result), f"the result is wrong when allocation {index} fails"
        successes += 1
        if successes == SUCCESSES_AT_THE_END:
            assert index >= successes, "no allocation failed"
            return


class Pipe:
    """A file that can neither peek nor tell how much is left."""

    def __init__(self, data=b""):
        self.pieces = []
        self.write = self.pieces.append
        self.data, self.position = data, 0

    def read(self, size):
        start, self.position = self.position, self.position + size
        return self.data[start : self.position]

    def readline(self):
        return self.read(self.data.index(b"\n", self.position) + 1 - self.position)


class Watchful(farpickle.Pickler):
    def persistent_id(self, obj):
        return None

    def reducer_override(self, obj):
        return NotImplemented


def dump(obj, protocol):
    file = Pipe()
    farpickle.dump(obj, file, protocol)
    return b"".join(file.pieces)


def dump_with_pickler(obj, protocol):
    file = Pipe()
    Watchful(file, protocol).dump(obj)
    return b"".join(file.pieces)


def load(data):
    return farpickle.load(io.BytesIO(data))


def load_with_unpickler(data):
    return farpickle.Unpickler(Pipe(data)).load()


def sweep_writer(write, make, protocol):
    sweep(make, lambda obj: write(obj, protocol), lambda obj, data: data == write(obj, protocol))


def sweep_reader(read, make, protocol):
    def check(data, obj):
        return farpickle.dumps(obj) == farpickle.dumps(read(data))

    sweep(lambda: farpickle.dumps(make(), protocol), read, check)


def sweep_all(make):
    for protocol in kinds.KINDS[make]:
        is_default = protocol == farpickle.DEFAULT_PROTOCOL
        sweep_writer(farpickle.dumps, make, protocol)
        sweep_reader(farpickle.loads, make, protocol)
        if is_default or protocol == 0:  # frames, and lines
            sweep_reader(load_with_unpickler, make, protocol)
        if is_default:
            sweep_writer(dump, make, protocol)
            sweep_reader(load, make, protocol)
        # Under persistent_id these go through code that mishandles a failed allocation: NumPy's reducer,
        # and the interpreter as it runs the recipe (3.11 leaks at a cell, and at a `*`).
        if is_default and make not in (kinds.arrays, kinds.exceptions):
            sweep_writer(dump_with_pickler, make, protocol)


def main(kind):
    make = getattr(kinds, kind)
    for protocol in kinds.KINDS[make]:  # imports must not fail half way
        load(farpickle.dumps(make(), protocol))
    gc.collect()
    gc.freeze()
    assert_no_leak(lambda: sweep_all(make), kind)


def main_for_tensors():
    """Torch hides some failures, and its reducer then writes other bytes. So values are compared."""
    import torch

    def make():
        whole = torch.arange(6.0)
        return [whole, whole[1:], torch.nn.Parameter(torch.ones(2))]

    def is_right(tensors):
        return repr(tensors) == expected and tensors[0][1:].data_ptr() == tensors[1].data_ptr()

    def sweep_both():
        sweep(make, farpickle.dumps, lambda _, data: is_right(farpickle.loads(data)))
        sweep(lambda: stream, farpickle.loads, lambda _, tensors: is_right(tensors))

    expected, stream = repr(make()), farpickle.dumps(make())
    load(stream)
    gc.collect()
    gc.freeze()
    assert_no_leak(sweep_both, "tensors")
