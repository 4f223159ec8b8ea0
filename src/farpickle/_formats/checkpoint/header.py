"""The start of a checkpoint: its magic bytes, and the versions that wrote it."""

import json
import pickle
import struct
import sys
from typing import Any

from farpickle._errors import CorruptError
from farpickle._formats import MAGIC
from farpickle._formats.sources import read_up_to
from farpickle._notes import add_note, told
from farpickle._version import __version__

FORMAT = 2
START = struct.Struct("<cBcB16sccI")
_LARGEST_HEADER = 1 << 20
_MOST_LIBRARIES = 12
_OWN_DEPENDENCIES = {"backports", "farpickle", "tqdm", "xxhash"}


def library_versions() -> dict[str, str]:
    """Of the packages imported so far. Reading their metadata instead would take longer than most saves."""
    versions = {}
    for name, module in sorted(sys.modules.copy().items()):
        if "." in name or name[:1] == "_" or name in sys.stdlib_module_names or name in _OWN_DEPENDENCIES:
            continue
        # Not getattr: a lazy module would load.
        names = object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}
        if isinstance(version := names.get("__version__"), str):
            versions[name] = str(version)[:100]
    return versions


def header(protocol: int, more: dict[str, Any]) -> bytes:
    fields = {
        "format": FORMAT,
        "python": sys.version.split()[0],
        "farpickle": __version__,
        "libraries": library_versions(),
        **more,
    }
    text = json.dumps(fields, separators=(",", ":")).encode()
    opcodes = (pickle.SHORT_BINBYTES, len(MAGIC), MAGIC, pickle.POP, pickle.BINUNICODE)
    return START.pack(pickle.PROTO, max(protocol, 2), *opcodes, len(text)) + text + pickle.POP


def read_header(stream: Any, start: bytes) -> tuple[bytes, dict[str, Any]]:
    """Its bytes, and what they say. `start` has been read already."""
    length = START.unpack(start)[-1] if len(start) == START.size else 0
    rest = read_up_to(stream, length + len(pickle.POP)) if length <= _LARGEST_HEADER else b""
    try:
        fields = json.loads(rest[:length].decode())  # given bytes, json would import the codec they suggest
    except (ValueError, RecursionError):
        fields = None
    kinds = {"format": int, "python": str, "farpickle": str, "libraries": dict}
    if not isinstance(fields, dict) or not all(type(fields.get(key)) is kind for key, kind in kinds.items()):
        raise CorruptError("its header is damaged or cut short")
    return start + rest, fields


def require_known_format(fields: dict[str, Any]) -> None:
    if fields["format"] > FORMAT:
        raise CorruptError(
            f"it has format {fields['format']}, from farpickle {fields['farpickle']!r:.40}, and this "
            f"farpickle reads up to format {FORMAT}. Upgrade farpickle; if that does not help, its header "
            "is damaged"
        )


def add_versions(error: Exception, fields: dict[str, Any]) -> None:
    text = told(error)
    libraries = fields["libraries"]
    names = sorted(libraries, key=lambda name: f"'{name}" not in text)
    listed = [f"Python {fields['python']}", f"farpickle {fields['farpickle']}"]
    listed += [f"{name} {libraries[name]}" for name in names[:_MOST_LIBRARIES]]
    more = " and more, which `farpickle inspect` lists" if len(names) > _MOST_LIBRARIES else ""
    add_note(error, f"The checkpoint was saved with {ascii(', '.join(listed))[1:-1]}{more}.")
