"""Values that are written without their reducers arrive as pickle would bring them."""

import collections
import dataclasses
import datetime as dt
import decimal
import functools
import itertools
import pathlib
import pickle
import struct
import sys
import uuid

import pytest

import farpickle
from tests.support import every_protocol


class Rooted(pathlib.PurePosixPath):
    pass


class Call:
    def __init__(self, function, arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


def reordered():
    mapping = collections.OrderedDict(a=1, b=[2], c=3, d=4)
    mapping.move_to_end("a")
    del mapping["c"]
    return mapping


VALUES = [
    collections.OrderedDict(),
    collections.OrderedDict(b=[1], a=collections.OrderedDict(z=None)),
    reordered(),
    collections.defaultdict(list, a=[1]),
    pathlib.PurePosixPath("/a/é") / "b" / ("c" * 300),
    pathlib.PureWindowsPath("C:/a", "b"),
    pathlib.PurePosixPath(*"x" * 100),
    pathlib.Path(),
    Rooted("/a"),
    dt.datetime(2024, 1, 2, 3, 4, 5, 6, dt.timezone.utc, fold=1),
    dt.time(1, 2, fold=1),
    dt.date.max,
    dt.timedelta.min,
    decimal.Decimal("-1.50E+7"),
    uuid.UUID(int=2**128 - 1),
    uuid.UUID(int=1, is_safe=uuid.SafeUUID.safe),
]


@every_protocol
def test_same_as_pickle_on_first_and_later_meetings(protocol):
    values = VALUES + pickle.loads(pickle.dumps(VALUES)) + VALUES
    expected = pickle.loads(pickle.dumps(values, protocol))
    for loads in (pickle.loads, farpickle.loads):
        copies = loads(farpickle.dumps(values, protocol))
        assert repr(copies) == repr(expected)
        assert [copy.is_safe for copy in copies[-2:]] == [value.is_safe for value in VALUES[-2:]]
        assert all(first is again for first, again in zip(copies, copies[-len(VALUES) :], strict=False))


@pytest.mark.parametrize("cls", [pathlib.PurePosixPath, type(pathlib.Path()), Rooted])
def test_loaded_path_is_what_its_constructor_makes(cls):
    def slots(path):
        names = [name for base in cls.__mro__ for name in vars(base).get("__slots__", ())]
        return type(path), [getattr(path, name, None) for name in names], str(path), hash(path)

    pieces = ["/", "//", "", ".", "..", "a", "é/b", "c/", "/d", cls("e")]
    for size in range(4):
        for parts in itertools.product(pieces, repeat=size):
            stream = pickle.dumps(Call(cls, parts))
            assert slots(farpickle.loads(stream)) == slots(pickle.loads(stream)), parts


def test_patched_constructor_of_a_path_is_called(monkeypatch):
    stream, calls = pickle.dumps(pathlib.PurePosixPath("a")), []
    farpickle.loads(stream)
    usual = pathlib.PurePath.__new__
    patched = functools.wraps(usual)(lambda *arguments: calls.append(arguments) or usual(*arguments))
    monkeypatch.setattr(pathlib.PurePath, "__new__", staticmethod(patched))
    farpickle.loads(stream)
    assert calls == [(pathlib.PurePosixPath, "a")]


@every_protocol
def test_numpy_numbers_keep_their_type_and_bits(protocol):
    np = pytest.importorskip("numpy")
    values = [np.dtype(code).type(limit) for code in "bBhHiIlLqQ" for limit in (0, np.iinfo(code).max)]
    values += [kind(number) for kind in (np.float32, np.float64) for number in (0.1, -0.0, np.inf, 1e-45)]
    values += [np.int64(-(2**63)), np.frombuffer(struct.pack("<I", 0x7FA00001), "<f4")[0]]
    copies = pickle.loads(farpickle.dumps(values, protocol))
    assert [(c.dtype, c.tobytes()) for c in copies] == [(v.dtype, v.tobytes()) for v in values]


@pytest.mark.parametrize("length", [5, 63, 64, 200, 20_000, 70_000])
@pytest.mark.parametrize("letter", "éж🙂")
def test_text_gives_the_same_bytes_once_it_keeps_its_utf8(letter, length):
    text = letter * length
    fresh = farpickle.dumps([text])
    pickle.dumps(text)
    assert farpickle.dumps([text]) == fresh
    assert farpickle.loads(fresh) == [text]


@every_protocol
def test_dataclass_by_value_and_slots_at_every_protocol(protocol):
    @dataclasses.dataclass(slots=True)
    class Local:
        sizes: list = dataclasses.field(default_factory=list)

    assert farpickle.loads(farpickle.dumps(Local([1]), protocol)) == Local([1])


@pytest.mark.parametrize("size", [5, 6, 11, 200, 2500])
@pytest.mark.parametrize("last_key", ["last", 7, (1, "b")])
def test_a_loaded_ordered_dict_goes_on_working(size, last_key):
    original = collections.OrderedDict((f"key {n}", [n]) for n in range(size - 1))
    original[last_key] = None
    copy = farpickle.loads(farpickle.dumps(original))
    for mapping in original, copy:
        mapping.move_to_end("key 1")
        mapping.move_to_end(last_key, last=False)
        del mapping["key 2"]
        mapping.update((n + 0.5, n) for n in range(size))
        mapping.popitem()
    assert list(copy.items()) == list(original.items())


@pytest.mark.parametrize("size", [8, 9, 1000, 2500])
def test_a_loaded_list_owns_each_item_once(size):
    data = pickle.dumps([[n] for n in range(size)])
    ours, theirs = farpickle.loads(data), pickle.loads(data)
    assert ours == theirs
    assert list(map(sys.getrefcount, ours)) == list(map(sys.getrefcount, theirs))
