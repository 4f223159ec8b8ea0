"""docs/api.md lists every public name, with the signature that the code has."""

import inspect
import re
from pathlib import Path

import pytest

import farpickle

PAGE = (Path(__file__).parent.parent / "docs/api.md").read_text(encoding="utf-8")
SIGNATURES = dict(re.findall(r"^\| `(\w+)(\(.*?\))`", PAGE, re.MULTILINE))
FUNCTIONS = {name for name in farpickle.__all__ if inspect.isroutine(getattr(farpickle, name))}


def test_every_public_name_is_listed():
    names = [name for name in farpickle.__all__ if not isinstance(getattr(farpickle, name), bytes)]  # opcodes
    assert [name for name in names if not re.search(rf"`{name}[`(]", PAGE)] == []


@pytest.mark.parametrize("name", sorted({*FUNCTIONS, *SIGNATURES}))
def test_signature_is_the_real_one(name):
    parameters = inspect.signature(getattr(farpickle, name)).parameters.values()
    bare = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
    assert SIGNATURES[name] == str(bare)
