"""Importing farpickle is cheap, and it can stand in for pickle."""

import pickle

import pytest

import farpickle


def test_import_and_a_round_trip_load_no_third_party_library(processes):
    processes.run("""
        import sys
        at_start = set(sys.modules)
        import farpickle
        assert farpickle.loads(farpickle.dumps(lambda: [1]))() == [1]
        added = {name.partition(".")[0] for name in sys.modules.keys() - at_start}
        assert added - sys.stdlib_module_names == {"farpickle"}, added - sys.stdlib_module_names
        """)


@pytest.mark.parametrize(
    "name", ["PickleError", "PicklingError", "UnpicklingError", "PickleBuffer", "HIGHEST_PROTOCOL"]
)
def test_names_shared_with_pickle_are_pickles_own(name):
    assert getattr(farpickle, name) is getattr(pickle, name)


def test_every_exported_name_exists():
    assert [name for name in farpickle.__all__ if not hasattr(farpickle, name)] == []


def test_import_leaves_typing_unloaded(processes):
    processes.run(
        """
        import os, subprocess, sys, farpickle
        home = os.path.dirname(farpickle.__path__[0])
        check = f"import sys; sys.path.insert(0, {home!r}); import farpickle; print('typing' in sys.modules)"
        assert subprocess.check_output([sys.executable, "-S", "-c", check]).strip() == b"False"
        """
    )
