"""What the globals and the calls in a stream would import, and which of them carry code."""

import _compat_pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from farpickle._inspect.opcodes import CUT, KEPT
from farpickle._inspect.values import Value

# Known by their last name alone, because every module that imports one of them offers it too.
_IMPORTERS = {"import_module", "__import__", "_gcd_import", "subimport", "_import_module", "run_module"}
_RESOLVERS = {"pkgutil.resolve_name", "pydoc.locate"}
_GETTERS = {"builtins.getattr", "dill._dill._get_attr", "dill._dill._getattr"}
_EVALUATORS = {
    *("builtins.eval", "builtins.exec", "runpy.run_path", "torch.storage._load_from_bytes"),
    *(f"{module}.{name}" for module in ("pickle", "_pickle", "dill._dill") for name in ("load", "loads")),
    *("farpickle.load", "farpickle.loads", "farpickle._core.load", "farpickle._core.loads"),
}
_TYPE_FINDERS = {"cloudpickle._builtin_type", "dill._dill._load_type"}
_CODE_MAKERS = {
    "types.CodeType": "cloudpickle",
    "dill._dill._create_code": "dill",
    "marshal.loads": "marshal",
}

# What each makes, who writes it, and which argument is the name.
_NAMED_MAKERS = {
    "farpickle.restore.skeleton": ("class", "farpickle", 1),
    "cloudpickle._make_skeleton_class": ("class", "cloudpickle", 1),
    "cloudpickle._make_skeleton_enum": ("class", "cloudpickle", 1),
    "cloudpickle.dynamic_subimport": ("module", "cloudpickle", 0),
    "dill._dill._create_type": ("class", "dill", 1),
    "farpickle.restore.module": ("module", "farpickle", 1),
    "types.ModuleType": ("module", "farpickle", 0),
}
_MAKERS_OF_TENSORS = {"torch.Tensor.set_", "torch.Tensor.requires_grad_", "torch._utils._rebuild_tensor_v2"}

# See wire/code_blob.h.
_BLOB_VERSION, _BLOB_NAME_LENGTH, _BLOB_NAME = 12, 14, 15
_UNKNOWN = Value("object", 0)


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


def _at(values: Sequence[Value], index: int) -> Value:
    return values[index].target if index < len(values) else _UNKNOWN


def _callable_name(value: Value) -> str:
    """One spelling for each function that we know, and "" for what is no global."""
    if value.kind != "global":
        return ""
    module, name = value.data
    while name.endswith(".__call__"):
        name = name.removesuffix(".__call__")
    if "cloudpickle" in module.split("."):  # Ray, joblib and Spark have copies
        module = "cloudpickle"
    return f"{'farpickle.restore' if module == 'farpickle._core' and 'load' not in name else module}.{name}"


def _imports_by_name(name: str) -> bool:
    return name.rpartition(".")[2] in _IMPORTERS or name in _RESOLVERS


