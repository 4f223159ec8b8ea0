"""How objects are sent that their own reducers cannot send: one file per library, one row per type.

A recipe is `recipe(obj, context)`. It returns a reduce value, or NotImplemented to leave the object
to its own reducer, or raises Refusal. Its file is imported when its type is first met. Most libraries
need no code, and have a row in libraries/ instead.
"""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from farpickle._recipes.context import Context
    from farpickle._recipes.rows import Row

    Recipe = Callable[[Any, Context], Any]

# A class's __module__ and __qualname__ -> the file and function of its recipe. Subclasses are covered.
TABLE: dict[str, tuple[str, str]] = {
    "argparse.Action": ("arguments", "holder"),
    "argparse._ActionsContainer": ("arguments", "holder"),
    "builtins.classmethod": ("builtin_types", "method_wrapper"),
    "builtins.memoryview": ("memory_views", "memory_view"),
    "builtins.odict_items": ("builtin_types", "ordered_items"),
    "builtins.odict_keys": ("builtin_types", "ordered_keys"),
    "builtins.odict_values": ("builtin_types", "ordered_values"),
    "builtins.property": ("builtin_types", "property_subclass"),
    "builtins.staticmethod": ("builtin_types", "method_wrapper"),
    "dataclasses._FIELD_BASE": ("sentinels", "dataclass_sentinel"),
    "dataclasses._HAS_DEFAULT_FACTORY_CLASS": ("sentinels", "dataclass_sentinel"),
    "dataclasses._KW_ONLY_TYPE": ("sentinels", "dataclass_sentinel"),
    "dataclasses._MISSING_TYPE": ("sentinels", "dataclass_sentinel"),
    "annotationlib.ForwardRef": ("portable", "forward_reference"),
    "dataclasses.Field": ("portable", "dataclass_field"),
    "functools.partialmethod": ("portable", "partial_method"),
    "urllib.parse._ResultBase": ("portable", "url_parts"),
    "functools.singledispatchmethod": ("portable", "dispatching_method"),
    "typing.ForwardRef": ("portable", "forward_reference"),
    "os._Environ": ("process", "environment"),
    "IPython.core.interactiveshell.InteractiveShell": ("process", "shell"),
    "logging.Logger": ("logs", "logger"),
    "threading.Thread": ("threads", "thread"),
    "typing.NewType": ("type_hints", "new_type"),
    "typing.ParamSpec": ("type_hints", "type_variable"),
    "typing.ParamSpecArgs": ("type_hints", "parameter_part"),
    "typing.ParamSpecKwargs": ("type_hints", "parameter_part"),
    "typing.TypeAliasType": ("type_hints", "type_alias"),
    "typing.TypeVar": ("type_hints", "type_variable"),
    "typing.TypeVarTuple": ("type_hints", "type_variable"),
    "_weakrefset.WeakSet": ("weak", "weak_set"),
    "functools._lru_cache_wrapper": ("caches", "lru_cache"),
    "functools.cached_property": ("caches", "cached_property"),
    "builtins.AttributeError": ("exceptions", "exception"),
    "builtins.BaseException": ("exceptions", "exception"),
    "builtins.ImportError": ("exceptions", "exception"),
    "builtins.OSError": ("exceptions", "exception"),
    "json.decoder.JSONDecodeError": ("exceptions", "exception"),
    "_io.BufferedRandom": ("files", "stream"),
    "_io.BufferedReader": ("files", "stream"),
    "_io.BufferedWriter": ("files", "stream"),
    "_io.FileIO": ("files", "stream"),
    "_io.TextIOWrapper": ("files", "stream"),
    "_io._TextIOBase": ("files", "other_text_stream"),
    "bz2.BZ2File": ("files", "stream"),
    "compression.zstd._zstdfile.ZstdFile": ("files", "stream"),
    "gzip.GzipFile": ("files", "stream"),
    "lzma.LZMAFile": ("files", "stream"),
    "tempfile._TemporaryFileWrapper": ("files", "named_temporary_file"),
    "_contextvars.Token": ("immovable", "context_token"),
    "_ctypes._CData": ("immovable", "c_data"),
    "asyncio.events.AbstractEventLoop": ("immovable", "event_loop"),
    "asyncio.subprocess.Process": ("immovable", "subprocess"),
    "multiprocessing.connection._ConnectionBase": ("immovable", "connection"),
    "multiprocessing.pool.Pool": ("immovable", "process_pool"),
    "multiprocessing.queues.JoinableQueue": ("immovable", "inherited_only"),
    "multiprocessing.queues.Queue": ("immovable", "inherited_only"),
    "multiprocessing.queues.SimpleQueue": ("immovable", "inherited_only"),
    "multiprocessing.sharedctypes.SynchronizedBase": ("immovable", "inherited_only"),
    "multiprocessing.synchronize.Barrier": ("immovable", "inherited_only"),
    "multiprocessing.synchronize.Condition": ("immovable", "inherited_only"),
    "multiprocessing.synchronize.Event": ("immovable", "inherited_only"),
    "multiprocessing.synchronize.SemLock": ("immovable", "inherited_only"),
    "selectors.BaseSelector": ("immovable", "selector"),
    "subprocess.Popen": ("immovable", "subprocess"),
    "logging.Handler": ("logs", "handler"),
    "mmap.mmap": ("memory_maps", "memory_map"),
    "_struct.Struct": ("parsing", "layout"),
    "re.Match": ("parsing", "match"),
    "_asyncio.Future": ("pools", "asyncio_future"),
    "concurrent.futures._base.Future": ("pools", "future"),
    "concurrent.futures.process.ProcessPoolExecutor": ("pools", "process_pool"),
    "concurrent.futures.thread.ThreadPoolExecutor": ("pools", "thread_pool"),
    "multiprocessing.pool.ThreadPool": ("pools", "multiprocessing_thread_pool"),
    "_queue.SimpleQueue": ("synchronization", "simple_queue"),
    "_thread.RLock": ("synchronization", "reentrant_lock"),
    "_thread.lock": ("synchronization", "lock"),
    "asyncio.locks.Barrier": ("synchronization", "asyncio_primitive"),
    "asyncio.locks.Condition": ("synchronization", "asyncio_primitive"),
    "asyncio.locks.Event": ("synchronization", "asyncio_primitive"),
    "asyncio.locks.Lock": ("synchronization", "asyncio_primitive"),
    "asyncio.locks.Semaphore": ("synchronization", "asyncio_primitive"),
    "asyncio.queues.Queue": ("synchronization", "asyncio_primitive"),
    "queue.Queue": ("synchronization", "thread_queue"),
    "threading.Barrier": ("synchronization", "barrier"),
    "threading.Condition": ("synchronization", "condition"),
    "threading.Event": ("synchronization", "event"),
    "threading.Semaphore": ("synchronization", "semaphore"),
    "threading._RLock": ("synchronization", "reentrant_lock"),
    "_contextvars.Context": ("threads", "variable_values"),
    "_contextvars.ContextVar": ("threads", "context_variable"),
    "_thread._local": ("threads", "thread_local"),
    "weakref.CallableProxyType": ("weak", "proxy"),
    "weakref.ProxyType": ("weak", "proxy"),
    "weakref.ReferenceType": ("weak", "reference"),
    "weakref.WeakKeyDictionary": ("weak", "key_dictionary"),
    "weakref.WeakMethod": ("weak", "method"),
    "weakref.WeakValueDictionary": ("weak", "value_dictionary"),
    # Databases and third-party libraries.
    "_duckdb.DuckDBPyConnection": ("duckdb_connections", "connection"),
    "duckdb.duckdb.DuckDBPyConnection": ("duckdb_connections", "connection"),
    "_wrappers.ObjectProxy": ("proxies", "proxy"),
    "builtins.ObjectProxy": ("proxies", "proxy"),
    "wrapt.wrappers.ObjectProxy": ("proxies", "proxy"),
    "builtins.SuperLU": ("factorizations", "sparse_lu"),
    "google._upb._message.MessageMapContainer": ("protobuf_fields", "container"),
    "google._upb._message.RepeatedCompositeContainer": ("protobuf_fields", "container"),
    "google._upb._message.RepeatedScalarContainer": ("protobuf_fields", "container"),
    "google._upb._message.ScalarMapContainer": ("protobuf_fields", "container"),
    "lxml.etree._Element": ("xml_elements", "element"),
    "omegaconf.base.Node": ("configurations", "node"),
    "omegaconf.basecontainer.BaseContainer": ("configurations", "node"),
    "onnxruntime.capi.onnxruntime_inference_collection.InferenceSession": ("onnx_sessions", "session"),
    "psycopg.Connection": ("postgresql", "connection"),
    "psycopg2.extensions.connection": ("postgresql", "connection"),
    "builtins.Cursor": ("lmdb_environments", "handle"),
    "builtins.Environment": ("lmdb_environments", "environment"),
    "builtins.Transaction": ("lmdb_environments", "handle"),
    "builtins._Database": ("lmdb_environments", "handle"),
    "datasets.arrow_dataset.Dataset": ("datasets_on_disk", "dataset"),
    "datasets.table.ConcatenationTable": ("datasets_on_disk", "table"),
    "datasets.table.MemoryMappedTable": ("datasets_on_disk", "table"),
    "distributed.client.Client": ("dask_clients", "client"),
    "gymnasium.utils.ezpickle.EzPickle": ("environments", "environment"),
    "h5py._hl.attrs.AttributeManager": ("hdf5", "attributes"),
    "h5py.h5d.DatasetID": ("hdf5", "identifier"),
    "h5py.h5f.FileID": ("hdf5", "identifier"),
    "h5py.h5g.GroupID": ("hdf5", "identifier"),
    "h5py._hl.base.HLObject": ("hdf5", "handle"),
    "lmdb.cffi.Environment": ("lmdb_environments", "environment"),
    "loguru._file_sink.FileSink": ("loguru_sinks", "file_sink"),
    "loguru._handler.Handler": ("loguru_sinks", "handler"),
    "numpy.ma.MaskedArray": ("numpy_subclasses", "masked_array"),
    "numpy.ma.core.MaskedArray": ("numpy_subclasses", "masked_array"),
    "numpy.ndarray": ("numpy_subclasses", "array"),
    "numpy.dtypes.DateTime64DType": ("numpy_dtypes", "time_unit"),
    "numpy.dtypes.TimeDelta64DType": ("numpy_dtypes", "time_unit"),
    "numpy.dtypes.VoidDType": ("numpy_dtypes", "aligned_record"),
    "pyarrow.lib.Array": ("arrow", "array"),
    "requests.adapters.HTTPAdapter": ("requests_sessions", "adapter"),
    "requests.sessions.Session": ("requests_sessions", "session"),
    "sqlalchemy.engine.base.Connection": ("sqlalchemy_engines", "connection"),
    "sqlalchemy.engine.base.Engine": ("sqlalchemy_engines", "engine"),
    "sqlalchemy.engine.base.Transaction": ("sqlalchemy_engines", "transaction"),
    "sqlalchemy.engine.cursor.CursorResult": ("sqlalchemy_engines", "result"),
    "sqlalchemy.engine.url.URL": ("sqlalchemy_engines", "url"),
    "sqlalchemy.ext.asyncio.engine.AsyncEngine": ("sqlalchemy_engines", "async_engine"),
    "sqlalchemy.ext.asyncio.session.AsyncSession": ("sqlalchemy_sessions", "async_session"),
    "sqlalchemy.ext.hybrid.hybrid_property": ("sqlalchemy_models", "hybrid_property"),
    "sqlalchemy.orm.decl_api.DeclarativeAttributeIntercept": ("sqlalchemy_models", "model"),
    "sqlalchemy.orm.decl_api.DeclarativeMeta": ("sqlalchemy_models", "model"),
    "sqlalchemy.orm.decl_api.registry": ("sqlalchemy_models", "registry"),
    "sqlalchemy.orm.instrumentation.ClassManager": ("sqlalchemy_models", "instrumentation"),
    "sqlalchemy.orm.mapper.Mapper": ("sqlalchemy_models", "instrumentation"),
    "sqlalchemy.orm.scoping.scoped_session": ("sqlalchemy_sessions", "scoped_session"),
    "sqlalchemy.orm.session.Session": ("sqlalchemy_sessions", "session"),
    "sqlalchemy.orm.session.SessionTransaction": ("sqlalchemy_engines", "transaction"),
    "sqlalchemy.orm.session.sessionmaker": ("sqlalchemy_sessions", "session_factory"),
    "sqlite3.Connection": ("sqlite", "connection"),
    "sqlite3.Cursor": ("sqlite", "cursor"),
    "sqlite3.Row": ("sqlite", "row"),
    "ssl.SSLContext": ("tls", "tls_context"),
    "torch.jit._script.RecursiveScriptModule": ("torch_objects", "script_module"),
    "torch.jit._trace.TracedModule": ("torch_objects", "script_module"),
    "torch.utils.data.dataloader.DataLoader": ("torch_objects", "data_loader"),
    "torch._C.Generator": ("torch_objects", "generator"),
}

# Which instances the writer asks a recipe about: RecipeScope in src/core/write/plan.h.
FOR_ALL, IF_PORTABLE, IF_STORED, IF_IT_HAS_ATTRIBUTES, IF_IT_HAS_NONE = range(5)

only_portable: set[Recipe] = set()  # the recipes that context.py has marked
with_shortcut: set[Recipe] = set()
users_rows: list[Row] = []


def full_name(cls: type) -> str:
    return f"{getattr(cls, '__module__', 'builtins')}.{cls.__qualname__}"


def load(file: str, function: str) -> Recipe:
    recipe: Recipe = getattr(importlib.import_module(f"{__name__}.{file}"), function)
    return recipe
