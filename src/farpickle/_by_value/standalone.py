"""Puts the source of `restore` into a stream, as far as the stream needs it.

On the receiver each file becomes a module under an alias, which the stream names in place of the real one.
The alias stands for the real module where a farpickle that is new enough can be imported.
"""

import ast
import binascii
import functools
import hashlib
import importlib.util
import pickle
import struct
import zlib
from typing import Any, NamedTuple

from farpickle import restore

ALIAS = "_farpickle_"
_TWINS = "farpickle.restore._standalone"
_TWIN_OF = {
    **dict.fromkeys(("code", "scope", "function", "fill_function"), f"{_TWINS}.functions"),
    **dict.fromkeys(("skeleton", "fill_class", "finish_class"), f"{_TWINS}.classes"),
    "module": f"{_TWINS}.modules",
    "storage": "farpickle.restore.tensors",
}
_BOOTSTRAP = """import sys
try:from farpickle.restore import REVISION as r
except ImportError:r=0
for a,n,s in %a:
 if r>=%d and n:__import__(n);sys.modules[a]=sys.modules[n]
 elif a not in sys.modules or sys.modules[a].__name__!=a:m=type(sys)(a);exec(s,vars(m));sys.modules[a]=m"""


class _File(NamedTuple):
    alias: str
    real: str | None  # the module that it stands for, if a stream may name that
    text: str
    needs: tuple[str, ...]


def _is_module(package: str, name: str) -> bool:
    is_package = importlib.util.find_spec(package).submodule_search_locations  # type: ignore[union-attr]
    return bool(is_package) and importlib.util.find_spec(f"{package}.{name}") is not None


class _Shortener(ast.NodeTransformer):
    """Drops what only readers and type checkers need, and imports our own files under their aliases."""

    def __init__(self) -> None:
        self.needs: dict[str, None] = {}

    def _alias(self, module: str) -> str:
        module = f"{_TWINS}.core" if module == "farpickle._core" else module
        self.needs[module] = None
        return _file(module).alias

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        package = node.module or ""
        if package.partition(".")[0] != "farpickle":
            return node
        return [
            ast.Import([ast.alias(self._alias(f"{package}.{each.name}"), each.asname or each.name)])
            if package != "farpickle._core" and _is_module(package, each.name)
            else ast.ImportFrom(self._alias(package), [each], 0)
            for each in node.names
        ]

    def visit_If(self, node: ast.If) -> Any:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def generic_visit(self, node: Any) -> Any:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
        return super().generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)


@functools.cache
def _file(module: str) -> _File:
    spec: Any = importlib.util.find_spec(module)
    shortener = _Shortener()
    text = ast.unparse(shortener.visit(ast.parse(spec.loader.get_source(module))))
    # The text has the aliases of all that it needs, so two releases never share an alias by mistake.
    alias = f"{ALIAS}{hashlib.sha256(text.encode()).hexdigest()[:8]}_{module.rpartition('.')[2]}"
    real = "farpickle.restore" if module in _TWIN_OF.values() else None if "._" in module else module
    return _File(alias, real, text, tuple(shortener.needs))


def _in_order(module: str, order: dict[str, None]) -> dict[str, None]:
    for needed in _file(module).needs if module not in order else ():
        _in_order(needed, order)
    order.setdefault(module)
    return order


@functools.lru_cache(maxsize=64)
def _opcodes(modules: tuple[str, ...], is_binary: bool) -> bytes:
    files = [_file(module)[:3] for module in modules]
    packed = zlib.compress((_BOOTSTRAP % (files, restore.REVISION)).encode(), 9)
    if is_binary:
        argument = pickle.BINBYTES + struct.pack("<I", len(packed)) + packed
    else:
        argument = b"cbinascii\na2b_base64\n(V%btR" % binascii.b2a_base64(packed)
    return b"cbuiltins\nexec\n(czlib\ndecompress\n(%btR(dtR0" % argument


def can_carry(module: str, name: str | None) -> bool:
    return name is not None and f"{module}.".startswith("farpickle.restore.") and "._" not in module


def carry(module: str, name: str, protocol: int, carried: set[str]) -> tuple[bytes, str]:
    """The opcodes that bring the name, and the module to find it in. Adds to `carried`."""
    module = _TWIN_OF[name] if module == "farpickle.restore" else module
    missing = tuple(each for each in _in_order(module, {}) if each not in carried)
    carried.update(missing)
    return _opcodes(missing, protocol >= 3) if missing else b"", _file(module).alias
