"""Writes samples that mention every name under farpickle.restore. Existing samples are never replaced.

A stream records where its script lies, so run a copy of this folder from /tmp/stored:

    python make.py RELEASE GROUP...

Each group gives a stream, a checkpoint and a compressed checkpoint, named RELEASE-GROUP-KIND.pkl.
"""

import argparse
import asyncio
import concurrent.futures
import contextlib
import contextvars
import dataclasses
import enum
import functools
import gzip
import logging
import logging.handlers
import os
import queue
import shutil
import sqlite3
import ssl
import struct
import sys
import threading
import typing
import warnings
import weakref
from pathlib import Path

import farpickle
from farpickle.restore import logs, sqlalchemy_engines

SAMPLES = Path("samples").absolute()
FOLDER = Path("/tmp/farpickle-00000000")  # the tests put a name of the same length in its place
SCALE = 3
T = typing.TypeVar("T", bound=int)
UserId = typing.NewType("UserId", int)


class Stage(enum.Enum):
    TRAIN = 1


@dataclasses.dataclass
class Model:
    bias: int = 1

    def predict(self, x):
        return x * SCALE + self.bias


def scaled(x):
    return x * SCALE


def script():
    return {
        "model": Model(2),
        "function": scaled,
        "lambda": lambda x: scaled(x) + SCALE,
        "stage": Stage.TRAIN,
    }


class Guarded(Exception):
    def __init__(self, step):
        super().__init__(f"step {step}")
        object.__setattr__(self, "step", step)

    def __setattr__(self, name, value):
        raise AttributeError("frozen")


class Layout(struct.Struct):
    pass


class Named(property):
    pass


class Unfitted:
    def __init__(self):
        self.depth = 4

    def fit(self):
        return self

    def get_params(self):
        return {"depth": self.depth}

    def __getstate__(self):
        return self.model_


class Node:
    def name(self):
        return "node"


class Table(weakref.WeakValueDictionary):
    def __setitem__(self, key, value):
        super().__setitem__(key, value)


class Member:
    def __init__(self, key):
        self.key, self.peers = key, weakref.WeakSet()

    def __hash__(self):
        return hash(self.key)


@contextlib.contextmanager
def managed():
    yield "inside"


async def _done_future():
    future = asyncio.get_running_loop().create_future()
    future.set_result(9)
    return future


def _threads():
    done = threading.Thread(name="done")
    done.start()
    done.join()
    local, jobs = threading.local(), queue.SimpleQueue()
    local.rank = 2
    jobs.put("job")
    variable, context = contextvars.ContextVar("step", default=0), contextvars.Context()
    variable.set(5)
    context.run(variable.set, 6)
    pool, future = concurrent.futures.ThreadPoolExecutor(3), asyncio.run(_done_future())
    return done, local, jobs, variable, context, pool, future


def weak():
    node, member = Node(), Member("a")
    member.peers.add(member)
    references = weakref.ref(node), weakref.WeakMethod(node.name), weakref.proxy(Node())
    return node, *references, Table(node=node), member


def _sqlite():
    memory, closed = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
    memory.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (7);")
    memory.row_factory = sqlite3.Row
    closed.close()
    return memory, closed, memory.execute("SELECT x FROM t").fetchone()


def standard():
    parser = argparse.ArgumentParser(prog="train")
    parser.add_argument("--name")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    tls.minimum_version = ssl.TLSVersion.TLSv1_3
    with open(os.devnull) as closed:
        pass
    return {
        "code": scaled.__code__,
        "error": Guarded(3),
        "refusal": farpickle.UnpicklableError("no", [farpickle.Problem("obj.x", "socket", "why", "what")]),
        "layout": Layout("<hh"),
        "property": Named(lambda _: 8),
        "unfitted": Unfitted(),
        "managed": managed,
        "hints": (T, UserId, typing.ForwardRef("Model"), dataclasses.fields(Model)[0]),
        "parser": parser,
        "tls": tls,
        "closed": closed,
        "threads": _threads(),
        "sqlite": _sqlite(),
        "omitted": farpickle.Omitted("obj.batches"),
    }


class Listing(Unfitted):
    def __getstate__(self):
        return {"depth": self.depth, "model_": self.model_}


def borrowed():
    """What a stream takes from its loader, or does without."""
    from IPython.core.interactiveshell import InteractiveShell

    (FOLDER / "plugin.py").write_text("WORD = 'left out'\nSIZE = 4\ndef size(): return SIZE\n")
    sys.path.insert(0, str(FOLDER))
    import plugin

    del sys.path[0]
    shell = InteractiveShell.instance(ipython_dir=str(FOLDER))
    return {"module": plugin, "unfitted": Listing(), "shell": shell, "magic": shell.run_line_magic}


