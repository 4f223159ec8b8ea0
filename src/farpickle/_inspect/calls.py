"""What the globals and the calls in a stream would import, and which of them carry code."""

import _compat_pickle
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from farpickle._formats import cause_of_marker
from farpickle._formats.opening import Foreign
from farpickle._send.imports import NEEDS

_PLAIN, _WATCHED, _GETS_ATTRIBUTE, _MAKES_FIRST, _ENCODES = range(5)  # Role in src/core/inspect/inspection.h

# Known by their last name alone, because every module that imports one of them offers it too.
_IMPORTERS = {"import_module", "__import__", "_gcd_import", "subimport", "_import_module", "run_module"}
_RESOLVERS = {"pkgutil.resolve_name", "pydoc.locate"}
_EVALUATORS = {
    *("builtins.eval", "builtins.exec", "runpy.run_path", "torch.storage._load_from_bytes"),
    *(
        f"{module}.{name}"
        for module in ("pickle", "_pickle", "dill._dill", "farpickle")
        for name in ("load", "loads")
    ),
}
_TYPE_FINDERS = {"cloudpickle._builtin_type", "dill._dill._load_type"}
_CODE_MAKERS = {
    "types.CodeType": "cloudpickle",
    "dill._dill._create_code": "dill",
    "marshal.loads": "marshal",
}
# What each makes, who writes it, and which argument is the name.
_NAMED_MAKERS = {
    "farpickle.skeleton": ("class", "farpickle", 1),
    "cloudpickle._make_skeleton_class": ("class", "cloudpickle", 1),
    "cloudpickle._make_skeleton_enum": ("class", "cloudpickle", 1),
    "cloudpickle.dynamic_subimport": ("module", "cloudpickle", 0),
    "dill._dill._create_type": ("class", "dill", 1),
    "farpickle.module": ("module", "farpickle", 1),
    "types.ModuleType": ("module", "farpickle", 0),
}
_DELIVERERS = {f"farpickle.restore.local_modules.{name}" for name in ("find", "expect")}
_ALIAS = re.compile(
    r"_farpickle_[0-9a-f]{8}_(?:functions|classes|modules|tensors|(\w+))"
)  # see standalone.py
_ROLES = {
    **dict.fromkeys([*_DELIVERERS, *_TYPE_FINDERS, *_CODE_MAKERS, *_NAMED_MAKERS], _WATCHED),
    **{f"farpickle.{name}": _WATCHED for name in ("code", "fill_function", "function", "scope", "storage")},
    **dict.fromkeys(["builtins.getattr", "dill._dill._get_attr", "dill._dill._getattr"], _GETS_ATTRIBUTE),
    **{f"copyreg.{name}": _MAKES_FIRST for name in ("_reconstructor", "__newobj__", "__newobj_ex__")},
    "_codecs.encode": _ENCODES,
}
_MAKERS_OF_TENSORS = {"torch.Tensor.set_", "torch.Tensor.requires_grad_", "torch._utils._rebuild_tensor_v2"}
# See wire/code_blob.h.
_BLOB_VERSION, _BLOB_NAME_LENGTH, _BLOB_NAME = 12, 14, 15
_LONGEST_NAME = 1024


@dataclass(frozen=True)
class Import:
    """`computed` says that a name is known only at load time; that name is then None."""

    module: str | None
    name: str | None = None
    computed: bool = False
    note: str | None = None


@dataclass(frozen=True)
class Code:
    kind: str
    name: str | None
    writer: str
    python: str | None = None
    source: bool = False


class Symbol(NamedTuple):
    """See _contract.py. A module has no `name`, and what is no global has no `module` either."""

    label: str = "object"
    result_label: str = "object"
    role: int = _PLAIN
    is_risky: bool = False
    module: str | None = None
    name: str | None = None
    spelling: str = ""  # one for each function that we know


def _at(values: Any, index: int) -> Any:
    return values[index] if type(values) is tuple and index < len(values) else ...


def _text(values: Any, index: int) -> str | None:
    value = _at(values, index)
    return value if type(value) is str else None


def _imports_by_name(spelling: str) -> bool:
    return spelling.rpartition(".")[2] in _IMPORTERS or spelling in _RESOLVERS


