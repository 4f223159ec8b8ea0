"""What `farpickle inspect` prints."""

from dataclasses import asdict, dataclass
from typing import Any

from farpickle._explain.messages import printable
from farpickle._explain.passwords import masked
from farpickle._explain.report import _amount
from farpickle._inspect.calls import Code, Import
from farpickle._inspect.scanning import Scan

_CHECKSUMS = {"good": "good", "bad": "DOES NOT MATCH", "none": "none (a plain pickle)"}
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
    facts = [code.writer]
    if code.kind in ("function", "code"):
        facts.append(f"Python {code.python}" if code.python else "Python version not recorded")
        facts.append("with source" if code.source else "no source")
    if count > 1:
        facts.append(f"{count:,} times")
    return f"{code.kind} {code.name or '<unnamed>'} ({', '.join(facts)})"


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", f"{title}:", *(f"  {line}" for line in lines)] if lines else []


@dataclass(frozen=True)
class Report:
    size: int
    codec: str | None
    header: dict[str, Any] | None
    checksum: str  # "good", "bad" or "none"
    scan: Scan
    errors: list[str]

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def has_rest(self) -> bool:
        return self.scan.has_rest and self.checksum == "none"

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
        scan = self.scan
        return {
            "ok": self.ok,
            "errors": [masked(error) for error in self.errors],
            "bytes": self.size,
            "compression": self.codec,
            "protocol": max(scan.protocols, default=None),
            "pickles": scan.pickles,
            "trailing_data": self.has_rest,
            "checksum": self.checksum,
            "versions": self.versions(),
            "imports": [_fields(found) for found in scan.calls.imports],
            "imports_if_memo_is_shared": [_fields(found) for found in scan.imports_if_shared],
            "code": [{**_fields(code), "count": count} for code, count in scan.calls.code.items()],
            "globals": self._globals(True),
            "globals_left_out": self._globals(False),
            "largest": [_fields(part) for part in scan.largest],
        }

    def _globals(self, stored: bool) -> list[str]:
        return sorted(
            masked(name) for name, is_stored in self.scan.calls.globals.items() if is_stored is stored
        )

    def _summary(self) -> list[str]:
        scan = self.scan
        lines = [f"Size: {_amount(self.size)}" + (f", packed with {self.codec}" if self.codec else "")]
        if scan.protocols:
            lines.append(f"Protocol: {', '.join(map(str, sorted(scan.protocols)))}")
        if scan.pickles > 1:
            lines.append(f"Pickles: {scan.pickles:,}" + (", with one memo" if scan.shares_memo else ""))
        if self.has_rest:
            lines.append(f"Data that is no pickle follows from byte {scan.length:,}, and was not inspected.")
        lines.append(
            f"Checksum: {'none' if self.errors and self.checksum == 'none' else _CHECKSUMS[self.checksum]}"
        )
        if versions := self.versions():
            lines.append(f"Saved with: Python {versions['python']}, farpickle {versions['farpickle']}")
            lines += _section("Libraries", [" ".join(entry) for entry in versions["libraries"].items()])
        return lines

    def __str__(self) -> str:
        scan = self.scan
        so_far = " found so far" if scan.error else ""
        imports = sorted(map(_import_line, scan.calls.imports))
        lines = [
            *self._summary(),
            *_section(f"Imports{so_far}", imports or ([] if scan.error else ["none"])),
            *_section(
                "Further imports, if one Unpickler reads all the pickles",
                sorted(map(_import_line, scan.imports_if_shared)),
            ),
            *_section(f"Code by value{so_far}", [_code_line(*entry) for entry in scan.calls.code.items()]),
            *_section(f"Globals stored with that code{so_far}", self._globals(True)),
            *_section(f"Globals left out{so_far}", self._globals(False)),
            *_section(
                "Largest parts",
                [f"{_amount(part.bytes):>10}  {part.path} ({part.type})" for part in scan.largest],
            ),
            *_section("Errors", [f"{error}." for error in self.errors]),
        ]
        return "\n".join(printable(line, _LONGEST) for line in lines)