MISSING = object()


class Slot:
    def __init__(self):
        self.value = MISSING

    def is_empty(self):
        return self.value is MISSING


def settings():
    db = sqlite3.connect(":memory:")
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 1)
    handler = logging.handlers.RotatingFileHandler(FOLDER / "train.log", maxBytes=6, backupCount=1)
    handler.shouldRollover = functools.partial(logs.should_roll_over, handler, ("a-host", 1), True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    tls.set_alpn_protocols(["spoken"])
    (FOLDER / "rows.txt").write_text("first\nsecond\n")
    file = open(FOLDER / "rows.txt", "rb")  # noqa: SIM115
    return {"db": db, "handler": handler, "tls": tls, "slot": Slot(), "file": file}


def _hear(db, record):
    db.execute("PRAGMA foreign_keys = ON")


def attached():
    import datasets
    import pyarrow
    import sqlalchemy as sa
    import torch

    engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool)
    sa.event.listen(engine, "connect", _hear, insert=True)
    connection = engine.connect()
    connection.exec_driver_sql("PRAGMA query_only = ON")
    layer = torch.jit.script(torch.nn.Linear(1, 1, bias=False))
    table = pyarrow.table({"a": [1]})
    with pyarrow.ipc.new_stream(str(FOLDER / "rows.arrow"), table.schema) as writer:
        writer.write(table)
    mapped = datasets.table.MemoryMappedTable.from_file(str(FOLDER / "rows.arrow"))
    return {
        "engine": farpickle.loads(farpickle.dumps(engine)),
        "connection": connection,
        "layer": layer,
        "weight": layer.weight,
        "rows": datasets.Dataset(mapped, fingerprint="0"),
        "set up": functools.partial(sqlalchemy_engines.set_up_sqlite, ([("foreign_keys", 1)], [])),
    }


def aliases():
    names = {"__name__": "__main__"}
    exec("type Tree = list[Tree] | int\ntype Pair[K] = tuple[K, K]", names)
    return {"tree": names["Tree"], "pair": names["Pair"]}


def files():
    (FOLDER / "rows.txt").write_text("first\nsecond\n")
    (FOLDER / "rows.gz").write_bytes(gzip.compress(b"first\nsecond\n", mtime=0))
    with contextlib.closing(sqlite3.connect(FOLDER / "rows.db")) as db:
        db.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (7);")
    with contextlib.ExitStack() as stack:
        opened = {
            "binary": stack.enter_context(open(FOLDER / "rows.txt", "rb")),
            "text": stack.enter_context(open(FOLDER / "rows.txt")),
            "packed": stack.enter_context(gzip.open(FOLDER / "rows.gz")),
        }
        stack.pop_all()
    for file in opened.values():
        file.readline()
    handler = logging.FileHandler(FOLDER / "train.log")
    return opened | {"handler": handler, "database": sqlite3.connect(FOLDER / "rows.db")}


def databases():
    import sqlalchemy as sa
    from sqlalchemy import orm
    from sqlalchemy.ext.asyncio import AsyncSession

    class Base(orm.DeclarativeBase):
        pass

    class Run(Base):
        __tablename__ = "runs"
        id = sa.Column(sa.Integer, primary_key=True)

    engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool)
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        connection.execute(sa.text("INSERT INTO runs VALUES (7)"))
    connection = sa.create_engine("sqlite://").connect()
    own = connection.dispatch.local
    own.begin.for_modify(own).listeners.append(lambda used: used.info.update(heard=True))
    factory = orm.sessionmaker(engine, autoflush=False)
    return {
        "model": Run,
        "engine": engine,
        "sent on": farpickle.loads(farpickle.dumps(engine)),
        "options": engine.execution_options(tag="a"),
        "connection": connection,
        "session": orm.Session(engine),
        "factory": factory,
        "made": factory(),
        "scoped": orm.scoped_session(factory),
        "async": AsyncSession(autoflush=False),
    }


def tensors():
    import torch

    layer = torch.nn.Linear(2, 1, bias=False)
    torch.nn.init.constant_(layer.weight, -2.0)
    torch.nn.utils.parametrize.register_parametrization(layer, "weight", torch.nn.Hardtanh())
    whole = torch.arange(6.0)
    return {"layer": layer, "whole": whole, "view": whole[2:], "generator": torch.Generator().manual_seed(1)}


