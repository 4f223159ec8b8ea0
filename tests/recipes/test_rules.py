"""The rules that need no table, and the rows for the standard library."""

import argparse
import collections
import csv
import datetime
import decimal
import mmap
import pickle
import random
import sys

import pytest

import farpickle
from tests.support import every_protocol, needs_private_layouts, round_trip

np = pytest.importorskip("numpy")


class Unset:
    __slots__ = ()


class Kind:
    pass


class Form:
    EMPTY = Kind()

    def __init__(self, *values):
        self.values = values


class Action:
    def __init__(self, name):
        self.name = name


UNSET, SHIFT, DEFAULT = Unset(), Action("shift"), Action("reduce")


@every_protocol
def test_marker_of_a_module_or_class_is_that_very_marker(protocol):
    unbound = Kind()
    first, second, third, again = round_trip(Form(UNSET, Form.EMPTY, unbound, unbound), protocol).values
    assert first is UNSET
    assert second is Form.EMPTY
    assert third is again is not unbound


def test_marker_may_hold_its_own_name():
    shift, default = round_trip([SHIFT, DEFAULT])
    assert shift is SHIFT
    assert default is not DEFAULT
    assert default.name == "reduce"


def test_marker_is_found_behind_many_plain_instances():
    assert round_trip([Kind(), Kind(), Form(Kind(), Form.EMPTY)])[2].values[1] is Form.EMPTY


def test_marker_of_a_library_needs_no_farpickle(processes):
    processes.write("markers.py", "class Missing: pass\nMISSING = Missing()")
    data = processes.dump("import markers; obj = {'a': markers.MISSING}")
    processes.load_without_farpickle(data, "import markers; assert obj['a'] is markers.MISSING")


def test_marker_of_a_script_is_its_own_in_a_later_run(processes):
    script = """
        import os, farpickle
        class Missing: pass
        MISSING = Missing()
        class Form:
            value = None
            def is_unset(self): return self.value is MISSING
        if not os.path.exists("form.pkl"):
            form = Form()
            form.value = MISSING
            farpickle.save(form, "form.pkl")
        assert farpickle.load("form.pkl").is_unset()
        """
    processes.run(script)
    processes.run(script)
    processes.run("import farpickle; assert farpickle.load('form.pkl').is_unset()", name="other.py")


def test_an_object_with_state_is_no_marker(monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "SETTINGS", argparse.Namespace(rate=1), raising=False)
    assert round_trip(Form(SETTINGS)).values[0] is not SETTINGS  # noqa: F821


class Lengths(np.ndarray):
    pass


class Masked(np.ma.MaskedArray):
    pass


class Day(datetime.date):
    pass


class Price(decimal.Decimal):
    __slots__ = ("unit",)


class Counts(collections.defaultdict):
    pass


class Ratio(np.float64):
    def __reduce__(self):
        return Ratio, (float(self),)


SUBCLASSES = {
    "array": lambda: np.arange(3.0).view(Lengths),
    "records": lambda: np.arange(3.0).view(np.recarray),
    "masked": lambda: Masked([1, 2], mask=[0, 1]),
    "date": lambda: Day(2020, 1, 2),
    "decimal": lambda: Price("1.5"),
    "defaultdict": lambda: Counts(int, a=1),
}


@every_protocol
@pytest.mark.parametrize("make", SUBCLASSES.values(), ids=SUBCLASSES)
def test_attributes_that_a_native_reducer_drops_travel(make, protocol):
    obj = make()
    assert b"vars" not in farpickle.dumps(obj, protocol)
    obj.unit = ["km", obj]
    data = farpickle.dumps([make(), obj], protocol)
    copy = pickle.loads(data)[1]
    assert (type(copy), str(copy), copy.unit[0]) == (type(obj), str(obj), "km")
    assert copy.unit[1] is copy
    assert b"farpickle" not in data


def test_large_subclass_keeps_its_attributes_in_a_checkpoint(tmp_path):
    obj = np.zeros(1 << 18).view(Lengths)
    obj.unit = "km"
    farpickle.save(obj, tmp_path / "a")
    assert farpickle.load(tmp_path / "a").unit == "km"


def test_trusted_subclass_with_attributes_loads_safely():
    obj = Day(2020, 1, 2)
    obj.unit = "day"
    assert farpickle.safe_loads(farpickle.dumps(obj), trusted=[Day]).unit == "day"


def test_own_reducer_decides():
    obj = Ratio(2)
    obj.unit = "km"
    assert not hasattr(round_trip(obj), "unit")


def test_memory_mapped_array_still_travels_as_its_values(tmp_path):
    array = np.memmap(tmp_path / "a", "u1", "w+", shape=3)
    assert round_trip(array).tolist() == [0, 0, 0]


@needs_private_layouts
def test_csv_reader_goes_on_at_its_row(processes):
    source = """
        import csv
        open("a.csv", "w").write('name;n\\n"a\\nb";1\\nc;2\\n')
        obj = csv.DictReader(open("a.csv", newline=""), delimiter=";")
        next(obj)
        """
    check = """
        import farpickle
        obj = farpickle.loads(farpickle.dumps(obj))
        assert obj.reader.line_num == 3 and list(obj) == [{"name": "c", "n": "2"}]
        """
    processes.send(source, check)


def test_csv_writer_appends_to_the_same_file(processes):
    source = "import csv; file = open('a.csv', 'a', newline=''); obj = csv.writer(file, delimiter='|'), file"
    processes.send(source, "obj[0].writerow([1, 2]); obj[1].close(); assert open('a.csv').read() == '1|2\\n'")


def test_csv_reader_over_a_generator_names_it():
    (problem,) = farpickle.explain(csv.reader(line for line in "ab")).problems
    assert "generator" in problem.reason


def test_system_random(processes):
    assert type(round_trip(random.SystemRandom())) is random.SystemRandom
    processes.send("import random; obj = random.SystemRandom()", "assert 0 <= obj.random() < 1")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the file of a map")
def test_memory_map_keeps_its_window_and_position(processes, tmp_path):
    source = """
        import mmap
        open("a", "wb").write(bytes(mmap.ALLOCATIONGRANULARITY) + b"one\\ntwo\\nrest")
        with open("a", "rb") as file:
            obj = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ, offset=mmap.ALLOCATIONGRANULARITY)
        obj.readline()
        """
    processes.send(source, "assert obj.read() == b'two\\n' and memoryview(obj).readonly")
    (tmp_path / "a").write_bytes(b"other")
    with pytest.raises(OSError, match="contents differ"):
        farpickle.load(tmp_path / "stream.pkl")
    assert "writable" in farpickle.explain(mmap.mmap(-1, 8)).problems[0].reason


def test_added_attribute_travels_after_many_instances_without_one():
    pandas = pytest.importorskip("pandas")
    columns = [pandas.array(pandas.date_range("2024", periods=n + 1)) for n in range(3)]
    columns[2].unit_of_work = "shift"
    assert pickle.loads(farpickle.dumps(columns))[2].unit_of_work == "shift"
