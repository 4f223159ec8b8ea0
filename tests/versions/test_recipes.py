"""What recipes and the standard library's own reducers write loads on every other Python."""

import re

from tests.versions.crossing import cross

_IMPORTS = """
import argparse, array, asyncio, bz2, collections, concurrent.futures as futures, contextvars, datetime
import decimal, fractions, functools, gzip, http, io, ipaddress, json, logging, logging.handlers, lzma
import multiprocessing.pool, operator, os, pathlib, queue, random, re, sqlite3, ssl, string, struct
import subprocess, sys, threading, time, types, typing, urllib.parse, uuid, weakref
"""

# A name -> statements that make `x`, and statements that use it.
USES = {
    "lock": ("x = [threading.Lock(), threading.RLock()]", "assert all(y.acquire(False) for y in x)"),
    "condition": ("x = threading.Condition()", "with x: assert not x.wait(0)"),
    "event": ("x = threading.Event(); x.set()", "assert x.wait(0) and repr(x)"),
    "semaphore": (
        "x = threading.BoundedSemaphore(1)",
        "assert raises(ValueError, x.release) and x.acquire()",
    ),
    "barrier": ("x = threading.Barrier(1)", "assert x.wait() == 0"),
    "queues": (
        "x = [queue.Queue(), queue.PriorityQueue(), queue.SimpleQueue(), asyncio.Queue()]\n"
        "for y in x: y.put_nowait(1)",
        "for y in x: y.put_nowait(2); assert y.get_nowait() == 1",
    ),
    "asyncio": (
        "x = [asyncio.Lock(), asyncio.Semaphore(), asyncio.Condition(), asyncio.Barrier(1)]",
        "for y in x: asyncio.run(y.__aenter__())\nassert x[0].locked() and x[1].locked() and x[2].locked()",
    ),
    "new_thread": ("x = threading.Thread(target=int, name='n')", "x.start(); x.join(); assert x.name == 'n'"),
    "old_thread": ("x = threading.Thread(); x.start(); x.join()", "x.join(); assert 'stopped' in repr(x)"),
    "local": ("x = threading.local(); x.a = 1", "assert x.a == 1"),
    "variable": ("x = contextvars.ContextVar('v', default=1); x.set(2)", "assert x.get() == 2"),
    "thread_pool": ("x = futures.ThreadPoolExecutor(1)", "with x: assert x.submit(abs, -1).result() == 1"),
    "process_pool": (
        "x = futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))",
        "with x: assert x._max_workers == 1",
    ),
    "pool": ("x = multiprocessing.pool.ThreadPool(1)", "with x: assert x.map(abs, [-1]) == [1]"),
    "future": ("x = futures.Future(); x.set_result(1)", "assert x.result() == 1"),
    "weak": (
        "t = type('T', (), {})(); x = [t, weakref.ref(t), weakref.WeakSet([t]), "
        "weakref.WeakKeyDictionary({t: 1}), weakref.WeakValueDictionary({1: t}), weakref.proxy(t)]",
        "assert x[1]() is x[0] is x[4][1] and list(x[2]) == list(x[3]) == [x[0]] == [x[5]]",
    ),
    "text_file": (
        "pathlib.Path('t').write_text('a\\nb\\n'); x = open('t'); x.readline()",
        "assert x.read() == 'b\\n'",
    ),
    "compressed": (
        "x = []\nfor m in gzip, bz2, lzma:\n"
        " pathlib.Path(m.__name__).write_bytes(m.compress(b'ab'))\n"
        " x.append(m.open(m.__name__)); x[-1].read(1)",
        "assert [y.read() for y in x] == [b'b'] * 3",
    ),
    "streams": ("x = sys.stderr, io.StringIO('a')", "assert x[0] is sys.stderr and x[1].read() == 'a'"),
    "sqlite": (
        "x = sqlite3.connect(':memory:'); x.executescript('create table t(a); insert into t values (1)')",
        "assert x.execute('select a from t').fetchall() == [(1,)]",
    ),
    "tls": ("x = ssl.create_default_context()", "assert x.check_hostname"),
    "handlers": (
        "x = [logging.StreamHandler(io.StringIO()), logging.handlers.RotatingFileHandler('log')]\n"
        "x[0].setFormatter(logging.Formatter('<%(message)s>'))",
        "for y in x: y.handle(logging.makeLogRecord({'msg': 'm'}))\n"
        "assert x[0].stream.getvalue() == '<m>\\n' and pathlib.Path('log').read_text().endswith('m\\n')",
    ),
    "parser": (
        "x = argparse.ArgumentParser('p'); x.add_argument('--n', type=int)\n"
        "x.add_argument('rest', nargs='*')\n"
        "x.add_mutually_exclusive_group().add_argument('-v', action='store_true')",
        "assert vars(x.parse_args(['--n', '1'])) == {'n': 1, 'rest': [], 'v': False}\n"
        "assert '--n' in x.format_help()",
    ),
    "subcommands": (
        "x = argparse.ArgumentParser('p'); x.add_subparsers(dest='c').add_parser('go').add_argument('n')",
        "assert vars(x.parse_args(['go', '1'])) == {'c': 'go', 'n': '1'} and 'go' in x.format_help()",
    ),
    "parsing": (
        "x = re.search('b+', 'abb'), struct.Struct('<i')",
        "assert (x[0].span(), x[1].size) == ((1, 3), 4)",
    ),
    "random": ("x = random.Random(1)", "assert x.random() == random.Random(1).random()"),
    "partial": ("x = functools.partial(operator.itemgetter(1), 'ab')", "assert x() == 'b'"),
    "template": ("x = string.Template('$a')", "assert x.substitute(a=1) == '1'"),
    "errors": (
        "x = [OSError(2, 'm', 'f'), AttributeError('m', name='n'), ImportError('m', name='n'), "
        "json.JSONDecodeError('m', 'd', 0), ExceptionGroup('m', [KeyError()]), "
        "subprocess.CalledProcessError(1, 'm')]",
        "assert all('m' in str(y) for y in x) and x[0].filename == 'f' and x[2].name == 'n'",
    ),
}

