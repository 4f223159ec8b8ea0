"""Struct layouts and the matches of regular expressions."""

import re
import struct

from tests.support import every_protocol, round_trip


class Header(struct.Struct):
    pass


@every_protocol
def test_layout_keeps_its_class_and_attributes(protocol):
    header = Header("<HI")
    header.label = "header"
    copy, plain = round_trip([header, struct.Struct("b")], protocol)
    assert (type(copy), copy.label, copy.size, plain.format) == (Header, "header", 6, "b")


@every_protocol
def test_matches_keep_their_groups_and_bounds(protocol):
    matches = [
        *re.finditer("(a)|b??", "abab"),
        re.fullmatch("a|ab", "ab"),
        re.compile(b"c").search(b"acc", 2),
    ]
    for copy, match in zip(round_trip(matches, protocol), matches, strict=True):
        assert (copy.regs, copy.pos, copy.re, copy.string) == (match.regs, match.pos, match.re, match.string)
