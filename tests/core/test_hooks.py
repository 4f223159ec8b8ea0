"""The ways to customize pickle and cloudpickle work the same here."""

import collections
import copyreg
import fractions
import io
import pickle
import types

import pytest

import farpickle
from tests.support import every_protocol, round_trip

both_picklers = pytest.mark.parametrize("base", [farpickle.Pickler, farpickle.CloudPickler])


class Plain:
    pass


def written(pickler_class, obj, **attributes):
    file = io.BytesIO()
    pickler = pickler_class(file)
    for name, value in attributes.items():
        setattr(pickler, name, value)
    pickler.dump(obj)
    return file.getvalue()


def set_doubled(obj, state):
    obj.value = 2 * state


@both_picklers
def test_reducer_override_sees_instances_classes_and_functions(base):
    class Writer(base):
        def reducer_override(self, obj):
            if isinstance(obj, Plain) or obj is Plain or obj is set_doubled:
                return str, (type(obj).__name__,)
            return NotImplemented

    data = written(Writer, [Plain(), Plain, set_doubled, 1])
    assert farpickle.loads(data) == ["Plain", "type", "function", 1]


@both_picklers
def test_reducer_override_that_declines_leaves_code_by_value_on(base):
    class Writer(base):
        def reducer_override(self, obj):
            return NotImplemented

    assert farpickle.loads(written(Writer, lambda: 42))() == 42


def test_reducer_override_can_defer_to_its_base_as_with_cloudpickle():
    class Writer(farpickle.CloudPickler):
        def reducer_override(self, obj):
            return (int, (7,)) if isinstance(obj, Plain) else super().reducer_override(obj)

    number, function = farpickle.loads(written(Writer, [Plain(), lambda: 42]))
    assert (number, function()) == (7, 42)


@both_picklers
def test_dispatch_table_of_a_subclass_applies_to_that_subclass_only(base):
    class Writer(base):
        dispatch_table = types.MappingProxyType({Plain: lambda obj: (int, (7,))})

    assert farpickle.loads(written(Writer, Plain())) == 7
    assert type(farpickle.loads(written(base, Plain()))) is Plain


def test_dispatch_table_of_an_instance_applies():
    data = written(farpickle.Pickler, Plain(), dispatch_table={Plain: lambda obj: (int, (7,))})
    assert farpickle.loads(data) == 7


def test_dispatch_table_can_be_chained_onto_cloudpicklers():
    class Writer(farpickle.CloudPickler):
        dispatch_table = collections.ChainMap(  # noqa: RUF012
            {Plain: lambda obj: (int, (7,))}, farpickle.CloudPickler.dispatch_table
        )

    number, function = farpickle.loads(written(Writer, [Plain(), lambda: 42]))
    assert (number, function()) == (7, 42)


@both_picklers
def test_persistent_id_reaches_into_closures(base):
    dataset = Plain()

    class Writer(base):
        def persistent_id(self, obj):
            return ("store", 1) if obj is dataset else None

    class Reader(farpickle.Unpickler):
        def persistent_load(self, key):
            return {("store", 1): "the receiver's"}[key]

    assert Reader(io.BytesIO(written(Writer, lambda: dataset))).load()() == "the receiver's"


@every_protocol
def test_find_class_decides_every_global_of_every_load(protocol):
    class Reader(farpickle.Unpickler):
        def find_class(self, module, name):
            raise pickle.UnpicklingError(f"{module}.{name} is forbidden")

    data = farpickle.dumps(fractions.Fraction(1, 3), protocol)
    assert farpickle.loads(data) == fractions.Fraction(1, 3)  # would fill any cache of globals
    with pytest.raises(pickle.UnpicklingError, match=r"fractions\.Fraction is forbidden"):
        Reader(io.BytesIO(data)).load()


def test_memo_lists_every_object_written():
    items = [[1], [2]]
    pickler = farpickle.Pickler(io.BytesIO())
    pickler.dump(items)
    memo = pickler.memo.copy()
    assert [memo[id(obj)] for obj in (items, *items)] == [(0, items), (1, [1]), (2, [2])]


def test_clear_memo_makes_the_next_dump_stand_alone():
    items, file = [[1]], io.BytesIO()
    pickler = farpickle.Pickler(file)
    pickler.dump(items)
    start = file.tell()
    pickler.clear_memo()
    pickler.dump(items)
    assert farpickle.loads(file.getvalue()[start:]) == [[1]]


def test_fast_mode_writes_shared_objects_twice():
    shared = [1]
    first, second = farpickle.loads(written(farpickle.Pickler, [shared, shared], fast=True))
    assert first == second == [1]
    assert first is not second


def test_fast_mode_refuses_a_cycle():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="cycl"):
        written(farpickle.Pickler, cycle, fast=True)


@every_protocol
def test_sixth_item_of_a_reduce_value_sets_the_state(protocol):
    class Source:
        def __reduce__(self):
            return Plain, (), 21, None, None, set_doubled

    assert round_trip(Source(), protocol).value == 42


@pytest.mark.parametrize("code", [200, 60_000, 2**30])
def test_copyreg_extension_code_replaces_the_name(code):
    assert b"Plain" in farpickle.dumps(Plain())
    copyreg.add_extension(__name__, "Plain", code)
    try:
        data = farpickle.dumps(Plain())
        assert b"Plain" not in data
        assert type(farpickle.loads(data)) is type(pickle.loads(data)) is Plain
    finally:
        copyreg.remove_extension(__name__, "Plain", code)


def test_buffer_callback_chooses_what_stays_in_band():
    small, large, taken = bytearray(b"ab"), bytearray(1000), []

    def keep_small(buffer):
        return buffer.raw().nbytes < 100 or taken.append(buffer)

    data = farpickle.dumps([farpickle.PickleBuffer(small), farpickle.PickleBuffer(large)], 5, keep_small)
    copy, view = farpickle.loads(data, buffers=taken)
    small[0] = large[0] = 1
    assert (copy, memoryview(view)[0], len(taken)) == (b"ab", 1, 1)


def test_cloudpickler_takes_buffer_callback_as_its_third_argument():
    taken = []
    farpickle.CloudPickler(io.BytesIO(), 5, taken.append).dump(pickle.PickleBuffer(b"ab"))
    assert [bytes(buffer) for buffer in taken] == [b"ab"]
