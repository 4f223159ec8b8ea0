"""PDF, XML and fonts. _recipes/xml_elements.py has lxml's elements."""

import gc
import io
from typing import Any

from farpickle._recipes.rows import export, reopen, view

_PDF: dict[str, Any] = {
    "refuses": {
        "it is closed": lambda document: document.is_closed,
        "it has changes that are not saved": lambda document: document.is_dirty,
        "it needs a password": lambda document: document.needs_pass,
    },
    "advice": "Send document.tobytes(), and open that on the worker.",
    "ignores": ("this", "thisown", "_outline", "_graft_id", "_page_refs", "FontInfos"),
    "observe": lambda document: {"layout": (len(document), len(document) and tuple(document[0].rect))},
}

ROWS = [
    reopen(
        "pymupdf.Document",
        "pymupdf:open",
        lambda document: document.name,
        only_if=lambda document: document.stream is None,
        **_PDF,
    ),
    export(
        "pymupdf.Document",
        lambda document: [document.name],
        options=lambda document: {"stream": bytes(document.stream)},
        note="one that was opened from bytes brings them",
        **_PDF,
    ),
    view(
        "pymupdf.Page",
        lambda page: page.parent,
        lambda page: page.number,
        refuses={"its document is gone": lambda page: page.parent is None},
        ignores=("this", "_annot_refs"),
    ),
    export(
        "pymupdf.Colorspace",
        lambda space: [{1: 2, 3: 1, 4: 3}.get(space.n)],
        ignores=["this"],
        observe=lambda space: {"name": space.name},
    ),
    export(
        "pymupdf.Pixmap",
        lambda image: [image.colorspace, image.width, image.height, image.samples, image.alpha],
        then=lambda image: [("set_origin", image.x, image.y), ("set_dpi", image.xres, image.yres)],
        ignores=("this", "_samples_mv", "_memory_view"),
    ),
    export(
        "lxml.etree._ElementTree",
        lambda tree: [tree.getroot()],
        "lxml.etree:ElementTree",
        ignores=["docinfo"],
        note="around the copy of its root",
    ),
    view("lxml.etree._Attrib", lambda attrib: gc.get_referents(attrib)[0], lambda attrib: "attrib", getattr),
    export("lxml.etree.QName", lambda name: [name.text]),
    export(
        "PIL.ImageFont.FreeTypeFont",
        lambda font: [io.BytesIO(font.font_bytes), font.size, font.index, font.encoding, font.layout_engine],
        only_if=lambda font: hasattr(font.path, "read"),
        ignores=("path", "font", "font_bytes", "size", "index", "encoding", "layout_engine"),
        trial=False,
        note="one that was loaded from memory, as the default font is",
    ),
]
