"""The reader's own decoders agree with CPython's, on good bytes and on bad."""

import itertools
import pickle
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import farpickle

# The first and last value of every range that UTF-8 treats alike.
EDGES = b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xc3\xc4\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xf8\xff"


def assert_decodes_as_cpython(data):
    stream = pickle.BINUNICODE + len(data).to_bytes(4, "little") + data + pickle.STOP
    try:
        expected = data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        try:
            farpickle.loads(stream)
        except UnicodeDecodeError:
            return
        pytest.fail(f"{data!r} was accepted")
    text = farpickle.loads(stream)
    # Strings of different widths are never equal, so this checks the width too.
    assert (text, text.isascii()) == (expected, expected.isascii()), data


@pytest.mark.parametrize(("before", "after"), [(b"", b""), (b"", b"x" * 9), ("🙂".encode() * 3, b"")])
def test_every_short_sequence_of_edge_bytes(before, after):
    for size in range(4):
        for data in itertools.product(EDGES, repeat=size):
            assert_decodes_as_cpython(before + bytes(data) + after)
    for data in itertools.product(b"\xf0\xf1\xf4\xf5\xf8", EDGES, b"\x7f\x80\xbf\xc0", b"\x7f\x80\xbf\xc0"):
        assert_decodes_as_cpython(before + bytes(data) + after)


@pytest.mark.parametrize("last", [0x7F, 0xFF, 0x100, 0xFFFF, 0x10000, sys.maxunicode])
def test_every_character(last):
    assert_decodes_as_cpython("".join(map(chr, range(last + 1))).encode("utf-8", "surrogatepass"))


@given(st.lists(st.sampled_from(["a", "abc", "x" * 239, "é", "ж", "数", "\ud800", "🙂"])), st.data())
def test_mixed_runs_whole_and_cut(parts, data):
    encoded = "".join(parts).encode("utf-8", "surrogatepass")
    cut = data.draw(st.integers(0, len(encoded)))
    for piece in (encoded, encoded[:cut], encoded[cut:], encoded[:cut] + encoded[cut + 1 :]):
        assert_decodes_as_cpython(piece)


def test_ints_at_the_edge_of_every_size():
    values = [sign * 2**bits + step for bits in range(80) for sign in (1, -1) for step in (-1, 0, 1)]
    assert farpickle.loads(pickle.dumps(values)) == values
    assert [farpickle.loads(pickle.dumps(value)) for value in values] == values
