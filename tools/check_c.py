"""Checks the rules of src/core that no compiler knows. Prints each breach, and exits with 1 for any."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder includes only itself and those on later rows. "" is the top folder.
LAYERS = (
    ("",),
    ("inspect", "keys", "chunks"),
    ("read", "write"),
    ("restore", "gate"),
    ("code",),
    ("arrays",),
    ("wire",),
    ("base",),
    ("cpython",),
    ("system",),
)
ROWS = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
INCLUDE = re.compile(r'^#include "(?:(\w+)/)?[\w.]+"', re.MULTILINE)
PRIVATE = re.compile(r"\b_Py[A-Z_]\w*|\bpycore_\w+|\bPy_BUILD_CORE\b|#\s*(?:el)?if.*\bPRIVATE_LAYOUTS\b")
IMPORT = re.compile(r'\b(?:PyImport_\w+|import_attribute)\(\s*"farpickle')
DECLARATION = re.compile(r"^(?!static|typedef|extern|enum|struct)\w[\w *]*?\b(\w+)\([^;{}]*\);", re.MULTILINE)


def breaches(folder: str, text: str, is_header: bool) -> Iterator[tuple[int, str]]:
    """Each with its offset in the text."""
    code = COMMENT.sub(lambda comment: re.sub(r".", " ", comment[0]), text)
    if folder not in ROWS:
        yield 0, f"{folder}/ has no row in LAYERS"
        return
    for found in INCLUDE.finditer(code):
        if (other := found[1] or "") != folder and ROWS.get(other, -1) <= ROWS[folder]:
            yield found.start(), f"{folder}/ includes {other}/, which is not below it"
    for found in PRIVATE.finditer(code) if folder != "cpython" else ():
        yield found.start(), f"{found[0]} belongs in cpython/, beside a twin on the public API"
    for found in IMPORT.finditer(code):
        yield found.start(), "the extension reaches Python through base/contract.h, and imports none of it"
    for found in DECLARATION.finditer(code) if is_header else ():
        before = text[: found.start()]
        if not before.endswith("*/\n") or before.endswith("---- */\n"):
            yield found.start(), f"{found[1]}() has no contract comment"


def main(top: Path) -> int:
    status = 0
    for path in sorted(top.rglob("*.[ch]")):
        text = path.read_text(encoding="utf-8")
        folder = "" if path.parent == top else path.parent.name
        for offset, message in breaches(folder, text, path.suffix == ".h"):
            print(f"{path}:{text.count(chr(10), 0, offset) + 1}: {message}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
