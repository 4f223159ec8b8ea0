"""The extension asks Python for what _contract.py declares, and for nothing else."""

import re
from pathlib import Path

import pytest

from farpickle import _contract
from farpickle._formats import Files
from farpickle._inspect.contents import Contents
from farpickle._load import LoadPolicy
from farpickle._send import SendPolicy

CORE = Path(__file__).parents[2] / "src" / "core"
HEADER = (CORE / "base" / "contract.h").read_text().replace("\\\n", "")
FIELDS = dict(re.findall(r"X\((\w+), (of_\w+)\)", HEADER))


def listed(protocol):
    return set(re.findall(r"X\((\w+)\)", re.search(rf"#define FOR_EACH_OF_{protocol}\(X\)(.*)", HEADER)[1]))


def test_header_lists_the_protocols():
    assert list(FIELDS) == ["SendPolicy", "Findings", "LoadPolicy", "Files", "Placer", "Gate", "Observer"]


@pytest.mark.parametrize("protocol", FIELDS)
def test_header_and_protocol_have_the_same_members(protocol):
    cls = getattr(_contract, protocol)
    assert listed(protocol) == {name for name in (*vars(cls), *cls.__annotations__) if name[0] != "_"}


@pytest.mark.parametrize("protocol", FIELDS)
def test_every_member_is_asked_for(protocol):
    code = "".join(path.read_text() for path in CORE.rglob("*.[ch]"))
    field = FIELDS[protocol]
    used = re.findall(rf"(?:{field}\.|ASK_{field[3:].upper()}\([^,]+,\s+)(\w+)", code)
    assert listed(protocol) - set(used) <= {"is_interruption"}  # one call asks either policy


def test_objects_that_are_handed_over_have_every_member():
    send = SendPolicy()
    given = {
        "SendPolicy": send,
        "Findings": send.start_findings(None, 5, True, True, False, (), 0),
        "LoadPolicy": LoadPolicy(Files()),
        "Files": Files(),
        "Observer": Contents(int),
    }
    assert [
        (name, each) for name, obj in given.items() for each in listed(name) if not hasattr(obj, each)
    ] == []