def _global(module: str, name: str) -> Symbol:
    called = name
    while called.endswith(".__call__"):
        called = called.removesuffix(".__call__")
    if alias := _ALIAS.fullmatch(module):
        module = f"farpickle.restore.{alias[1]}" if alias[1] else "farpickle.restore"
    spelling = f"{module}.{called}"
    label = "torch.Tensor" if spelling in _MAKERS_OF_TENSORS else spelling.removeprefix("builtins.")
    if "cloudpickle" in module.split("."):  # Ray, joblib and Spark have copies
        spelling = f"cloudpickle.{called}"
    elif module == "farpickle.restore" or module.startswith(("farpickle._core", "farpickle._checkpoint")):
        spelling = f"farpickle.{called}"
    is_risky = _imports_by_name(spelling) or spelling in _EVALUATORS
    role = _WATCHED if is_risky or cause_of_marker(module, name) else _ROLES.get(spelling, _PLAIN)
    label = "numpy.ndarray" if label.endswith("array._reconstruct") else label
    return Symbol("global", label, role, is_risky, module, name, spelling)


class RawArrays(Exception):
    """The stream has joblib's arrays between its opcodes."""


class Calls:
    """The part of an Observer that hears of globals and calls."""

    def __init__(self) -> None:
        self.imports: dict[Import, None] = {}
        self.code: Counter[Code] = Counter()
        self.globals: dict[str, bool] = {}  # that code by value reads, and whether each is stored
        self.local_modules: dict[str, bool] = {}  # and whether the source of each is stored
        self.has_raw_arrays = False  # which have been cut out
        self._found: dict[tuple[str | None, str | None, bool], Symbol] = {}

    def names(self) -> list[tuple[str | None, str | None, bool]]:
        """As the stream spells them, each with whether that is before protocol 3."""
        return list(self._found)

    def add(self, found: Import) -> None:
        self.imports[found] = None

    def _computed(self, note: str) -> Symbol:
        self.add(Import(None, None, True, note))
        return Symbol()

    def find(self, module: str | None, name: str | None, protocol: int) -> Symbol:
        key = module, name, protocol < 3
        if key not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def _find(
        self, module: str | None, name: str | None, renames: bool = False, note: str | None = None
    ) -> Symbol:
        if module is None or name is None:
            self.add(Import(module, name, True, note))
            return Symbol()
        written = module, name
        if renames:
            renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
            module, name = _compat_pickle.NAME_MAPPING.get(written, renamed)
        if (module, name) != written:
            note = f"written as {'.'.join(written)}"
        self.add(Import(module, name, note=note))
        return _global(module, name)

    def remark(self, text: str) -> None:
        if text.startswith(NEEDS):
            self.local_modules.setdefault(text.removeprefix(NEEDS), False)

    def extension(self, code: int) -> None:
        self._computed(f"extension code {code} of the receiver's copyreg")

    def passed_on(self, symbol: Symbol) -> None:
        """An importer that is an argument, say of partial() or map(), can be called with anything."""
        self._computed(f"{symbol.spelling} is handed to other code")

    def call(self, function: Symbol, arguments: tuple[Any, ...]) -> Symbol:
        spelling, first = function.spelling, _at(arguments, 0)
        if _imports_by_name(spelling):
            return self._import(spelling, arguments)
        if function.role == _GETS_ATTRIBUTE:
            return self._attribute(first, _text(arguments, 1))
        if spelling in _TYPE_FINDERS and type(first) is str:
            return _global("types" if first.endswith("Type") else "builtins", first)
        if spelling in _EVALUATORS:
            self._computed(f"whatever {spelling} is given")
        elif spelling == "farpickle.storage":
            self.add(Import("torch"))
        elif spelling == "farpickle.fill_function":
            self._fill_function(arguments)
        elif spelling in _DELIVERERS:
            return self._delivered(_at(arguments, 1), _text(arguments, 2), _text(arguments, 3))
        elif spelling == "farpickle.scope":
            self._scope(_at(arguments, 1))
        elif made := _code(spelling, arguments):
            self.code[made] += 1
            instances = made.name if made.kind == "class" else None
            return Symbol(f"{made.kind} {made.name or ''}".strip(), instances or "object")
        elif cause := cause_of_marker(function.module, function.name or ""):
            if function.name != "NumpyArrayWrapper":
                raise Foreign(cause)
            if not self.has_raw_arrays:
                raise RawArrays
        return Symbol(function.result_label)

    def _module(self, module: str) -> Symbol:
        self.add(Import(module))
        return Symbol("module", module=module)

    def _import(self, importer: str, arguments: tuple[Any, ...]) -> Symbol:
        if (module := _text(arguments, 0)) is None:
            return self._computed(f"an argument of {importer}")
        if importer in _RESOLVERS:
            module, colon, name = module.partition(":")
            if not colon and "." in module:
                module, _, name = module.rpartition(".")
            if name:
                return self._find(module, name)
        is_builtin = importer.endswith("__import__")
        if module.startswith(".") or (is_builtin and len(arguments) > 4 and arguments[4] != 0):
            return self._import_relative(module, None if is_builtin else _text(arguments, 1))
        imported, names = self._module(module), arguments[3] if len(arguments) > 3 else None
        if not is_builtin:
            return imported
        if names in (None, ()):
            return Symbol("module", module=module.partition(".")[0])
        for index in range(len(names) if type(names) is tuple else 1):  # a list can change until the call
            self._find(module, _text(names, index))
        return imported

    def _import_relative(self, name: str, package: str | None) -> Symbol:
        if package is None:
            return self._computed(f"{name}, relative to a package")
        rest = name.lstrip(".")
        base = package.rsplit(".", len(name) - len(rest) - 1)[0]
        return self._module(f"{base}.{rest}" if rest else base)

    def _attribute(self, owner: Symbol, name: str | None) -> Symbol:
        if owner.module is None:
            return Symbol()
        if owner.name is None:
            return self._find(owner.module, name)
        if name is None:
            return self._find(owner.module, None, note=f"an attribute of {owner.module}.{owner.name}")
        is_short = len(owner.name) <= _LONGEST_NAME
        return self._find(owner.module, f"{owner.name}.{name}" if is_short else owner.name)

    def _delivered(self, sources: Any, module: str | None, name: str | None) -> Symbol:
        for source in sources if type(sources) is tuple else (...,):
            self.code[Code("module", stored := _text(source, 0), "farpickle")] += 1
            if stored is not None:
                self.local_modules[stored] = True
        if module is None:
            return Symbol()
        return self._module(module) if name is None else self._find(module, name)

    def _scope(self, origin: Any) -> None:
        if origin is not None and _text(origin, 0) not in ("script", "session"):
            module = _text(origin, 2)
            self.add(Import(module, None, module is None, "if it can be imported"))

    def _fill_function(self, arguments: tuple[Any, ...]) -> None:
        for at in range(2, len(arguments) - 1, 2):
            label, text = arguments[at], _text(arguments, at + 1)
            if type(label) is int:
                continue
            if type(label) is not str:
                self._computed("a label of farpickle.restore.fill_function")
            elif label.startswith("?"):
                self.add(Import(text, None, text is None, "if it can be imported"))
            elif label.startswith("="):
                self.add(Import("__main__", text, text is None, "if the receiver has it"))
            elif label == "!" and text is not None:
                self.globals.setdefault(text, False)
            elif label.isidentifier():
                self.globals[label] = True


