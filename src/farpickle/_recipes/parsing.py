"""Compiled layouts, and the matches of regular expressions."""

import operator
import re
import struct
from typing import Any

from farpickle._by_value.calls import Call
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, once_per_walk, with_attributes
from farpickle.restore.instances import constructed_as


@rebuilds
def layout(obj: struct.Struct, context: Context) -> Any:
    if type(obj) is struct.Struct:
        return struct.Struct, (obj.format,)
    return with_attributes(constructed_as, (type(obj), struct.Struct, obj.format), added_attributes(obj))


def _outcome(match: re.Match[Any] | None) -> object:
    return match and (match.regs, match.lastindex)


@rebuilds
def match(obj: re.Match[Any], context: Context) -> Any:
    """Only matching makes a match, so this finds the call that gives the same one."""
    where = (obj.string, obj.pos, obj.endpos)

    def scan() -> tuple[Call, dict[object, int]]:
        indexes = {_outcome(found): index for index, found in enumerate(obj.re.finditer(*where))}
        return Call(list, Call(obj.re.finditer, *where)), indexes

    # The matches of one finditer share one scan, here and on the receiver.
    key = (obj.re, id(obj.string), obj.pos, obj.endpos)
    methods = (obj.re.match, obj.re.fullmatch) if obj.start() == obj.pos else ()
    scanned = once_per_walk(context, scan.__code__, set[object])
    for method in methods if key in scanned else (*methods, obj.re.search):
        if _outcome(method(*where)) == _outcome(obj):
            return method, where
    scanned.add(key)
    matches, indexes = once_per_walk(context, key, scan)
    if _outcome(obj) not in indexes:
        raise Refusal("This match cannot be found again in its string.", "Send its groups and its span.")
    return operator.getitem, (matches, indexes[_outcome(obj)])
