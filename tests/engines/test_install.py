"""What install() and uninstall() promise, whatever the engine."""

import pytest

import farpickle


def test_unknown_engine_lists_the_known_ones_and_installs_nothing(processes):
    processes.run("""
        import sys, unittest, farpickle
        finders = list(sys.meta_path)
        with unittest.TestCase().assertRaisesRegex(ValueError, "'storm'.*dask, .*joblib.*ray"):
            farpickle.install("ray", "storm")
        assert sys.meta_path == finders
        """)


def test_engine_is_named_by_a_string():
    with pytest.raises(TypeError, match="not module"):
        farpickle.install(pytest)


def test_install_imports_no_engine(processes):
    processes.run("""
        import sys, farpickle
        farpickle.install()
        engines = {"ray", "dask", "distributed", "torch", "lightning", "joblib", "multiprocessing", "numpy"}
        assert not engines & set(sys.modules), engines & set(sys.modules)
        """)


def test_one_uninstall_undoes_any_number_of_installs(processes):
    processes.run("""
        import sys, unittest, farpickle
        from multiprocessing.reduction import ForkingPickler
        finders, before = list(sys.meta_path), dict(vars(ForkingPickler))
        for _ in range(2):
            farpickle.install()
            farpickle.install("multiprocessing")
            assert ForkingPickler.loads(ForkingPickler.dumps(lambda: 42))() == 42
            farpickle.uninstall()
            assert (sys.meta_path, dict(vars(ForkingPickler))) == (finders, before)
            unittest.TestCase().assertRaises(Exception, ForkingPickler.dumps, lambda: 42)
        farpickle.uninstall()
        """)


def test_hooked_module_keeps_its_own_loader(processes):
    processes.run("""
        import importlib.machinery, farpickle
        farpickle.install()
        import multiprocessing.reduction as module
        assert type(module.__loader__) is type(module.__spec__.loader) is importlib.machinery.SourceFileLoader
        """)


def test_engine_with_other_internals_is_left_alone_with_one_warning(processes):
    for name in ("ray/__init__.py", "ray/cloudpickle.py", "ray/_common/serialization.py"):
        processes.write(name)
    processes.run("""
        import warnings, farpickle
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            farpickle.install()
            import ray.cloudpickle, ray._common.serialization
            farpickle.install()
        assert ["leaves ray alone" in str(warning.message) for warning in caught] == [True]
        assert not hasattr(ray.cloudpickle, "dumps")
        """)
