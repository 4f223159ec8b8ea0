"""lxml's elements. One inside a tree is a position in its parent, and the topmost one brings the text."""

import itertools
import operator
from typing import Any

from lxml import etree

from farpickle._interruptions import ignoring
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes, module_variable, once_per_walk
from farpickle.restore import xml_elements as restore


def _described(node: Any) -> tuple[Any, ...]:
    is_element = isinstance(node.tag, str)
    return type(node), node.tag, node.text, node.tail, node.items(), node.nsmap if is_element else repr(node)


def _is_same(one: Any, other: Any) -> bool:
    pairs = itertools.zip_longest(one.iter(), other.iter())
    return all(
        a is not None and b is not None and len(a) == len(b) and _described(a) == _described(b)
        for a, b in pairs
    )


def _topmost(obj: Any, context: Context) -> tuple[Any, ...]:
    tree = obj.getroottree()
    whole = tree if tree.getroot() is obj else obj  # with its document type and comments, if it is the root
    has_html_classes = type(obj).__module__.startswith("lxml.html")
    lines = [node.sourceline for node in obj.iter()]
    for method in ("html", "xml") if isinstance(tree.parser, etree.HTMLParser) else ("xml",):
        with ignoring(etree.LxmlError, ValueError):
            text = etree.tostring(whole, method=method, encoding="utf-8", with_tail=False)
            arguments = text, method, has_html_classes, tree.docinfo.URL, obj.tail, lines
            if _is_same(obj, restore.parsed(*arguments)):
                return arguments
    # A library with element classes of its own, such as python-docx, keeps the parser that chooses them.
    if parser := module_variable(tree.parser, context):
        text = etree.tostring(whole, encoding="utf-8", with_tail=False)
        rest = has_html_classes, tree.docinfo.URL, obj.tail, lines
        with ignoring(etree.LxmlError, ValueError):
            if _is_same(obj, restore.parsed(text, tree.parser, *rest)):
                return text, parser, *rest
    raise Refusal(
        "Its text does not parse to the same tree, as with element classes of your own.",
        "Send its text, and parse it on the worker.",
    )


@rebuilds
def element(obj: Any, context: Context) -> Any:
    parent, state = obj.getparent(), added_attributes(obj) or None
    if parent is None:
        return restore.parsed, _topmost(obj, context), state
    # A child's proxy lives, and keeps its id, as long as this dict holds it.
    indexes = once_per_walk(
        context, (element, parent), lambda: {child: at for at, child in enumerate(parent)}
    )
    return operator.getitem, (parent, indexes[obj]), state
