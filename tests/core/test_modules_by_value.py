"""register_pickle_by_value sends code that the receiver cannot import."""

import shutil
import types

import pytest

import farpickle

pytestmark = pytest.mark.standalone_too

LIBRARY = """
    RATE = 3
    def scale(x): return x * RATE
    class Model:
        def predict(self, x): return scale(x) + 1
    """


def test_registered_module_is_not_needed_on_the_receiver(processes):
    path = processes.write("library.py", LIBRARY)
    data = processes.dump("""
        import farpickle, library
        farpickle.register_pickle_by_value(library)
        assert farpickle.list_registry_pickle_by_value() == {"library"}
        obj = library.scale, library.Model(), library
        """)
    path.unlink()
    processes.load(data, "assert (obj[0](2), obj[1].predict(2), obj[2].RATE) == (6, 7, 3)")


def test_registering_a_package_covers_its_submodules(processes):
    processes.write("package/__init__.py")
    processes.write("package/library.py", LIBRARY)
    data = processes.dump("""
        import farpickle, package.library
        farpickle.register_pickle_by_value(package)
        obj = package.library.Model()
        """)
    shutil.rmtree(processes.folder / "package")
    processes.load(data, "assert obj.predict(2) == 7")


def test_unregistered_module_goes_by_name_again(processes):
    processes.write("library.py", LIBRARY)
    processes.send(
        """
        import farpickle, library
        obj = library.scale, library.Model()
        by_name = farpickle.dumps(obj)
        farpickle.register_pickle_by_value(library)
        assert farpickle.dumps(obj) != by_name
        farpickle.unregister_pickle_by_value(library)
        assert not farpickle.list_registry_pickle_by_value()
        """,
        "import library; assert obj[0] is library.scale and type(obj[1]) is library.Model",
    )


@pytest.mark.parametrize("module", ["json", types.ModuleType("never_imported")], ids=["name", "not imported"])
def test_only_an_imported_module_can_be_registered(module):
    with pytest.raises(ValueError, match=r"module|import"):
        farpickle.register_pickle_by_value(module)


def test_unregistering_an_unregistered_module_is_an_error():
    with pytest.raises(ValueError, match="shutil"):
        farpickle.unregister_pickle_by_value(shutil)