def _code(maker: str, arguments: tuple[Any, ...]) -> Code | None:
    if maker == "farpickle.function":
        return _from_blob("function", _at(arguments, 3))
    if maker == "farpickle.code":
        return _from_blob("code", _at(arguments, 0))
    if maker in _NAMED_MAKERS:
        kind, writer, index = _NAMED_MAKERS[maker]
        return Code(kind, _text(arguments, index), writer)
    if maker in _CODE_MAKERS:
        # The file, the name and from 3.11 the qualified name are the last strings, in every version.
        names = [argument for argument in arguments[:20] if type(argument) is str]
        return Code("function", names[-1] if names else None, _CODE_MAKERS[maker])
    return None


def _from_blob(kind: str, parts: Any) -> Code:
    blob = _at(parts, 0) if type(parts) is tuple else parts
    has_source = type(parts) is tuple and len(parts) > 2 and parts[2] is not None
    if type(blob) is not bytes or len(blob) < _BLOB_NAME:
        return Code(kind, None, "farpickle", None, has_source)
    major, minor = blob[_BLOB_VERSION:_BLOB_NAME_LENGTH]
    name = blob[_BLOB_NAME : _BLOB_NAME + blob[_BLOB_NAME_LENGTH]].decode(errors="replace")
    return Code(kind, name, "farpickle", f"{major}.{minor}", has_source)