class Calls:
    def __init__(self) -> None:
        self.imports: dict[Import, None] = {}
        self.code: Counter[Code] = Counter()
        self.globals: dict[str, bool] = {}  # that code by value reads, and whether each is stored

    def add(self, found: Import) -> None:
        self.imports[found] = None

    def find(self, module: str | None, name: str | None, protocol: int, note: str | None = None) -> Value:
        if module is None or name is None:
            self.add(Import(module, name, True, note))
            return Value("object", 0)
        written = module, name
        if protocol < 3:
            renamed = _compat_pickle.IMPORT_MAPPING.get(module, module), name
            module, name = _compat_pickle.NAME_MAPPING.get(written, renamed)
        if (module, name) != written:
            note = f"written as {'.'.join(written)}"
        self.add(Import(module, name, note=note))
        return Value("global", 0, (module, name))

    def passed_on(self, value: Value) -> None:
        """An importer that is an argument, say of partial() or map(), can be called with anything."""
        name = _callable_name(value.target)
        if _imports_by_name(name) or name in _EVALUATORS:
            self.add(Import(None, None, True, f"{name} is handed to other code"))

    def call(self, function: Value, arguments: Sequence[Value]) -> Value:
        function = function.target
        name, first = _callable_name(function), _at(arguments, 0)
        if _imports_by_name(name):
            return self._import(name, arguments)
        if name in _GETTERS and first.kind in ("global", "module"):
            return self._attribute(first, _at(arguments, 1).text)
        if name in _TYPE_FINDERS and first.text is not None:
            return Value("global", 0, ("types" if first.text.endswith("Type") else "builtins", first.text))
        if name == "_codecs.encode" and first.text is not None:  # bytes, before protocol 3
            return Value("bytes", 0, first.text.encode("latin-1", "replace"))
        if name in _EVALUATORS:
            self.add(Import(None, None, True, f"whatever {name} is given"))
        elif name == "farpickle.restore.storage":
            self.add(Import("torch"))
        elif name == "farpickle.restore.fill_function":
            self._fill_function(arguments)
        elif name == "farpickle.restore.scope":
            self._scope(_at(arguments, 1))
        elif made := self._code(name, arguments):
            self.code[made] += 1
            return Value("call", 0, f"{made.kind} {made.name or ''}".strip())
        if name in ("copyreg._reconstructor", "copyreg.__newobj__", "copyreg.__newobj_ex__"):
            function, name = first, _callable_name(first)
        if function.kind == "call" and function.data.startswith("class "):
            name = function.data.removeprefix("class ")
        name = "torch.Tensor" if name in _MAKERS_OF_TENSORS else name.removeprefix("builtins.")
        return Value("call", 0, "numpy.ndarray" if name.endswith("array._reconstruct") else name or "object")

    def _import(self, importer: str, arguments: Sequence[Value]) -> Value:
        module = _at(arguments, 0).text
        if module is None:
            self.add(Import(None, None, True, f"an argument of {importer}"))
            return Value("object", 0)
        if importer in _RESOLVERS:
            module, colon, name = module.partition(":")
            if not colon and "." in module:
                module, _, name = module.rpartition(".")
            if name:
                return self.find(module, name, 3)
        is_builtin = importer.endswith("__import__")
        level = _at(arguments, 4)
        if module.startswith(".") or (is_builtin and level is not _UNKNOWN and level.data != 0):
            return self._import_relative(module, None if is_builtin else _at(arguments, 1).text)
        self.add(Import(module))
        if not is_builtin:
            return Value("module", 0, module)
        names = _at(arguments, 3)
        if names is _UNKNOWN or names.kind == "None" or (names.kind == "tuple" and not names.items):
            return Value("module", 0, module.partition(".")[0])
        for item in names.items or [_UNKNOWN]:  # a list can change until the call
            self.find(module, item.text, 3)
        return Value("module", 0, module)

    def _import_relative(self, name: str, package: str | None) -> Value:
        if package is None:
            self.add(Import(None, None, True, f"{name}, relative to a package"))
            return Value("object", 0)
        rest = name.lstrip(".")
        base = package.rsplit(".", len(name) - len(rest) - 1)[0]
        module = f"{base}.{rest}" if rest else base
        self.add(Import(module))
        return Value("module", 0, module)

    def _attribute(self, owner: Value, name: str | None) -> Value:
        if owner.kind == "module":
            return self.find(owner.data, name, 3)
        module, outer = owner.data
        if name is None:
            return self.find(module, None, 3, f"an attribute of {module}.{outer}")
        return self.find(module, f"{outer}.{name}" if len(outer) <= KEPT else outer[:KEPT] + CUT, 3)

    def _scope(self, origin: Value) -> None:
        if origin.kind != "None" and _at(origin.items, 0).text not in ("script", "session"):
            module = _at(origin.items, 2).text
            self.add(Import(module, None, module is None, "if it can be imported"))

    def _fill_function(self, arguments: Sequence[Value]) -> None:
        for label, value in zip(arguments[2::2], arguments[3::2], strict=False):
            if label.target.kind == "int":
                continue
            if label.text is None:
                self.add(Import(None, None, True, "a label of farpickle.restore.fill_function"))
            elif label.text.startswith("?"):
                self.add(Import(value.text, None, value.text is None, "if it can be imported"))
            elif label.text.startswith("="):
                self.add(Import("__main__", value.text, value.text is None, "if the receiver has it"))
            elif label.text == "!" and value.text is not None:
                self.globals.setdefault(value.text, False)
            elif label.text.isidentifier():
                self.globals[label.text] = True

    def _code(self, maker: str, arguments: Sequence[Value]) -> Code | None:
        if maker == "farpickle.restore.function":
            return _from_blob("function", _at(arguments, 3))
        if maker == "farpickle.restore.code":
            return _from_blob("code", _at(arguments, 0))
        if maker in _NAMED_MAKERS:
            kind, writer, index = _NAMED_MAKERS[maker]
            return Code(kind, _at(arguments, index).text, writer)
        if maker in _CODE_MAKERS:
            # The file, the name and from 3.11 the qualified name are the last strings, in every version.
            names = [text for argument in arguments[:20] if (text := argument.text) is not None]
            return Code("function", names[-1] if names else None, _CODE_MAKERS[maker])
        return None


def _from_blob(kind: str, parts: Value) -> Code:
    blob = _at(parts.items, 0) if parts.items else parts
    source = _at(parts.items, 2)
    has_source = source is not _UNKNOWN and source.kind != "None"
    if blob.kind != "bytes" or len(blob.data) < _BLOB_NAME:
        return Code(kind, None, "farpickle", None, has_source)
    major, minor = blob.data[_BLOB_VERSION:_BLOB_NAME_LENGTH]
    name = blob.data[_BLOB_NAME : _BLOB_NAME + blob.data[_BLOB_NAME_LENGTH]].decode(errors="replace")
    return Code(kind, name, "farpickle", f"{major}.{minor}", has_source)
