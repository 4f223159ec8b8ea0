"""register teaches farpickle a type."""

import pickle

import pytest

import farpickle
from tests.support import round_trip


class Handle:
    pass


class SpecialHandle(Handle):
    pass


@pytest.fixture
def registered():
    farpickle.register(Handle, lambda handle: (str, ("reduced",)))
    yield
    farpickle.unregister(Handle)


@pytest.mark.usefixtures("registered")
def test_reducer_is_used_wherever_the_type_occurs():
    assert round_trip({"a": [Handle()]}) == {"a": ["reduced"]}


@pytest.mark.usefixtures("registered")
def test_reducer_does_not_apply_to_subclasses():
    assert type(round_trip(SpecialHandle())) is SpecialHandle


@pytest.mark.usefixtures("registered")
def test_standard_pickle_is_left_alone():
    assert type(pickle.loads(pickle.dumps(Handle()))) is Handle


@pytest.mark.usefixtures("registered")
def test_second_registration_replaces_the_first():
    assert round_trip(Handle()) == "reduced"
    farpickle.register(Handle, lambda handle: (str, ("again",)))
    assert round_trip(Handle()) == "again"


def test_registering_by_name_imports_nothing_and_applies_once_imported(processes):
    processes.write("library.py", "class Handle: pass\nclass Special(Handle): pass")
    processes.run("""
        import sys
        import farpickle
        def round_trip(obj): return farpickle.loads(farpickle.dumps(obj))
        farpickle.register("library.Handle", lambda handle: (str, ("reduced",)))
        assert round_trip([1, range(2)]) == [1, range(2)]
        assert "library" not in sys.modules
        import library
        assert round_trip(library.Handle()) == "reduced"
        assert type(round_trip(library.Special())) is library.Special
        farpickle.unregister("library.Handle")
        assert type(round_trip(library.Handle())) is library.Handle
        """)


@pytest.mark.parametrize(("cls", "reducer"), [(42, repr), (Handle, None)], ids=["class", "reducer"])
def test_wrong_arguments_are_refused(cls, reducer):
    with pytest.raises(TypeError):
        farpickle.register(cls, reducer)