def libraries():
    import distributed
    import h5py
    import lmdb
    import requests
    from loguru import logger

    with h5py.File(FOLDER / "rows.h5", "w") as file:
        file["rows"] = [1, 2, 3]
    with lmdb.open(str(FOLDER / "rows.lmdb")) as store, store.begin(write=True) as transaction:
        transaction.put(b"key", b"value")
    adapter = requests.adapters.HTTPAdapter()
    adapter.poolmanager.connection_pool_kw["source_address"] = ("127.0.0.1", 0)
    logger.remove()
    logger.add(FOLDER / "loguru.log", format="{message}")
    client = distributed.Client(n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address=None)
    return {
        "rows": h5py.File(FOLDER / "rows.h5")["rows"],
        "store": lmdb.open(str(FOLDER / "rows.lmdb"), readonly=True),
        "adapter": adapter,
        "logger": logger,
        "client": client,
    }


def modules():
    (FOLDER / "stored_shop").mkdir()
    (FOLDER / "stored_shop/__init__.py").write_text("class Item:\n    def price(self): return 42\n")
    (FOLDER / "stored_shop/taxes.py").write_text("from . import Item\n")
    sys.path.append(str(FOLDER))
    import stored_shop

    def late():
        from stored_shop import taxes

        return taxes.__name__

    return {"item": stored_shop.Item(), "late": late}


def rows():
    import csv
    import mmap

    import netCDF4
    import proto
    from google.protobuf import type_pb2
    from lxml import etree
    from omegaconf import OmegaConf

    from farpickle._by_value.calls import Call
    from farpickle.restore import postgresql, sessions

    class Place(proto.Message):
        name = proto.Field(proto.STRING, number=1)

    (FOLDER / "rows.txt").write_text("first\nsecond\n")
    with open(FOLDER / "rows.txt", "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with netCDF4.Dataset(FOLDER / "rows.nc", "w", format="NETCDF3_CLASSIC") as out:
        out.createVariable("heat", "i2").assignValue(7)
    dataset = netCDF4.Dataset(FOLDER / "rows.nc")
    dataset.set_auto_mask(False)
    reader = csv.reader(["a,b", "c,d"])
    next(reader)
    reply = type_pb2.Type(fields=[{"options": [{"name": "inner"}]}])
    OmegaConf.register_resolver("stored_twice", lambda n: 2 * n)
    connect = functools.partial(sqlite3.connect, ":memory:")
    return {
        "map": mapped,
        "variable": dataset["heat"],
        "reader": reader,
        "element": etree.XML("<a><b/></a>")[0],
        "fields": (reply, reply.fields[0].options, type_pb2.Type(oneofs=["alone"]).oneofs),
        "message": Place(name="north"),
        "configuration": OmegaConf.create({"n": "${stored_twice:4}"}),
        "connection": Call(postgresql.connection, connect, [], {"isolation_level": None}),
        "session": Call(sessions.begin, "program", []),
    }


def _write(stem, obj):
    options = {"local_modules": True} if stem.endswith("modules") else {}
    checkpoint = {**options, "standalone": True} if options else {}
    writers = {
        "stream": lambda path: path.write_bytes(farpickle.dumps(obj, portable=True, **options)),
        "checkpoint": lambda path: farpickle.save(obj, path, **checkpoint),
        "compressed": lambda path: farpickle.save(obj, path, compress=True, **options),
    }
    for kind, write in writers.items():
        if not (path := SAMPLES / f"{stem}-{kind}.pkl").exists():
            write(path)


def _write_companions(release, group, obj):
    """What a sample needs beside it, and could not be made again byte for byte."""
    if group == "tensors" and not (path := SAMPLES / f"{release}-out-of-band.pkl").exists():
        path.write_bytes(farpickle.dumps(obj["whole"], buffer_callback=lambda _: None))
    for name in ("rows.h5", "rows.gz", "rows.nc"):
        if (FOLDER / name).exists() and not (SAMPLES / name).exists():
            shutil.copy(FOLDER / name, SAMPLES)


if __name__ == "__main__":
    warnings.simplefilter("ignore", farpickle.CopyWarning)
    release, *groups = sys.argv[1:]
    for group in groups:
        FOLDER.mkdir()
        try:
            obj = globals()[group]()
            _write(f"{release}-{group}", obj)
            _write_companions(release, group, obj)
        finally:
            shutil.rmtree(FOLDER)