VALUES = [
    "pathlib.Path('/a/b'), pathlib.PureWindowsPath('c:/a'), pathlib.PurePosixPath(), pathlib.Path",
    "datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), datetime.timedelta(1), time.gmtime(0)",
    "decimal.Decimal('1.5'), fractions.Fraction(1, 3), uuid.UUID(int=5), 1j, range(3), slice(1)",
    "collections.deque([1], 2), collections.Counter('aa'), collections.ChainMap({1: 2})",
    "collections.OrderedDict(a=1), collections.defaultdict(list), collections.UserList([1])",
    "array.array('d', [1]), memoryview(b'a'), types.SimpleNamespace(a=1), types.MappingProxyType({1: 2})",
    "ipaddress.ip_network('10.0.0.0/8'), re.compile('a', re.I), re.I | re.M, http.HTTPStatus.OK",
    "urllib.parse.urlparse('a://b/c'), urllib.parse.urlsplit('a://b/c?d'), argparse.Namespace(a=1)",
    "os.path.join, os.getcwd, functools.reduce, operator.add, time.sleep, open, io.BytesIO",
    "collections.abc.Mapping, collections.abc.Callable[[int], str], typing.Any, typing.Union, typing.Self",
    "types.FunctionType, types.NoneType, types.GenericAlias, json.JSONDecoder, logging.getLogger('a')",
    "io.UnsupportedOperation, re.error, re.Pattern, struct.error, queue.Empty, futures.CancelledError",
    "typing.Generic, typing.TypeVar, typing.ForwardRef, typing.Annotated, typing.Protocol, typing.AnyStr",
]


def test_rebuilt_objects_and_values_cross_and_return(python_pair, tmp_path):
    values = {f"values_{n}": (f"x = {text}", f"assert x == ({text}), x") for n, text in enumerate(VALUES)}
    cases = {
        name: (f"{_IMPORTS}{making}\nsent = 'x'\n", _IMPORTS + using)
        for name, (making, using) in (USES | values).items()
    }
    newer = [
        name
        for name, (source, _) in cases.items()
        if re.search(r"asyncio.Barrier|ExceptionGroup|typing.Self", source)
    ]
    cross(python_pair, tmp_path, cases, not_in_3_10=newer)
