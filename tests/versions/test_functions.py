"""With portable=True a function runs on any other Python, and is never other code than the sender ran."""

import ast
import sys
from pathlib import Path

import pytest

import farpickle
from tests.support import run_as_cell

WRITTEN = Path(__file__).with_name("written.py").read_text(encoding="utf-8")
STRICTLY = "import warnings; warnings.simplefilter('error')"
SEND = """
    import farpickle
    expected = repr([check() for check in CHECKS])
    open("stream.pkl", "wb").write(farpickle.dumps((CHECKS, expected, counter), portable=True))
    """
RUN_AND_SEND_ON = """
    import farpickle
    checks, expected, counter = sent = farpickle.load("stream.pkl")
    assert repr([check() for check in checks]) == expected, ([check() for check in checks], expected)
    add, read = counter()  # closures over code that was never sent on its own
    checks.append(lambda: (add(5), read() > 0))
    expected = repr([check() for check in checks])
    open("stream.pkl", "wb").write(farpickle.dumps((checks, expected, counter), portable=True))
    """


def test_functions_run_there_and_can_be_sent_back(processes, python_pair):
    sender, receiver = python_pair
    processes.run(STRICTLY, WRITTEN, SEND, name="sender.py", python=sender)
    (processes.folder / "sender.py").unlink()
    for number, python in enumerate([sender, receiver, sender]):
        # With the same text they would be one program, whose lambdas run on its live globals.
        processes.run(STRICTLY, RUN_AND_SEND_ON, f"HOP = {number}", name=f"hop{number}.py", python=python)
        (processes.folder / f"hop{number}.py").unlink()


def test_only_the_functions_source_is_carried(processes):
    processes.run(STRICTLY, WRITTEN, SEND)
    stream = (processes.folder / "stream.pkl").read_bytes()
    assert b"def factorial" in stream
    assert not [word for word in (b"not-for-the", b"nor-is-this", b"nor-this") if word in stream]


@pytest.mark.parametrize(
    "source",
    [
        "# coding: latin-1\r\ndef obj():\r\n    return '''é\r\n''' + 'ß'\r\n".encode("latin-1"),
        "\ufeffé = 1; obj = lambda: '''é\n''' + 'ß'\n".encode(),
        b"from __future__ import annotations\n\x0cdef obj():\n def f(x: Gone): pass\n return '\\xe9\\n\\xdf'",
    ],
    ids=["latin-1 and CRLF", "byte order mark", "future and form feed"],
)
def test_file_in_any_shape(processes, other_python, source):
    (processes.folder / "shaped.py").write_bytes(source)
    sender = (
        f"{STRICTLY}\nimport farpickle, shaped; farpickle.register_pickle_by_value(shaped); obj = shaped.obj"
    )
    data = processes.dump(sender, portable=True)
    (processes.folder / "shaped.py").unlink()
    processes.load(data, "assert obj() == 'é\\nß'", python=other_python)


def test_notebook_cells_and_the_c_option(processes, other_python):
    pytest.importorskip("IPython")
    cells = f"""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance(ipython_dir=".")
        shell.run_cell("%pwd\\nimport math\\ndef root(x):\\n    return math.sqrt(x)")
        shell.run_cell("import asyncio\\nawait asyncio.sleep(0)\\nobj = lambda: root(16)")
        obj = shell.user_ns["obj"]
        {STRICTLY}
        """
    processes.send(cells, "assert obj() == 4", receiver=other_python, portable=True)
    code = "import farpickle; farpickle.save(lambda: 42, 'c.pkl')"
    processes.run(f"import subprocess, sys; subprocess.check_call([sys.executable, '-c', {code!r}, 'x'])")
    processes.run("import farpickle; assert farpickle.load('c.pkl')() == 42", python=other_python)


