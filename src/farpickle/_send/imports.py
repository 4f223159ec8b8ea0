"""What one stream does about the modules that its receiver may lack."""

from __future__ import annotations

import functools
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from farpickle import restore
from farpickle._by_value import local_modules
from farpickle._by_value.calls import Call
from farpickle._by_value.modules import installed_modules
from farpickle._recipes.context import Refusal
from farpickle.restore._definitions import purposes, received

if TYPE_CHECKING:
    from farpickle._send.findings import Findings

# In a checkpoint, a text that starts so is pushed and popped. `farpickle inspect` reads it.
NEEDS = "farpickle: needs "


@functools.lru_cache(maxsize=1024)
def _late_imports(code: CodeType, package: str | None) -> list[str]:
    return local_modules.imports_of(code, package)


def text_opcode(text: str) -> bytes:
    return b"V%b\n" % text.replace("\\", "\\u005c").replace("\n", "\\u000a").encode("raw-unicode-escape")


class Imports:
    def __init__(self, findings: Findings, standalone: bool, sends_source: bool) -> None:
        self._findings = findings
        self._standalone = standalone
        self._sends_source = sends_source
        self._carried: set[str] = set()
        self._delivery: Call | None = None
        self.needed: dict[str, None] = {}  # local modules that the receiver must have

    def of_name(self, module: str, name: str | None) -> Any:
        """See Findings.introduce in _contract.py."""
        if self._standalone and received.top_of(module) == "farpickle":
            return self._of_ours(module, name)
        if not self._is_local(module):
            return NotImplemented
        if not self._sends_source:
            return self._announcement([module]), module
        from farpickle.restore.local_modules import find

        return find, (*self._with_sources([module]), module, name)

    def of_function(self, function: FunctionType) -> Any:
        package = function.__globals__.get("__package__")
        code, package = function.__code__, package if isinstance(package, str) else None
        # A walk that sends the source reads the files anyway, so it may as well look afresh.
        modules = (local_modules.imports_of if self._sends_source else _late_imports)(code, package)
        if not modules:
            return NotImplemented
        if not self._sends_source:
            return self._announcement(modules), ""
        from farpickle.restore.local_modules import expect

        return Call(expect, *self._with_sources(modules), tuple(modules))

    def _is_local(self, module: str) -> bool:
        if (courier := self._findings.courier) is not None and courier.knows(module):
            return True
        if not local_modules.is_local(module):
            installed_modules.add(module)
        return module not in installed_modules

    def _of_ours(self, module: str, name: str | None) -> tuple[bytes, str]:
        from farpickle._by_value import standalone

        if name is None or not standalone.can_carry(module, name):
            raise Refusal(
                "It is a part of farpickle, which a standalone stream does not bring.",
                "Leave it out with omit=, or install farpickle on the receiver.",
            )
        return standalone.carry(module, name, self._findings.protocol, self._carried)

    def _announcement(self, modules: list[str]) -> bytes:
        new = [module for module in modules if module not in self.needed]
        self.needed.update(dict.fromkeys(new))
        if (courier := self._findings.courier) is not None:
            return courier.announce(new, self._carried)
        return b"".join(text_opcode(NEEDS + module) + b"0" for module in new if self._findings.is_stored)

    def _with_sources(self, modules: list[str]) -> tuple[Call, tuple[Any, ...]]:
        from farpickle.restore._definitions.snippets import without_comments
        from farpickle.restore.local_modules import Delivery

        sources = local_modules.collect(modules, self._carried)
        if stuck := [source for source in sources if source.kind == received.STUCK]:
            raise Refusal(
                " ".join(f"The module {each.name!r} cannot travel: {each.text}." for each in stuck),
                "Install the project on the receiver, and leave out local_modules=True.",
            )
        self._carried.update(source.name for source in sources)
        if self._findings.is_stored:
            sources = [source._replace(text=without_comments(source.text)) for source in sources]
        self._delivery = self._delivery or Call(Delivery, Call(restore.scope, purposes.MESSAGE, None))
        return self._delivery, tuple(map(tuple, sources))
