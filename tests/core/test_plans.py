"""What the writer has learned about a type never outlives a change to it."""

import copyreg
import gc
import sys
import weakref

import pytest

import farpickle
from tests.support import every_protocol, round_trip


def reduced(*_):
    return str, ("reduced",)


@pytest.fixture
def instance(monkeypatch):
    """An instance of a new importable class, Model(Base), that has been written once."""
    base = type("Base", (), {"__module__": __name__})
    cls = type("Model", (base,), {"__module__": __name__})
    monkeypatch.setattr(sys.modules[__name__], "Model", cls, raising=False)
    obj = cls()
    obj.size = 1
    assert vars(round_trip(obj)) == {"size": 1}
    return obj


@pytest.mark.parametrize("method", ["__reduce__", "__reduce_ex__"])
@pytest.mark.parametrize("level", [0, 1], ids=["class", "base"])
def test_reducer_added_and_removed(instance, method, level):
    owner = type(instance).__mro__[level]
    setattr(owner, method, reduced)
    assert round_trip(instance) == "reduced"
    delattr(owner, method)
    assert vars(round_trip(instance)) == {"size": 1}


def test_getstate_added(instance):
    type(instance).__getstate__ = lambda self: {"size": 2}
    assert round_trip(instance).size == 2


def test_setstate_added(instance):
    type(instance).__setstate__ = lambda self, state: vars(self).update(received=state)
    assert round_trip(instance).received == {"size": 1}


def test_class_changed_more_often_than_it_can_get_version_tags(instance):
    for size in range(2000):
        type(instance).__getstate__ = lambda self, size=size: {"size": size}
        assert round_trip(instance).size == size
        del type(instance).__getstate__
        assert round_trip(instance).size == 1


def test_class_changed_by_a_reducer_during_the_dump(instance):
    cls = type(instance)

    class Changer:
        def __reduce__(self):
            cls.__reduce__ = reduced
            return int, ()

    before, _, after = round_trip([cls(), Changer(), cls()])
    assert (type(before), after) == (cls, "reduced")


def test_copyreg_entry_added_replaced_and_removed(instance, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(copyreg.dispatch_table, type(instance), reduced)
        assert round_trip(instance) == "reduced"
        copyreg.pickle(type(instance), lambda obj: (int, (7,)))
        assert round_trip(instance) == 7
    assert round_trip(instance).size == 1


def test_registry_entry_added_and_removed(instance):
    farpickle.register(type(instance), reduced)
    try:
        assert round_trip(instance) == "reduced"
    finally:
        farpickle.unregister(type(instance))
    assert round_trip(instance).size == 1


def test_name_rebound_to_another_class(instance, monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "Model", dict)
    assert type(round_trip(instance)) is type(instance)


@every_protocol
def test_getstate_set_on_one_instance_applies_to_that_instance(instance, protocol):
    special = type(instance)()
    special.__getstate__ = lambda: {"size": 2}
    copies = round_trip([instance, special, instance.__class__()], protocol)
    assert [vars(copy) for copy in copies] == [{"size": 1}, {"size": 2}, {}]


def test_class_that_was_sent_can_be_collected():
    class Temporary:
        pass

    farpickle.dumps(Temporary())
    reference = weakref.ref(Temporary)
    del Temporary
    gc.collect()
    assert reference() is None


def test_emptying_the_type_cache_confuses_no_two_types(processes):
    processes.run("""
        import sys, farpickle
        class Plain: pass
        class Slotted: __slots__ = ("a",)
        class Listed(list): pass
        for count in range(200):
            getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
            obj = (Plain, Slotted, Listed)[count % 3]()
            obj.a = count
            copy = farpickle.loads(farpickle.dumps(obj))
            assert (type(copy), copy.a) == (type(obj), count)
        """)
