"""A large load asks for huge pages, and nothing else in the process is affected."""

import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux"
    or not Path("/sys/kernel/mm/transparent_hugepage").exists()
    or sysconfig.get_config_var("Py_GIL_DISABLED"),
    reason="needs Linux with huge pages, and Python's own arenas",
)

SETUP = """
    import re, farpickle

    def hinted():
        text = open("/proc/self/smaps").read()
        found = re.findall(r"^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", text, re.M | re.S)
        return [range(int(low, 16), int(high, 16)) for low, high, flags in found if "hg" in flags]

    def is_hinted(obj):
        return any(id(obj) in mapping for mapping in hinted())

    stream = b"(" + b"G\\0\\0\\0\\0\\0\\0\\0\\0" * 1_000_000 + b"t."
    """
OWN_ARENAS = {"PYTHONMALLOC": "pymalloc"}


def test_only_the_late_objects_of_a_large_load_get_huge_pages(processes):
    check = """
        earlier = [i / 2 for i in range(100_000)]
        usual = is_hinted(earlier[-1])  # Python 3.15 gives the hint itself
        floats = farpickle.loads(stream)
        later = [i / 2 for i in range(1_000_000)]
        assert any(map(is_hinted, floats[::10_000]))  # how many depends on the kernel's speed
        assert [is_hinted(floats[100_000]), is_hinted(later[-1])] == [usual, usual]
        """
    processes.run(SETUP, check, env=OWN_ARENAS)


def test_setting_switches_them_off(processes):
    check = """
        usual = is_hinted([i / 2 for i in range(100_000)][-1])
        floats = farpickle.loads(stream)
        assert any(map(is_hinted, floats[::10_000])) == usual
        assert not is_hinted(farpickle.dumps(bytes(50_000_000)))
        """
    processes.run(SETUP, check, env={**OWN_ARENAS, "FARPICKLE_HUGE_PAGES": "0"})


@pytest.mark.parametrize("ending", [b".", b"\xff"], ids=["whole", "damaged"])
def test_memory_mapped_ahead_is_given_back(processes, ending):
    check = f"""
        import contextlib
        stream, sizes = stream[:-1] + {ending!r}, []
        for _ in range(20):
            with contextlib.suppress(farpickle.UnpicklingError):
                farpickle.loads(stream)
            sizes.append(int(open("/proc/self/statm").read().split()[0]) * 4096)
        assert sizes[-1] - sizes[5] < 8_000_000, sizes
        """
    processes.run(SETUP, check, env=OWN_ARENAS)
