"""lxml's trees. Streams name these functions, so they cannot change."""

from typing import Any

_LAST_LINE = 65534  # libxml2 keeps no more in a node


def parsed(
    text: bytes, method: Any, has_html_classes: bool, url: str | None, tail: str | None, lines: list[Any]
) -> Any:
    """`method` is "html", "xml" or a parser."""
    from lxml import etree, html

    options = {"encoding": "utf-8", "huge_tree": True, "no_network": True}
    if not isinstance(method, str):
        parser = method
    elif method == "html":
        parser = (html.HTMLParser if has_html_classes else etree.HTMLParser)(default_doctype=False, **options)
    else:
        make = html.XHTMLParser if has_html_classes else etree.XMLParser
        parser = make(resolve_entities=False, strip_cdata=False, **options)
    root = etree.fromstring(text, parser, base_url=url)
    root.tail = tail
    for node, line in zip(root.iter(), lines, strict=False):
        if node.sourceline != line and (line or 0) <= _LAST_LINE:
            node.sourceline = line or 0
    return root
