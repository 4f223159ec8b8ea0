"""One function's source, with what else it takes to compile it alone. Frozen: streams hold these."""

import __future__

import ast
import builtins
import contextlib
import dataclasses
import io
import json
import sys
import tokenize
import warnings
import zlib
from collections.abc import Iterator
from types import CodeType
from typing import Any

from farpickle._errors import CorruptError

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

POSTPONED_ANNOTATIONS = __future__.annotations.compiler_flag
HAS_LAZY_ANNOTATIONS = sys.version_info >= (3, 14)


@dataclasses.dataclass(frozen=True)
class Snippet:
    text: str  # from `def` or `lambda` on, at its column in the file; without decorators
    line: int  # of the text
    first_line: int  # of the first decorator
    file: str
    name: str
    qualname: str
    owner: str | None  # the class whose name mangles private names
    free: list[str]
    imports: list[str]  # the compiler calls methods of these differently
    postponed: bool  # from __future__ import annotations
    lazy: bool  # written for a Python that evaluates annotations on first use
    optimize: int

    def to_bytes(self) -> bytes:
        """A CRC-32, then the fields as JSON."""
        body = json.dumps(dataclasses.astuple(self), separators=(",", ":")).encode()
        return zlib.crc32(body).to_bytes(4, "little") + body

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snippet":
        if type(data) is not bytes or len(data) < 5 or data[:4] != zlib.crc32(data[4:]).to_bytes(4, "little"):
            raise CorruptError("the stream is damaged: the source of a function does not match its checksum")
        return cls(*json.loads(data[4:])[: len(dataclasses.fields(cls))])

    def parse(self) -> Definition:
        """With the line numbers of the file."""
        is_lambda = self.text.lstrip().startswith("lambda")
        opening = "(" if is_lambda else "if 1:" if self.text.lstrip("\f")[0].isspace() else ""
        tree = quietly_compile(
            f"{opening}\n{self.text}\n{')' if is_lambda else ''}", self.file, ast.PyCF_ONLY_AST
        )
        ast.increment_lineno(tree, self.line - 2)
        return next(node for node in ast.walk(tree) if isinstance(node, Definition))

    def compile(self) -> CodeType:
        node = self.parse()
        _drop_signature_values(node)
        if self.lazy and not HAS_LAZY_ANNOTATIONS and not self.postponed:
            _quote_annotations(node)
        flags = POSTPONED_ANNOTATIONS if self.postponed else 0
        code = quietly_compile(self._scaffold(node), self.file, flags, self.optimize)
        for _ in range(2 if self.owner is None else 3):
            code = next(inner(code))
        return _renamed(code, qualname_of(code), self.qualname).replace(co_name=self.name)

    def _scaffold(self, node: Definition) -> ast.Module:
        """`[class OWNER:] def scope(FREE): NODE`, in which each name means what it meant in the file."""
        module: Any = ast.parse("def scope(): pass" if self.owner is None else "class C:\n def scope(): pass")
        scope = module.body[0]
        if self.owner is not None:
            scope.name, scope = self.owner, scope.body[0]
        scope.args.args = [ast.arg(name) for name in self.free]
        if isinstance(node, ast.Lambda):
            scope.body = [ast.Expr(node)]
        else:
            # Declared global, its name is all of its qualified name. What it nests is named after that.
            node.name = self.qualname
            scope.body = [ast.Global([node.name]), node]
            node.decorator_list = [ast.Constant(None, lineno=self.first_line, col_offset=0)]
            node.decorator_list[0].end_lineno, node.decorator_list[0].end_col_offset = self.first_line, 0
            if self.free:  # versions differ on whether a name in an annotation is captured
                node.body.insert(ast.get_docstring(node) is not None, ast.Nonlocal(list(self.free)))
                ast.copy_location(node.body[ast.get_docstring(node) is not None], node)
        module.body[:0] = [ast.Import([ast.alias(name)]) for name in self.imports]
        return ast.fix_missing_locations(module)  # type: ignore[no-any-return]


def quietly_compile(source: Any, file: str, flags: int, optimize: int = -1) -> Any:
    """Its warnings were given when the file was imported. They are given again where other threads run,
    since those would see the changed filters."""
    is_alone = len(sys._current_frames()) == 1
    with warnings.catch_warnings() if is_alone else contextlib.nullcontext():
        if is_alone:
            warnings.simplefilter("ignore")
        return compile(source, file, "exec", flags, dont_inherit=True, optimize=optimize)


def without_comments(text: str) -> str:
    """The text of a function or a lambda, with all else where it was."""
    if "#" not in text:
        return text
    lines = text.split("\n")
    # Inside brackets, indentation means nothing to the tokenizer.
    for token in tokenize.generate_tokens(io.StringIO(f"(\n{text}\n)").readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 2] = lines[row - 2][:column].rstrip()
    return "\n".join(lines)


def inner(code: CodeType) -> Iterator[CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, CodeType))


def tree(code: CodeType) -> Iterator[CodeType]:
    yield code
    for nested in inner(code):
        yield from tree(nested)


def qualname_of(code: CodeType) -> str:
    """On Python 3.10 it shows only in the names of what the code nests, and matters only for those."""
    if sys.version_info >= (3, 11):
        return code.co_qualname
    for nested in inner(code):
        for text in (*code.co_consts, *nested.co_consts[:1]):
            if isinstance(text, str) and text.endswith(ending := f".<locals>.{nested.co_name}"):
                return text.removesuffix(ending)
    return code.co_name


def _renamed(code: CodeType, old: str, new: str) -> CodeType:
    def rename(constant: object) -> object:
        is_name = sys.version_info < (3, 11) and isinstance(constant, str) and constant.startswith(f"{old}.<")
        if is_name:
            return new + str(constant).removeprefix(old)
        return _renamed(constant, old, new) if isinstance(constant, CodeType) else constant

    if old == new:
        return code
    code = code.replace(co_consts=tuple(map(rename, code.co_consts)))
    if sys.version_info >= (3, 11) and code.co_qualname.startswith(old):
        code = code.replace(co_qualname=new + code.co_qualname.removeprefix(old))
    return code


def _drop_signature_values(node: Definition) -> None:
    """They travel as the function's attributes, and may name what the receiver lacks."""
    arguments = node.args
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    for argument in ast.iter_child_nodes(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    if not isinstance(node, ast.Lambda):
        node.returns = None
        vars(node).get("type_params", []).clear()


def _quote_annotations(node: Definition) -> None:
    """An annotation that was never evaluated may name what does not exist. Built-in names are safe."""
    for part in ast.walk(node):
        for field in ("annotation", "returns"):
            value = getattr(part, field, None)
            names = [name.id for name in ast.walk(value) if isinstance(name, ast.Name)] if value else []
            if value and not all(hasattr(builtins, name) for name in names):
                setattr(part, field, ast.copy_location(ast.Constant(ast.unparse(value)), value))
