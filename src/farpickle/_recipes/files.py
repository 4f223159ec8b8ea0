"""Open files and the standard streams."""

import io
import pkgutil
import sys
from typing import Any

from farpickle._recipes.context import Context, Refusal, rebuilds

_SEND_THE_PATH = "Send its path, and open it on the worker."


def _contents(file: io.TextIOWrapper) -> io.StringIO:
    """The whole text, at the same place. The file is left where it was."""
    place = file.tell()  # an opaque number, not a count of characters
    try:
        unread = len(file.read())
        file.seek(0)
        text = file.read()
    finally:
        file.seek(place)
    copy = io.StringIO(text)
    copy.seek(len(text) - unread)
    if isinstance(name := getattr(file, "name", None), str | bytes | int):
        copy.name = name
    return copy


@rebuilds
def text_stream(file: io.TextIOBase, context: Context) -> Any:
    for name in ("stdout", "stderr", "__stdout__", "__stderr__"):
        if file is getattr(sys, name, None):
            return pkgutil.resolve_name, (f"sys:{name}",)
    if not isinstance(file, io.TextIOWrapper):
        return NotImplemented
    if file is sys.stdin or file is sys.__stdin__:
        raise Refusal("Standard input cannot move.", "Read it here, and send the text.")
    if file.closed:
        raise Refusal("This file is closed.", _SEND_THE_PATH)
    if not file.readable():
        raise Refusal("A file that is being written cannot move.", _SEND_THE_PATH)
    if not file.seekable() or file.isatty():
        raise Refusal("A pipe or terminal cannot move.", "Read it here, and send the text.")
    try:
        copy = _contents(file)
    except (OSError, UnicodeError) as error:
        raise Refusal(f"This file cannot be read from its start: {error}.", _SEND_THE_PATH) from None
    if file.writable():
        context.warn("It arrives as a copy in memory: what the receiver writes does not reach the file.")
    return io.StringIO, (), copy.__getstate__()
