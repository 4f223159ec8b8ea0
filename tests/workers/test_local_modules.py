"""local_modules=True: the project's own modules travel as source."""

import importlib.machinery
import json
import os
import subprocess
import sys

import pytest

import farpickle
from tests.support import HANG_S, every_protocol
from tests.workers.project import write_project

ITEM = "from shop.items import Item; obj = Item(100)"
DEARER = {"prices": ("RATE = 2", "RATE = 3")}


def send(processes, source=ITEM, folder="sender", changes=None, **options):
    write_project(processes, folder, **changes or {})
    return processes.dump(source, name=f"{folder}/job.py", local_modules=True, **options)


@every_protocol
def test_receiver_without_the_package_uses_it(processes, protocol):
    data = send(processes, protocol=protocol)
    assert b"stays at home" not in data
    check = """
        import inspect, pickle, shop.items, shop.prices
        assert obj.price() == shop.prices.Price(220) and type(obj) is shop.items.Item
        assert type(pickle.loads(open("stream.pkl", "rb").read())) is type(obj)
        assert "self.cents = cents" in inspect.getsource(type(obj))
        """
    processes.load(data, check)


@pytest.mark.parametrize(
    "source",
    [
        "import shop.items; obj = lambda: shop.items.Item(100).price().cents",
        "def obj():\n from shop import items\n return items.Item(100).price().cents",
        "def obj():\n import importlib\n"
        " return importlib.import_module('shop.items').Item(100).price().cents",
        "from shop.items import Item\nclass Own(Item):\n"
        " def __call__(self): return self.price().cents\nobj = Own(100)",
    ],
    ids=["global", "late", "computed", "base"],
)
@pytest.mark.parametrize("standalone", [False, True])
def test_scripts_code_brings_what_it_imports(processes, source, standalone):
    load = processes.load_without_farpickle if standalone else processes.load
    load(send(processes, source, standalone=standalone), "assert obj() == 220")


def test_same_text_means_the_receivers_own_copy(processes):
    data = send(processes)
    write_project(processes, "receiver")
    for file in (processes.folder / "receiver").rglob("*.py"):
        file.write_bytes(file.read_bytes().replace(b"\r", b"").replace(b"\n", b"\r\n"))
    check = "import shop.items; assert type(obj) is shop.items.Item and 'receiver' in shop.items.__file__"
    processes.load(data, check, name="receiver/job.py")


@pytest.mark.parametrize("imports", ["", "import shop.items"])
@pytest.mark.parametrize(
    ("changes", "name", "own"),
    [(DEARER, "shop.prices", 330), ({"rounding": ("(x, 6)", "(x + 5, 6)")}, "rounding", 225)],
)
def test_copy_that_differs_is_an_error_unless_code_decides(processes, imports, changes, name, own):
    send(processes)
    write_project(processes, "receiver", **changes)
    check = f"""
        import unittest, farpickle
        with unittest.TestCase().assertRaisesRegex(farpickle.UnpicklingError, "'{name}'.*code="):
            farpickle.load("stream.pkl")
        saved = farpickle.load("stream.pkl", code="saved")
        current = farpickle.load("stream.pkl", code="current")
        import shop.items
        assert (saved.price().cents, current.price().cents) == (220, {own})
        assert type(current) is shop.items.Item and shop.items.Item(100).price().cents == {own}
        """
    processes.run(imports, check, name="receiver/job.py")


def test_saved_code_may_follow_a_module_that_is_the_same(processes):
    send(processes, "import shop.extra.tax, shop.items; obj = shop.extra.tax.add, shop.items.Item(100)")
    write_project(processes, "receiver", **DEARER)
    check = """
        import farpickle, shop.extra.tax
        add, item = farpickle.load("stream.pkl", code="saved")
        assert add is shop.extra.tax.add and item.price().cents == 220
        """
    processes.run(check, name="receiver/job.py")


