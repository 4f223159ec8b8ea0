"""What `farpickle inspect` prints."""

from dataclasses import asdict
from typing import Any

from farpickle._explain.report import amount
from farpickle._formats.checking import is_plainly_admitted
from farpickle._inspect.calls import Code, Import
from farpickle._inspect.examining import Examination, Progress
from farpickle._inspect.safety import Safety, safety_of
from farpickle._text import masked, printable

_MOST_KEYS = 400  # in the text; the JSON has all that the file lists
_CHECKSUMS = {
    "good": "good",
    "opcodes": "good for the opcodes; `farpickle verify` checks the buffers too",
    "bad": "DOES NOT MATCH",
    "none": "none (a plain pickle)",
}
_LONGEST = 1000


def _fields(entry: Any) -> dict[str, Any]:
    return {key: masked(value) if isinstance(value, str) else value for key, value in asdict(entry).items()}


def _import_line(found: Import) -> str:
    if found.module is None and found.name is None:
        name = "<computed at load time>"
    elif found.computed:
        names = ("<computed at load time>" if part is None else part for part in (found.module, found.name))
        name = ".".join(names)
    else:
        name = f"{found.module}" if found.name is None else f"{found.module}.{found.name}"
    return f"{name} ({found.note})" if found.note else name


def _code_line(code: Code, count: int) -> str:
    details = [code.writer]
    if code.kind in ("function", "code"):
        details.append(f"Python {code.python}" if code.python else "Python version not recorded")
        details.append("with source" if code.source else "no source")
    if count > 1:
        details.append(f"{count:,} times")
    return f"{code.kind} {code.name or '<unnamed>'} ({', '.join(details)})"


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", f"{title}:", *(f"  {line}" for line in lines)] if lines else []


def _keys(found: Examination) -> list[dict[str, Any]]:
    keys = []
    for row in found.index.listed() if found.index else ():
        match row:
            case [str(path), str(kind), str() | None as dtype, list() | None as shape, int(size)] if (
                0 <= size < 1 << 64 and all(type(length) is int for length in shape or ())
            ):
                dtype = dtype and masked(dtype)
                keys.append(
                    {
                        "path": f"obj{masked(path)}",
                        "type": masked(kind),
                        "dtype": dtype,
                        "shape": shape,
                        "bytes": size,
                    }
                )
    return keys


def _safety(found: Examination, file: Any) -> Safety:
    """The names alone settle it for most files of many small objects, whose dry run would take long."""
    if found.errors or found.other_kind:
        return Safety([], "it is not whole")
    names: Any = found.contents.names()
    is_named = all(None not in name for name in names) and not any(
        each.computed for each in found.contents.imports
    )
    if is_named and not found.codec and not found.contents.scan.persistent_ids and is_plainly_admitted(names):
        return Safety([], "")
    return safety_of(file)


def _key_lines(keys: list[dict[str, Any]]) -> list[str]:
    lines = []
    for key in keys[:_MOST_KEYS]:
        layout = "" if key["shape"] is None else f", {key['dtype']}, shape {tuple(key['shape'])}"
        lines.append(
            f"{amount(key['bytes']) if key['bytes'] else '':>10}  {key['path']} ({key['type']}{layout})"
        )
    return lines + [f"and {len(keys) - _MOST_KEYS:,} more, which --json lists"] * (len(keys) > _MOST_KEYS)