@pytest.mark.parametrize("edit", ["return 2", "return 1.0", "return True", "return (", "pass\n    return 1"])
def test_source_edited_after_import_is_not_sent(processes, other_python, edit):
    processes.write("edited.py", "def answer():\n    return 1")
    source = f"""
        import pathlib, unittest, farpickle, edited
        farpickle.register_pickle_by_value(edited)
        pathlib.Path("edited.py").write_text({"def answer():" + chr(10) + "    " + edit!r})
        with unittest.TestCase().assertWarnsRegex(farpickle.CopyWarning, "source of answer"):
            farpickle.save(edited.answer, "edited.pkl")
        """
    processes.run(source)
    assert farpickle.load(processes.folder / "edited.pkl")() == 1
    check = """
        import unittest, farpickle
        with unittest.TestCase().assertRaisesRegex(farpickle.PythonVersionError, "'answer'.*without source"):
            farpickle.load("edited.pkl")
        """
    processes.run(check, python=other_python)


def test_code_rewritten_on_import_is_detected():
    def rewritten_by_pytest(x):
        assert x

    with pytest.warns(farpickle.CopyWarning, match="rewritten_by_pytest"):
        farpickle.dumps(rewritten_by_pytest, portable=True)


def test_code_without_source_gives_one_warning_and_still_runs_here():
    make = run_as_cell("def make(i): return lambda: i")["make"]
    with pytest.warns(farpickle.CopyWarning, match=r"1 object.*\n.*obj\[0\].*\n.*<lambda>") as caught:
        data = farpickle.dumps([make(1), make(2)], portable=True)
    assert len(caught) == 1
    assert [function() for function in farpickle.loads(data)] == [1, 2]


def test_damaged_source_is_refused():
    data = farpickle.dumps(lambda: "original", portable=True)
    with pytest.raises(farpickle.CorruptError, match="source"):
        farpickle.loads(data.replace(b'lambda: \\"original', b'lambda: \\"imitated'))


def test_syntax_that_the_receiver_lacks(processes, pythons):
    data = processes.dump("def obj():\n    type Alias = int", python=pythons["3.12"], portable=True)
    (processes.folder / "new.pkl").write_bytes(data)
    check = """
        import unittest, farpickle
        with unittest.TestCase().assertRaisesRegex(farpickle.PythonVersionError, "'obj'.*3.12.*compile"):
            farpickle.load("new.pkl")
        """
    processes.run(check, python=pythons["3.11"])


def test_lazy_annotations_stay_harmless_on_an_older_python(processes, pythons):
    source = """
        def obj(x: NotYet = 1) -> list[Later]:
            def inner(y: Missing, z: int) -> Later: return y
            class Later: field: Later
            return inner(x, 0), inner.__annotations__["z"]
        """
    options = {"sender": pythons["3.14"], "receiver": pythons["3.11"], "portable": True}
    processes.send(source, "assert obj() == (1, int)", **options)


def test_traceback_shows_the_senders_lines_where_the_file_has_changed(processes, other_python):
    data = processes.dump("\ndef obj():\n    return 1 / 0", name="job.py", portable=True)
    line = next(
        node
        for node in ast.walk(ast.parse((processes.folder / "job.py").read_text()))
        if isinstance(node, ast.Return)
    )
    processes.write("job.py", "'other lines'\n" * 9)
    check = f"""
        import traceback
        try:
            obj()
        except ZeroDivisionError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
        assert (frame.lineno, frame.line) == ({line.lineno}, "return 1 / 0") and "job.py" in frame.filename
        """
    processes.load(data, check, python=other_python)


def test_missing_module_keeps_its_error_and_gets_advice(processes):
    processes.write("helpers.py", "def one(): return 1")
    for use in ("helpers.one()", "one()"):
        data = processes.dump(f"import helpers; from helpers import one; obj = lambda: {use}")
        with pytest.raises(ModuleNotFoundError) as caught:
            farpickle.loads(data)
        assert "local_modules=True" in "".join(caught.value.__notes__)
    assert "helpers" not in sys.modules