def test_late_import_that_would_find_the_other_copy_is_refused(processes):
    send(processes, "def obj():\n import shop.prices\n return shop.prices.RATE")
    write_project(processes, "receiver", **DEARER)
    check = """
        import unittest, farpickle
        with unittest.TestCase().assertRaisesRegex(farpickle.UnpicklingError, "shop.prices"):
            farpickle.load("stream.pkl", code="saved")
        """
    processes.run(check, name="receiver/job.py")


def test_two_versions_each_run_their_own_code(processes):
    (processes.folder / "first.pkl").write_bytes(send(processes))
    send(processes, folder="later", changes=DEARER)
    processes.run("""
        import farpickle
        first, second = farpickle.load("first.pkl"), farpickle.load("stream.pkl")
        assert (first.price().cents, second.price().cents) == (220, 330)
        """)


def test_what_arrived_can_be_sent_on(processes):
    processes.load(send(processes), "_loader.save(obj, 'next.pkl', local_modules=True)")
    assert b"a remark" not in (processes.folder / "next.pkl").read_bytes()
    processes.run("import farpickle; assert farpickle.load('next.pkl').price().cents == 220")
    write_project(processes, "home")
    processes.run(
        "import farpickle; assert farpickle.load('next.pkl').price().cents == 220", name="home/job.py"
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("def read(): return open(__file__ + '.json')", "'rounding' cannot travel: it looks for files"),
        ("from importlib import resources", "'rounding' cannot travel: it looks for files"),
        ("def fast(): import native", "'native' cannot travel: it is a compiled extension"),
    ],
)
def test_module_that_cannot_travel_is_named(processes, line, words):
    write_project(processes, "sender", rounding=("import math", f"import math\n{line}"))
    processes.write(f"sender/native{importlib.machinery.EXTENSION_SUFFIXES[0]}")
    show = "import farpickle; print(*farpickle.explain([obj], local_modules=True).problems)"
    problem = processes.run(ITEM, show, name="sender/job.py")
    assert words in problem
    assert "obj[0]" in problem


def test_file_that_was_edited_after_its_import_is_refused(processes):
    write_project(processes, "sender")
    edit = """
        import pathlib, farpickle
        file = pathlib.Path("sender/shop/items.py")
        file.write_text(file.read_text().replace("= cents", "= cents + 1"))
        assert "edited" in farpickle.explain(obj, local_modules=True).problems[0].reason
        """
    processes.run(ITEM, edit, name="sender/job.py")


def test_installed_modules_stay_behind(processes):
    values = [json.JSONDecoder, pytest.approx, os.path, farpickle.Omitted("x")]
    assert farpickle.dumps(values, local_modules=True) == farpickle.dumps(values)
    processes.write("target/vendored.py", "def f(): pass")
    processes.write("target/vendored-1.0.dist-info/RECORD", "vendored.py,,")
    check = "import farpickle, vendored; assert farpickle.explain(vendored.f).local_modules == []"
    processes.run("import sys; sys.path.append('target')", check)


def test_save_explain_and_inspect_name_what_a_file_will_need(processes):
    write_project(processes, "sender")
    source = """
        import warnings, farpickle
        def late():
            import rounding
        with warnings.catch_warnings(record=True) as caught:
            farpickle.save([obj, late], "needs.pkl")
            farpickle.save([obj, late], "holds.pkl", local_modules=True)
        (warning,) = caught
        assert "rounding, shop.items" in str(warning.message) and "local_modules=True" in str(warning.message)
        report = farpickle.explain([obj, late])
        assert report.local_modules == ["rounding", "shop.items"] and "shop.items" in str(report)
        """
    processes.run(ITEM, source, name="sender/job.py")

    def inspected(name, *flags):
        command = [sys.executable, "-m", "farpickle", "inspect", *flags, processes.folder / name]
        return subprocess.check_output(command, text=True, timeout=HANG_S)

    assert "Local modules that it needs:\n  rounding\n  shop.items\n" in inspected("needs.pkl")
    holds = json.loads(inspected("holds.pkl", "--json"))
    assert (holds["local_modules"], "shop.extra.tax" in holds["local_modules_stored"]) == ([], True)
