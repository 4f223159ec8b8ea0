"""CPython's own pickle tests, with farpickle as strict as pickle."""

import collections
import copyreg
import functools
import io
import pickle
import sys
import unittest

import pytest

import farpickle
from tests.support import STRICT

tester = pytest.importorskip("test.pickletester", reason="this interpreter comes without its test suite")


@pytest.fixture(autouse=True)
def _prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the suite writes files into the working directory
    sys.path_importer_cache.clear()  # and imports from there by a relative path


def test_every_test_of_the_suite_runs_in_some_class():
    def tests_of(classes):
        return {
            name for cls in classes for name in dir(cls) if name.startswith("test") and getattr(cls, name)
        }

    theirs = [cls for name, cls in vars(tester).items() if name.startswith("Abstract")]
    ours = [cls for name, cls in globals().items() if name.startswith("Test")]
    assert len(tests_of(theirs)) > 100
    assert tests_of(theirs) - tests_of(ours) == set()


class StrictPickler(farpickle.Pickler):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs, **STRICT)


class ThroughFiles:
    pickler = StrictPickler
    unpickler = farpickle.Unpickler
    bad_stack_errors = (pickle.UnpicklingError,)
    truncated_errors = (pickle.UnpicklingError,)

    def dumps(self, obj, proto=None, **options):
        file = io.BytesIO()
        self.pickler(file, proto, **options).dump(obj)
        return file.getvalue()

    def loads(self, data, **options):
        return self.unpickler(io.BytesIO(data), **options).load()


class WithPersistentIds(ThroughFiles):
    def dumps(self, obj, proto=None):
        file = io.BytesIO()
        type("Writer", (self.pickler,), {"persistent_id": self.persistent_id})(file, proto).dump(obj)
        return file.getvalue()

    def loads(self, data, **options):
        reader = type("Reader", (self.unpickler,), {"persistent_load": self.persistent_load})
        return reader(io.BytesIO(data), **options).load()


class TestPickler(ThroughFiles, tester.AbstractPickleTests, unittest.TestCase):
    pass


class TestPicklerReadByPickle(ThroughFiles, tester.AbstractPickleTests, unittest.TestCase):
    unpickler = pickle.Unpickler


class TestUnpicklerReadingPickle(ThroughFiles, tester.AbstractPickleTests, unittest.TestCase):
    pickler = pickle.Pickler


class TestUnpickler(ThroughFiles, tester.AbstractUnpickleTests, unittest.TestCase):
    pass


class TestInMemory(tester.AbstractPickleTests, tester.AbstractUnpickleTests, unittest.TestCase):
    bad_stack_errors = (pickle.UnpicklingError,)
    truncated_errors = (pickle.UnpicklingError,)
    loads = staticmethod(farpickle.loads)

    # These need a Pickler or an Unpickler, and run in the classes above.
    test_framed_write_sizes_with_delayed_writer = None
    test_find_class = None
    test_custom_find_class = None

    def dumps(self, obj, protocol=None, **options):
        return farpickle.dumps(obj, protocol, **options, **STRICT)


class NoTests:
    pass


class TestErrors(ThroughFiles, getattr(tester, "AbstractPicklingErrorTests", NoTests), unittest.TestCase):
    """Older releases have these among the others."""


class TestModule(tester.AbstractPickleModuleTests, unittest.TestCase):
    dump = staticmethod(functools.partial(farpickle.dump, **STRICT))
    dumps = staticmethod(functools.partial(farpickle.dumps, **STRICT))
    load = staticmethod(farpickle.load)
    loads = staticmethod(farpickle.loads)
    Pickler = StrictPickler
    Unpickler = farpickle.Unpickler


class TestPersistentIds(WithPersistentIds, tester.AbstractPersistentPicklerTests, unittest.TestCase):
    pass


class TestIdentityPersistentIds(
    WithPersistentIds, tester.AbstractIdentityPersistentPicklerTests, unittest.TestCase
):
    pass


class TestObjects(tester.AbstractPicklerUnpicklerObjectTests, unittest.TestCase):
    pickler_class = StrictPickler
    unpickler_class = farpickle.Unpickler


class TestHooks(tester.AbstractHookTests, unittest.TestCase):
    class pickler_class(StrictPickler, tester.AbstractCustomPicklerClass):
        pass


class TestDispatchTable(tester.AbstractDispatchTableTests, unittest.TestCase):
    pickler_class = StrictPickler

    def get_dispatch_table(self):
        return dict(copyreg.dispatch_table)


class TestChainedDispatchTable(TestDispatchTable):
    def get_dispatch_table(self):
        return collections.ChainMap({}, copyreg.dispatch_table)
