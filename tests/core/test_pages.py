"""A large buffer asks for huge pages, and nothing else in the process is affected."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not Path("/sys/kernel/mm/transparent_hugepage").exists(),
    reason="needs Linux with huge pages",
)

SETUP = """
    import re, farpickle

    def hinted():
        text = open("/proc/self/smaps").read()
        found = re.findall(r"^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", text, re.M | re.S)
        return [range(int(low, 16), int(high, 16)) for low, high, flags in found if "hg" in flags]

    def is_hinted(obj):
        return any(id(obj) in mapping for mapping in hinted())
    """


@pytest.mark.parametrize(("setting", "expected"), [("", True), ("0", False)])
def test_large_stream_gets_huge_pages_unless_they_are_switched_off(processes, setting, expected):
    check = f"assert is_hinted(farpickle.dumps(bytes(50_000_000))) is {expected}"
    processes.run(SETUP, check, env={"FARPICKLE_HUGE_PAGES": setting})


def test_load_leaves_the_allocator_of_small_objects_alone(processes):
    check = """
        usual = is_hinted([i / 2 for i in range(100_000)][-1])  # Python 3.15 gives the hint itself
        floats = farpickle.loads(b"(" + b"G\\0\\0\\0\\0\\0\\0\\0\\0" * 1_000_000 + b"t.")
        assert any(map(is_hinted, floats[::10_000])) == usual
        """
    processes.run(SETUP, check)
