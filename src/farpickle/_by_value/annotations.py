"""Annotations, which Python evaluates on first use from 3.14."""

from __future__ import annotations

import sys

from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def annotations_of(owner: Any) -> dict[str, Any]:
    """Their values. Where one names something undefined, all but plain classes go as text."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            return get_annotations(owner)
        except Exception as error:
            if is_interruption(error):
                raise
            texts = get_annotations(owner, format=Format.STRING)
        try:
            values = get_annotations(owner, format=Format.FORWARDREF)
        except Exception as error:
            if is_interruption(error):
                raise
            return texts
        return {name: value if isinstance(value, type) else texts[name] for name, value in values.items()}
    else:
        return dict(owner.__annotations__)
