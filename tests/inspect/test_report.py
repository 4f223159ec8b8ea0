"""What the inspector finds in a stream."""

import bz2
import collections
import datetime
import fractions
import gzip
import io
import json
import lzma
import pickle
import random
import sys
import tracemalloc
import types
import xml.dom

import cloudpickle
import pytest

import farpickle
import farpickle.restore
from farpickle._inspect import examining
from farpickle._inspect.report import Report
from farpickle._inspect.verdicts import DAMAGED, NO_CHECKSUM, judge
from tests.support import run_as_cell

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)
PYTHON = "{}.{}".format(*sys.version_info)
IMPORT_MODULE = b"cimportlib\nimport_module\n"
DUMPS = (farpickle.dumps, cloudpickle.dumps)


def inspected(data):
    return Report(io.BytesIO(data)).as_dict()


def imports(data):
    report = inspected(data)
    assert report["errors"] == []
    return {(found["module"], found["name"]) for found in report["imports"]}


def mixed():
    loop = [1.5, 2**80, None, True, "é\n", b"\xff" * 2000, "x" * 3000, bytearray(3), {1}, frozenset([2])]
    loop.append(loop)
    return [loop, collections.OrderedDict(a=range(3)), datetime.date(2020, 1, 2), fractions.Fraction(1, 3)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("dumps", [pickle.dumps, farpickle.dumps])
def test_the_imports_are_those_of_a_real_load(dumps, protocol):
    class Recorder(pickle._Unpickler):
        def find_class(self, module, name):
            found.append(super().find_class(module, name))
            return found[-1]

    found = []
    data = dumps(mixed(), protocol=protocol)
    Recorder(io.BytesIO(data)).load()
    assert {getattr(sys.modules[module], name) for module, name in imports(data)} == set(found)
    assert inspected(data)["protocol"] == protocol


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"(iabsent\nThing\n.", ("absent", "Thing")),
        (b"\x80\x04Vabsent\np7\n0S'\\x66'\nq\x010g7\nh\x01\x93.", ("absent", "f")),
        (b"\x80\x04U\x03abc2\x93.", ("abc", "abc")),
        (b"\x80\x04\x8c\x01a\x8c\x01b\x8c\x01c0(\x8c\x01d1\x93.", ("a", "b")),
        (b"c__builtin__\nxrange\n.", ("builtins", "range")),
        (b"\x80\x03c__builtin__\nxrange\n.", ("__builtin__", "xrange")),
        (IMPORT_MODULE + b"(Vabsent\ntR.", ("absent", None)),
        (IMPORT_MODULE + b"(V..c\nVa.b\ntR.", ("a.c", None)),
        (b"(Vabsent\niimportlib\nimport_module\n.", ("absent", None)),
        (b"(c__builtin__\n__import__\nVabsent\no.", ("absent", None)),
        (b"cbuiltins\ngetattr\n(" + IMPORT_MODULE + b"(Vabsent\ntRVf\ntR.", ("absent", "f")),
        (b"cbuiltins\ngetattr\n(cabsent\nA\nVb\ntR.", ("absent", "A.b")),
        (b"cpkgutil\nresolve_name\n(Vabsent:f\ntR.", ("absent", "f")),
        (b"cfarpickle.restore\nfill_function\n(NNV?\nVabsent.sub\ntR.", ("absent.sub", None)),
        (b"cfarpickle.restore\nfill_function\n(NNV=\nVmodel\ntR.", ("__main__", "model")),
        (b"GGUF.....0cabsent\nf\n.", ("absent", "f")),
    ],
)
def test_every_way_to_name_an_import_is_seen(data, expected):
    assert expected in imports(data)


@pytest.mark.parametrize(
    "data",
    [
        b"\x80\x04cbuiltins\nstr\n)RVf\n\x93.",
        b"\x80\x02\x82\x07.",
        IMPORT_MODULE + b"(cbuiltins\nstr\n)RtR.",
        IMPORT_MODULE + b"cbuiltins\ntuple\n)RR.",
        b"cfunctools\npartial\n(" + IMPORT_MODULE + b"tR.",
        b"]" + IMPORT_MODULE + b"a.",
        b"cbuiltins\neval\n(V1\ntR.",
    ],
)
def test_a_computed_name_is_reported(data):
    assert any(found["computed"] for found in inspected(data)["imports"])
    assert "<computed at load time>" in str(Report(io.BytesIO(data)))


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_our_code_by_value(protocol, processes):
    source = "import xml.dom\nclass A:\n    def m(self):\n        return xml.dom.Node\n"
    call = f"farpickle.dumps(A(), protocol={protocol})"
    data = bytes.fromhex(processes.run(source, f"import farpickle\nprint({call}.hex())"))
    code = {(c["kind"], c["name"], c["python"], c["source"]) for c in inspected(data)["code"]}
    assert code == {
        ("class", "A", None, False),
        ("function", "m" if PYTHON == "3.10" else "A.m", PYTHON, False),
    }
    assert ("xml.dom", None) in imports(data)


