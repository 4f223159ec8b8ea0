"""Kinds of objects that cannot move, each with the reason and what to do instead."""

from farpickle._recipes import full_name

_ON_THE_WORKER = "Create it on the worker, or leave it out with omit=."
_LOCK = ("A lock belongs to one process.", _ON_THE_WORKER)
_COROUTINE = ("A coroutine cannot move.", "Send the async function and its arguments.")
_POINTER = ("A raw pointer means nothing in another process.", "Send the data that it points to.")
_LIBRARY = ("A loaded native library belongs to one process.", "Send its name, and load it on the worker.")
_CONNECTION = ("An open connection belongs to one process.", "Send its settings, and connect on the worker.")
_CURSOR = ("A cursor belongs to its connection.", "Fetch the rows and send those, or send the query.")
_PROCESS = ("A child process belongs to its parent.", "Send its command or its result, or use omit=.")
_POOL = ("A pool's workers belong to this process.", _ON_THE_WORKER)
_EVENT_LOOP = (
    "It belongs to this process's event loop.",
    "Await the result here, or start it on the worker.",
)
_SESSION = ("A runtime session lives in native memory.", "Send the model's file, and load it on the worker.")
_GPU = ("It belongs to this process's GPU context.", _ON_THE_WORKER)
_SPARK = ("Spark's objects work only on the driver.", "Collect or broadcast the values that the task needs.")

# A class's __module__ and __qualname__, or a whole package. Subclasses are covered.
_KINDS = {
    "_asyncio.Future": _EVENT_LOOP,
    "_ctypes.CFuncPtr": _LIBRARY,
    "_ctypes._CData": _POINTER,
    "_hashlib.HASH": ("A half-computed hash cannot move.", "Send its digest, or the data."),
    "_io._IOBase": ("This open file cannot move.", "Send its path, and open it on the worker."),
    "_socket.socket": ("A socket belongs to one process.", "Send the address, and connect on the worker."),
    "_thread.RLock": _LOCK,
    "_thread.lock": _LOCK,
    "asyncio.events.AbstractEventLoop": _EVENT_LOOP,
    "builtins.PyCapsule": (_POINTER[0], _ON_THE_WORKER),
    "builtins.SwigPyObject": (_POINTER[0], _ON_THE_WORKER),
    "builtins.async_generator": _COROUTINE,
    "builtins.coroutine": _COROUTINE,
    "builtins.frame": ("A frame of running code cannot move.", "Send the values that you need from it."),
    "builtins.generator": (
        "A generator cannot move.",
        "Send a list of its items, or the generator function and its arguments.",
    ),
    "builtins.traceback": ("A traceback cannot move.", "Send the text from traceback.format_tb."),
    "_csv.reader": ("A CSV reader cannot move.", "Send a list of its rows, or the file's path."),
    "ctypes.CDLL": _LIBRARY,
    "mmap.mmap": ("A memory map belongs to one process.", "Send the file's path, and map it on the worker."),
    "multiprocessing.pool.Pool": _POOL,
    "multiprocessing.process.AuthenticationString": _PROCESS,
    "select": ("A poller belongs to one process.", _ON_THE_WORKER),
    "sqlite3.Cursor": _CURSOR,
    "ssl.SSLContext": (
        "TLS settings cannot be read back.",
        "Send the certificates' paths, and build it there.",
    ),
    "subprocess.Popen": _PROCESS,
    # Other libraries
    "_cffi_backend": _POINTER,
    "_duckdb.DuckDBPyConnection": _CONNECTION,
    "asyncpg": _CONNECTION,
    "aiohttp": ("It belongs to this process's event loop.", "Create the session on the worker."),
    "av": ("An open container does not tell its position.", "Send its path, or frame.to_ndarray()."),
    "confluent_kafka": _CONNECTION,
    "cimpl": _CONNECTION,
    "cv2.VideoCapture": ("An open video cannot move.", "Send its path, and open it on the worker."),
    "duckdb.duckdb.DuckDBPyConnection": _CONNECTION,
    "grpc": ("A gRPC channel does not tell its credentials.", "Send the address, and connect on the worker."),
    "h5py": ("This HDF5 handle cannot move.", "Send the file's path, or read the data with [...] first."),
    "onnxruntime": _SESSION,
    "psycopg.Connection": _CONNECTION,
    "psycopg2.extensions.connection": _CONNECTION,
    "psycopg2.extensions.cursor": _CURSOR,
    "psycopg_binary.pq": _CONNECTION,
    "py4j": _SPARK,
    "pyodbc.Connection": _CONNECTION,
    "pyodbc.Cursor": _CURSOR,
    "pyspark": _SPARK,
    "tensorrt": _SESSION,
    "torch._C.Event": _GPU,
    "torch._C.ScriptFunction": ("TorchScript cannot be pickled.", "Send the plain Python function."),
    "torch._C.Stream": _GPU,
    "torch._C._CUDAGraph": _GPU,
    "torch._C._CudaEventBase": _GPU,
    "torch._C._distributed_c10d": (
        "A process group belongs to one rank.",
        "Send the model without its wrapper (model.module), and join the group on the worker.",
    ),
    "torch.jit._script.ScriptModule": ("TorchScript cannot be pickled.", "Send the bytes of torch.jit.save."),
    "torch.utils.data.dataloader._BaseDataLoaderIter": (
        "A DataLoader's iterator cannot move.",
        "Send the DataLoader, and iterate on the worker.",
    ),
    "urllib3.response.HTTPResponse": ("Its body is still on the wire.", "Read it first, and send the data."),
    "zmq": _CONNECTION,
}


def known_kind(cls: type) -> tuple[str, str] | None:
    for base in cls.__mro__:
        name = full_name(base)
        while name:
            if known := _KINDS.get(name):
                return known
            name = name.rpartition(".")[0]
    return None
