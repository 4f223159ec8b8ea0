"""tools/check_c.py finds each kind of breach."""

import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[1] / "tools" / "check_c.py"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("read/a.c", '#include "wire/input.h"\n/* _PyLong_New */', ""),
        ("cpython/a.h", "/* Owns nothing. */\nint f(void);\nstatic void g(void) { _PyLong_New(1); }", ""),
        ("wire/a.c", '#include "read/reader.h"', "not below it"),
        ("read/a.c", '#include "write/writer.h"', "not below it"),
        ("attic/a.c", "", "no row"),
        ("read/a.c", "void f(void) { _PyLong_New(1); }", "belongs in cpython/"),
        ("read/a.c", 'void f(void) { PyImport_ImportModule("farpickle.restore"); }', "contract.h"),
        ("read/a.h", "/* Owns nothing. */\nint f(void);\nint g(int a,\n      int b);", "g() has no contract"),
    ],
)
def test_breach_is_named(tmp_path, name, text, words):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(text)
    child = subprocess.run([sys.executable, TOOL, tmp_path], capture_output=True, text=True)
    assert (child.returncode, words in child.stdout) == (bool(words), True)
