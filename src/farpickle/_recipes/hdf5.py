"""h5py's files, groups and datasets."""

import os
from typing import Any

import h5py

from farpickle._recipes.accounting import account_for, names_used_by
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parts import added_attributes
from farpickle.restore import hdf5 as restore
from farpickle.restore.file_identity import identity_of

_SEND_THE_PATH = "Send its path, and open it on the worker."


def _absolute_path(file: Any) -> str:
    """h5py keeps the name as it was given, and the working directory may have changed since."""
    candidates = [os.path.abspath(file.filename)]
    descriptor = file.id.get_vfd_handle() if file.driver == "sec2" and os.name == "posix" else None
    if descriptor is not None:
        candidates.append(os.path.realpath(f"/proc/self/fd/{descriptor}"))
    for path in filter(os.path.isfile, candidates):
        if descriptor is None or os.path.samestat(os.fstat(descriptor), os.stat(path)):
            return str(path)
    raise Refusal("Its HDF5 file is no longer where it was opened.", "Open it again by its absolute path.")


def _options(file: Any) -> dict[str, Any]:
    access = file.id.get_access_plist()
    _, slots, size, preemption = access.get_cache()
    options = {"rdcc_nslots": slots, "rdcc_nbytes": size, "rdcc_w0": preemption}
    if hasattr(access, "get_file_locking") and not access.get_file_locking()[0]:
        options["locking"] = False
    if file.id.get_intent() & h5py.h5f.ACC_SWMR_READ:
        options["swmr"] = True
    if file.driver in ("core", "stdio"):
        options["driver"] = file.driver
    return options


def _prefixes(obj: Any) -> dict[str, bytes]:
    """Where a dataset looks for the other files that hold its values."""
    if not isinstance(obj, h5py.Dataset):
        return {}
    access = obj.id.get_access_plist()
    return {"efile_prefix": access.get_efile_prefix(), "virtual_prefix": access.get_virtual_prefix()}


@rebuilds
def handle(obj: Any, context: Context) -> Any:
    if not obj.id.valid:
        raise Refusal("Its HDF5 file is closed.", _SEND_THE_PATH)
    file = obj.file
    if file.mode != "r":
        raise Refusal("An HDF5 file that is open for writing cannot move.", "Open it with mode 'r'.")
    if file.driver not in ("sec2", "windows", "stdio", "core") or obj.name is None:
        raise Refusal("This HDF5 object cannot be found again by a path.", "Read it, and send the arrays.")
    path, options = _absolute_path(file), _options(file)
    expected = None if "swmr" in options else identity_of(path)  # a writer may be appending
    name = None if isinstance(obj, h5py.File) else obj.name
    fresh = file if name is None else file[name]
    account_for(obj, _prefixes(obj), _prefixes(fresh), (), "(h5py.File, (obj.file.filename,))")
    added = added_attributes(obj, names_used_by(type(fresh)))
    value = restore.handle, (type(obj), path, expected, options, name), added or None
    context.reads([path])
    return context.reopens(f"the HDF5 file {path}", value)


@rebuilds
def attributes(obj: Any, context: Context) -> Any:
    if not obj._id.valid:
        raise Refusal("Its HDF5 file is closed.", _SEND_THE_PATH)
    kinds = {h5py.h5d.DatasetID: h5py.Dataset, h5py.h5t.TypeID: h5py.Datatype}
    cls = next((cls for kind, cls in kinds.items() if isinstance(obj._id, kind)), h5py.Group)
    return getattr, (cls(obj._id), "attrs")


def identifier(obj: Any, context: Context) -> Any:
    """Its own reducer writes a stream that cannot be loaded."""
    raise Refusal("A low-level HDF5 identifier cannot move.", "Send the file, group or dataset.")
