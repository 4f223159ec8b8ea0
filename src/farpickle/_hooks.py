"""Everything the extension needs from Python. The names are those of FOR_EACH_HOOK in state.h."""

from __future__ import annotations

import _compat_pickle
import collections
import copyreg
import io
import os
import pickle
import stat

from farpickle import _code, _core, _errors, _recipes, _registry
from farpickle._interruptions import is_interruption

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from farpickle._explain.findings import Findings


def rename_for_python2(module: str, name: str) -> tuple[str, str]:
    renamed = _compat_pickle.REVERSE_NAME_MAPPING.get((module, name))
    return renamed or (_compat_pickle.REVERSE_IMPORT_MAPPING.get(module, module), name)


def rename_from_python2(module: str, name: str) -> tuple[str, str]:
    renamed = _compat_pickle.NAME_MAPPING.get((module, name))
    return renamed or (_compat_pickle.IMPORT_MAPPING.get(module, module), name)


def as_recipe(reducer: Any) -> _recipes.Recipe:
    return lambda obj, context: reducer(obj)


def find_recipe(cls: type) -> _recipes.Recipe | None:
    # No closure here: CPython leaks the arguments of a function whose cells it cannot allocate.
    reducer = _registry.reducer_by_name(cls)
    return _recipes.find(cls) if reducer is None else as_recipe(reducer)


def make_findings(*arguments: Any) -> Findings:
    from farpickle._explain.findings import Findings

    return Findings(*arguments)


def early_attributes(obj: object, state: object) -> dict[str, object]:
    from farpickle import _hashing

    return _hashing.early_attributes(obj, state)


def bytes_left(file: Any) -> int:
    """How much of `file` is unread, or -1 where only reading would tell."""
    try:
        if type(file) is io.BytesIO:
            position = file.tell()
            end = file.seek(0, os.SEEK_END)  # getbuffer() would copy bytes that it shares
            file.seek(position)
            return max(end - position, 0)
        raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
        if type(raw) is io.FileIO:
            status = os.fstat(raw.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size:  # files in /proc claim to be empty
                return max(status.st_size - int(file.tell()), 0)
    except (OSError, ValueError) as error:  # the read that follows reports it
        if is_interruption(error):
            raise
    return -1


def is_raw_file(write: object) -> bool:
    """Whether `write` may take only a part of what it is given."""
    return isinstance(getattr(write, "__self__", None), io.RawIOBase)


def refuse_blocked_write(write: object) -> None:
    """Raises if the None that `write` returned means that it took nothing."""
    if type(getattr(write, "__self__", None)).__module__ in ("_io", "socket") and is_raw_file(write):
        raise BlockingIOError("the file takes no more data now: dump needs a blocking one")


def configure() -> None:
    tables = vars(copyreg)
    _core.configure(
        PicklingError=pickle.PicklingError,
        UnpicklingError=pickle.UnpicklingError,
        CorruptError=_errors.CorruptError,
        PythonVersionError=_errors.PythonVersionError,
        copyreg_table=copyreg.dispatch_table,
        extension_cache=tables["_extension_cache"],
        extension_codes=tables["_extension_registry"],
        extension_names=tables["_inverted_registry"],
        slot_names=tables["_slotnames"],
        new_object=tables["__newobj__"],
        new_object_ex=tables["__newobj_ex__"],
        namedtuple_arguments=vars(collections.namedtuple("Sample", ()))["__getnewargs__"].__code__,
        registry=_registry.reducers,
        by_value_modules=_registry.by_value_modules,
        rename_for_python2=rename_for_python2,
        rename_from_python2=rename_from_python2,
        find_recipe=find_recipe,
        make_findings=make_findings,
        is_interruption=is_interruption,
        malformed=_errors.malformed,
        explain_missing=_errors.explain_missing,
        bytes_left=bytes_left,
        early_attributes=early_attributes,
        is_raw_file=is_raw_file,
        refuse_blocked_write=refuse_blocked_write,
        **_code.HOOKS,
    )
