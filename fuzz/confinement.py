"""Keeps a fuzzed stream to harmless names, and away from imports, files, processes and the network."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from fuzz import samples

BUILT_IN_TYPES = "bytearray bytes complex dict frozenset list object set tuple type"
NAMES = {
    "builtins": f"{BUILT_IN_TYPES} FileNotFoundError KeyError",
    "__builtin__": BUILT_IN_TYPES,
    "_codecs": "encode",
    "collections": "OrderedDict defaultdict deque",
    "copy_reg": "_reconstructor __newobj_ex__",
    "copyreg": "_reconstructor __newobj_ex__",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "farpickle.restore": "code fill_class fill_function finish_class function module scope skeleton",
    "fuzz.samples": " ".join(cls.__name__ for cls in samples.CLASSES),
    "pathlib": "PurePosixPath",
    "types": "CellType SimpleNamespace",
    "uuid": "UUID",
}
ALLOWED = {(module, name) for module, names in NAMES.items() for name in names.split()}
HARMLESS_EVENTS = {
    "builtins.id",
    "code.__new__",
    "marshal.loads",
    "object.__delattr__",
    "object.__getattr__",
    "object.__setattr__",
}


class Confinement:
    """An audit hook. While it is active, every audited event that is not listed above fails."""

    def __init__(self) -> None:
        self.active = False
        sys.addaudithook(self.audit)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.active or event in HARMLESS_EVENTS:
            return
        if event != "pickle.find_class" or arguments not in ALLOWED:
            raise ImportError(f"{event} is blocked")

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        self.active = True
        try:
            yield
        finally:
            self.active = False
