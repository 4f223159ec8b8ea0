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
    assert obj.__getstate__() is None


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space as Linux does")
def test_xz_header_that_claims_more_memory_than_there_is_goes_into_the_report(processes):
    data = bytearray(lzma.compress(b"N."))
    data[16] = 40  # a dictionary of 4 GB
    data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
    output = processes.run(f"""
        import io, pathlib, resource
        from farpickle._inspect import inspect_file
        used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
        print(inspect_file(io.BytesIO({bytes(data)!r})).errors)
        """)
    assert "asks for more memory than is free" in output