class Report:
    def __init__(self, file: Any, progress: Progress = int) -> None:
        """Reads a seekable binary file from its start."""
        found = Examination(file, progress, needs_contents=True)
        self.size, self.codec, self.header = found.size, found.codec, found.header
        self.checksum, self.has_rest, self.contents = found.checksum, found.has_rest, found.contents
        self.errors = found.errors or ([found.other_kind] if found.other_kind else [])
        self.keys = _keys(found)
        self.safety = _safety(found, file)
        bits = found.contents.scan.protocol_bits
        self.protocols = [protocol for protocol in range(bits.bit_length()) if bits >> protocol & 1]

    @property
    def ok(self) -> bool:
        return not self.errors

    def versions(self) -> dict[str, Any] | None:
        if self.header is None:
            return None
        libraries = self.header["libraries"].items()
        return {
            "format": self.header["format"],
            "python": masked(self.header["python"]),
            "farpickle": masked(self.header["farpickle"]),
            "libraries": {masked(name): masked(text) for name, text in libraries if isinstance(text, str)},
        }

    def as_dict(self) -> dict[str, Any]:
        contents = self.contents
        return {
            "ok": self.ok,
            "errors": [masked(error) for error in self.errors],
            "bytes": self.size,
            "compression": self.codec,
            "protocol": max(self.protocols, default=None),
            "pickles": contents.scan.pickles,
            "trailing_data": self.has_rest,
            "checksum": self.checksum,
            "versions": self.versions(),
            "imports": [_fields(found) for found in contents.imports],
            "imports_if_memo_is_shared": [_fields(found) for found in contents.imports_if_shared],
            "code": [{**_fields(code), "count": count} for code, count in contents.code.items()],
            "local_modules": self._local_modules(False),
            "local_modules_stored": self._local_modules(True),
            "globals": self._globals(True),
            "globals_left_out": self._globals(False),
            "safe": not self.safety.reason,
            "untrusted": [masked(name) for name in self.safety.names],
            "keys": self.keys,
            "largest": [_fields(part) for part in contents.parts],
        }

    def _globals(self, stored: bool) -> list[str]:
        return sorted(
            masked(name) for name, is_stored in self.contents.globals.items() if is_stored is stored
        )

    def _local_modules(self, stored: bool) -> list[str]:
        return sorted(masked(name) for name, has in self.contents.local_modules.items() if has is stored)

    def _summary(self) -> list[str]:
        contents = self.contents
        lines = [f"Size: {amount(self.size)}" + (f", packed with {self.codec}" if self.codec else "")]
        if self.protocols:
            lines.append(f"Protocol: {', '.join(map(str, self.protocols))}")
        if contents.scan.pickles > 1:
            lines.append(
                f"Pickles: {contents.scan.pickles:,}" + (", with one memo" if contents.shares_memo else "")
            )
        if self.has_rest:
            where = "its trailer" if self.header else f"from byte {contents.scan.length:,}"
            lines.append(f"Other data follows {where}, and was not inspected.")
        lines.append(
            f"Checksum: {'none' if self.errors and self.checksum == 'none' else _CHECKSUMS[self.checksum]}"
        )
        lines.append(f"Safe to load: no, {self.safety.reason}" if self.safety.reason else "Safe to load: yes")
        if versions := self.versions():
            lines.append(f"Saved with: Python {versions['python']}, farpickle {versions['farpickle']}")
            lines += _section("Libraries", [" ".join(entry) for entry in versions["libraries"].items()])
        return lines

    def __str__(self) -> str:
        contents = self.contents
        so_far = " found so far" if self.errors else ""
        imports = sorted(map(_import_line, contents.imports))
        lines = [
            *self._summary(),
            *_section(f"Imports{so_far}", imports or ([] if self.errors else ["none"])),
            *_section(
                "Further imports, if one Unpickler reads all the pickles",
                sorted(map(_import_line, contents.imports_if_shared)),
            ),
            *_section(f"Local modules that it needs{so_far}", self._local_modules(False)),
            *_section(f"Code by value{so_far}", [_code_line(*entry) for entry in contents.code.items()]),
            *_section(f"Globals stored with that code{so_far}", self._globals(True)),
            *_section(f"Globals left out{so_far}", self._globals(False)),
            *_section("Keys", _key_lines(self.keys)),
            *_section(
                "Largest parts",
                [f"{amount(part.bytes):>10}  {part.path} ({part.type})" for part in contents.parts],
            ),
            *_section("Errors", [f"{error}." for error in self.errors]),
        ]
        return "\n".join(printable(line, _LONGEST) for line in lines)
