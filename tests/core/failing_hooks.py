"""Runs a dump or a load again and again, with each call of a user's hook raising in turn."""

import functools
import io
import itertools
import pickle

import farpickle
from tests.core import kinds
from tests.core.leaks import assert_no_leak


class HookError(Exception):
    pass


class Fuse:
    """Counts the calls of all hooks, and raises at the chosen one."""

    def __init__(self):
        self.error, self.calls_left, self.blown = HookError, -1, set()

    def __call__(self, hook):
        self.calls_left -= 1
        if self.calls_left == -1:
            self.blown.add(hook)
            raise self.error(hook)


fuse = Fuse()


def hook(function):
    @functools.wraps(function)
    def fused(*args, **keywords):
        fuse(function.__name__)
        return function(*args, **keywords)

    return fused


@hook
def rebuild(*args):
    return Collection()


@hook
def set_state(obj, state):
    obj.state = state


@hook
def items(values):
    for value in values:
        fuse("__next__")
        yield value


class Collection:
    @hook
    def __reduce__(self):
        return rebuild, ([1],), [2], items([[3], [4]]), items([("key", [5])]), set_state

    @hook
    def extend(self, values):
        pass

    @hook
    def __setitem__(self, key, value):
        pass


class Stateful:
    @hook
    def __new__(cls, *args):
        return super().__new__(cls)

    @hook
    def __getnewargs__(self):
        return ([1],)

    @hook
    def __getstate__(self):
        return {"value": [2]}

    @hook
    def __setstate__(self, state):
        pass


class Key:
    __slots__ = ("value",)

    @hook
    def __hash__(self):
        return 0

    @hook
    def __eq__(self, other):
        return False

    @hook
    def __setattr__(self, name, value):
        super().__setattr__(name, value)


class Registered:
    pass


@hook
def registered_reducer(obj):
    return list, ([1],)


class Writer(farpickle.Pickler):
    @hook
    def persistent_id(self, obj):
        return ["id"] if obj is ... else None

    @hook
    def reducer_override(self, obj):
        return NotImplemented


class Reader(farpickle.Unpickler):
    @hook
    def persistent_load(self, key):
        return key

    @hook
    def find_class(self, module, name):
        return super().find_class(module, name)


class File:
    def __init__(self, data=b""):
        self.file = io.BytesIO(data)
        for name in ("read", "readinto", "readline", "write"):
            setattr(self, name, hook(getattr(self.file, name)))


@hook
def buffer_callback(buffer):
    return False


def sample():
    key = Key()
    key.value = [1]
    keyed = [{key: [1], Key(): [2]}, {Key(), Key()}, frozenset([Key()])]
    inner = kinds.Plain(parts=(Collection(), Stateful(), Registered()), keyed=keyed)
    return [{"inner": inner}, bytes(70_000), pickle.PickleBuffer(b"buffer"), lambda: key]


def sweep(call, error):
    """`call` must raise the hook's own exception, and work when no hook raises."""
    for index in itertools.count():
        fuse.error, fuse.calls_left = error, index
        try:
            call()
        except error:
            continue
        finally:
            calls_left, fuse.calls_left = fuse.calls_left, -1
        assert calls_left >= 0, f"the exception of call {index} was swallowed"
        return


def main():
    """Returns the names of the hooks that raised."""
    farpickle.register(Registered, registered_reducer)
    obj = sample()
    plain, file = farpickle.dumps(obj), io.BytesIO()
    Writer(file, buffer_callback=buffer_callback).dump([..., obj])
    text = farpickle.dumps([Stateful, "text" * 200, Stateful()], 0)
    calls = {
        "dumps": lambda: farpickle.dumps(obj, buffer_callback=buffer_callback),
        "dump": lambda: farpickle.dump(obj, File()),
        "Pickler": lambda: Writer(File()).dump([..., obj]),
        "loads": lambda: farpickle.loads(plain),
        "load": lambda: (farpickle.load(File(plain)), farpickle.load(File(text))),
        "Unpickler": lambda: Reader(File(file.getvalue()), buffers=items([b"buffer"])).load(),
    }
    for (name, call), error in itertools.product(calls.items(), [HookError, KeyboardInterrupt]):
        assert_no_leak(functools.partial(sweep, call, error), f"{name} with {error.__name__}")
    return fuse.blown
