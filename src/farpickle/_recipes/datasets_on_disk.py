"""Hugging Face's datasets. One that lives on disk is pickled as its paths, which a checkpoint outlives."""

from typing import Any

from farpickle._recipes.context import Context
from farpickle.restore import reopening as restore
from farpickle.restore._definitions import purposes

_REDUCERS = ("__reduce_ex__", "__reduce__")


def _by_its_files(obj: Any, paths: list[str], context: Context) -> Any:
    if context.purpose == purposes.FINGERPRINT and paths:
        context.reads(paths)
        return type(obj), (), obj.__getstate__()
    if not (context.is_stored and paths) or any(
        getattr(type(obj), name) is not getattr(object, name) for name in _REDUCERS
    ):
        return NotImplemented
    state = obj.__getstate__()
    if type(context.owner).__module__.startswith("datasets.") and not hasattr(context.owner, "keys"):
        return restore.part_if_there, (type(obj), state, paths)  # the dataset speaks for it
    what = f"the dataset's file {paths[0]}" + f" and {len(paths) - 1} more" * (len(paths) > 1)
    return context.reopens(what, (restore.with_state, (type(obj), state, paths)))


def dataset(obj: Any, context: Context) -> Any:
    return _by_its_files(obj, [entry["filename"] for entry in obj.cache_files], context)


def table(obj: Any, context: Context) -> Any:
    from datasets.table import list_table_cache_files

    return _by_its_files(obj, list_table_cache_files(obj), context)