@pytest.mark.parametrize("source", [None, "def f(): pass"])
def test_a_blob_of_another_python_with_or_without_source(source):
    class Parts:
        def __reduce__(self):
            return farpickle.restore.code, ((bytes(12) + b"\x03\x63\x01f", None, source),)

    (code,) = inspected(pickle.dumps(Parts()))["code"]
    assert (code["name"], code["python"], code["source"]) == ("f", "3.99", source is not None)


@pytest.mark.parametrize("writer", ["cloudpickle", "dill"])
def test_other_libraries_code_by_value(writer):
    class Local:
        def method(self):
            return 1

    data = pytest.importorskip(writer).dumps([Local, xml.dom])
    code = {(c["kind"], c["name"].rpartition(".")[2], c["writer"]) for c in inspected(data)["code"]}
    assert code == {("class", "Local", writer), ("function", "method", writer)}
    assert ("xml.dom", None) in imports(data)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_largest_parts_have_paths(protocol):
    text = "w" * 90_000
    obj = {"a": [0, types.SimpleNamespace(weights=text)], "again": text, 3: list(range(10_000))}
    largest = inspected(pickle.dumps(obj, protocol))["largest"]
    assert [part["path"] for part in largest] == ["obj['a'][1].weights", "obj[3]"]
    assert 90_000 < largest[0]["bytes"] < 90_020


def test_a_large_global_of_a_function_has_a_path():
    function = run_as_cell("def f(): return TABLE", TABLE=bytes(50_000))["f"]
    assert inspected(farpickle.dumps({"f": function}))["largest"][0]["path"] == "obj['f'].TABLE"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_several_pickles_in_one_file(pack):
    data = pack(pickle.dumps(range(2)) + pickle.dumps(datetime.date.min, 0) + pickle.dumps(mixed()))
    assert inspected(data)["pickles"] == 3
    assert imports(data) >= {("builtins", "range"), ("datetime", "date"), ("fractions", "Fraction")}


def test_pickles_that_share_a_memo():
    file = io.BytesIO()
    pickler = pickle.Pickler(file, 4)
    pickler.dump(datetime.date)
    pickler.dump(datetime.time)
    assert imports(file.getvalue()) == {("datetime", "date"), ("datetime", "time")}


def test_imports_that_depend_on_a_shared_memo_are_listed():
    report = inspected(b"\x80\x04Vhidden\n\x94." + b"\x80\x04Vshown\n\x94h\x00Vf\n\x93.")
    assert [found["module"] for found in report["imports"]] == ["shown"]
    assert [found["module"] for found in report["imports_if_memo_is_shared"]] == ["hidden"]


def test_damage_keeps_what_was_found():
    report = inspected(b"cabsent\nf\n\xff")
    assert report["errors"] == ["it is damaged or no pickle (invalid load key, '\\xff'), at byte 10"]
    assert report["imports"][0]["module"] == "absent"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_payloads_are_not_held_and_lengths_not_believed(pack):
    whole, claimed = pack(pickle.dumps(bytes(30_000_000))), pack(b"\x8e" + (1 << 62).to_bytes(8, "little"))
    tracemalloc.start()
    try:
        assert inspected(whole)["largest"][0]["bytes"] > 30_000_000
        assert "cut short" in inspected(claimed + pack(bytes(5000)))["errors"][0]
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_depth_needs_no_recursion():
    assert inspected(b"N" + b"\x85" * 100_000 + b".")["ok"]
    assert inspected(b"]" * 100_000 + b"a" * 99_999 + b".")["ok"]


def test_too_many_objects_stop_inspect_but_not_verify(monkeypatch):
    monkeypatch.setattr(examining, "_ALWAYS_ALLOWED", 10_000)
    monkeypatch.setattr(examining, "_ALLOWED_PER_BYTE", 0)
    data = pickle.dumps([str(number) for number in range(5000)])
    assert "too many objects" in inspected(data)["errors"][0]
    assert judge(io.BytesIO(data), "a", False, int).state == NO_CHECKSUM
    assert judge(io.BytesIO(data[:-1]), "a", False, int).state == DAMAGED


def test_text_from_the_file_is_safe_to_print():
    data = pickle.dumps({"db://me:secret@host/\x1b[2J": bytes(500)}) + b"c\x1b[2J\nf\n."
    report = Report(io.BytesIO(data))
    for text in (str(report), json.dumps(report.as_dict())):
        assert "me:***@host" in text
        assert "\x1b" not in text


def test_mutated_streams_give_a_report():
    chance = random.Random(0)
    function = run_as_cell("import os\nclass A:\n    def f(self): return os")["A"]
    seeds = [dumps([function, {"k": range(3)}], protocol=p) for p in PROTOCOLS for dumps in DUMPS]
    for _ in range(3000):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice([*b"0(2RtNhq", chance.randrange(256)])
        report = Report(io.BytesIO(data))
        assert json.loads(json.dumps(report.as_dict()))["ok"] == ("\nErrors:" not in str(report))
