"""Inputs that the fuzzers in fuzz/ have found. Some fail only under `make test-sanitizers`."""

import lzma
import sys
import zlib

import pytest

import farpickle


class Plain:
    pass


class Slotted:
    __slots__ = ("first",)


@pytest.mark.parametrize(("cls", "state"), [(Plain, b"}"), (Slotted, b"N}\x86"), (Slotted, b"N}(u\x86")])
def test_empty_state_reads_no_entry_of_its_dict(cls, state):
    obj = farpickle.loads(f"c{__name__}\n{cls.__name__}\n".encode() + b")\x81" + state + b"b.")
    assert type(obj) is cls
    assert obj.__reduce_ex__(2)[2] is None


def xz_with_dictionary_of_4_gb():
    data = bytearray(lzma.compress(b"N."))
    data[16] = 40
    data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
    return bytes(data)


LZMA_WITH_DICTIONARY_OF_2_GB = b"]\0\0\0\x80\x05\x95\x1b" + bytes(11) + b"at\x94)\x81e."


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space as Linux does")
@pytest.mark.parametrize(
    "data", [xz_with_dictionary_of_4_gb(), LZMA_WITH_DICTIONARY_OF_2_GB], ids=["xz", "lzma"]
)
def test_header_that_claims_more_memory_than_there_is_goes_into_the_report(processes, data):
    output = processes.run(f"""
        import io, pathlib, resource
        from farpickle._inspect.report import Report
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
        print(Report(io.BytesIO({data!r})).errors)
        """)
    assert "asks for more memory than is free" in output
