import logging
import logging.handlers
import os

import pytest

from tests.faithful.settings import assert_in_effect, assert_refused, each
from tests.support import round_trip

HELPERS = """
    import logging, queue, sys
    from logging.handlers import *
    def shown(handler):
        logger = logging.Logger("job")
        logger.addHandler(handler)
        logger.warning("text")
    """
MAKE = "obj = logging.StreamHandler(sys.stdout)"
rotates = pytest.mark.skipif(os.name == "nt", reason="Windows cannot rename an open file, so it is refused")


@each(
    [
        ("obj.setLevel(logging.ERROR)", "shown(obj)"),
        ("obj.setFormatter(logging.Formatter('{name}: {message}', style='{'))", "shown(obj)"),
        ("obj.addFilter(lambda record: False)", "shown(obj)"),
        ("obj.addFilter(logging.Filter('other'))", "shown(obj)"),
        ("obj.terminator = '|'", "shown(obj)"),
        ("obj.setStream(sys.stderr)", "shown(obj)"),
        ("obj.name = 'console'", "obj.name"),
        ("obj.unheard_of = 3", "obj.unheard_of"),
        (
            "obj = logging.FileHandler('log', encoding='utf-16', errors='ignore', delay=True)",
            "obj.encoding, obj.errors",
        ),
        (
            "obj = MemoryHandler(1, target=obj); obj.addFilter(lambda record: print('first') or 1)",
            "shown(obj)",
        ),
        (
            "obj = MemoryHandler(5, logging.INFO, obj, False)",
            "obj.capacity, obj.flushLevel, obj.flushOnClose",
        ),
        ("obj = SocketHandler('127.0.0.1', 9); obj.retryMax = 2", "obj.address, obj.retryMax"),
        ("obj = DatagramHandler('127.0.0.1', 9)", "obj.address"),
        (
            "obj = SysLogHandler(('127.0.0.1', 9), 3); obj.ident = 'job'",
            "obj.address, obj.facility, obj.ident",
        ),
        (
            "obj = SMTPHandler('127.0.0.1', 'a', ['b'], 'c', ('d', 'e'), (), 2)",
            "obj.toaddrs, obj.secure, obj.timeout",
        ),
        ("obj = HTTPHandler('127.0.0.1', '/log', 'POST', True)", "obj.url, obj.method, obj.secure"),
        ("first = obj; obj = logging.Logger('loose'); obj.addHandler(first)", "obj.error('text')"),
    ]
)
def test_setting_arrives_in_effect(processes, change, outcome):
    assert_in_effect(processes, MAKE, change, f"({outcome})", HELPERS)


@each(
    [
        ("obj = TimedRotatingFileHandler('log', 'D')", "rotate"),
        ("obj = QueueHandler(queue.SimpleQueue())", "queue"),
        ("obj = logging.FileHandler('log'); obj.setStream(sys.stderr)", "stream"),
    ]
)
def test_setting_is_refused_by_name(processes, change, outcome):
    assert_refused(processes, MAKE, change, outcome, HELPERS)


def write(handler, number):
    handler.handle(logging.makeLogRecord({"msg": f"{number:09}"}))


def numbers_in(folder):
    return [
        int(line) for file in sorted(folder.glob("log*"), reverse=True) for line in file.read_text().split()
    ]


@rotates
def test_copy_leaves_rotating_to_the_original_while_that_lives(tmp_path):
    original = logging.handlers.RotatingFileHandler(tmp_path / "log", maxBytes=35, backupCount=5)
    copy = round_trip(original)
    for number in range(12):
        write(copy if number % 3 else original, number)
    original.close()
    copy.close()
    assert numbers_in(tmp_path) == list(range(12))
    assert (tmp_path / "log.1").exists()


@rotates
def test_copy_rotates_once_its_sender_is_gone(processes):
    source = "from logging.handlers import *\nobj = RotatingFileHandler('log', maxBytes=25, backupCount=1)"
    processes.send(
        source, "import logging\nfor n in range(6): obj.handle(logging.makeLogRecord({'msg': f'{n:09}'}))"
    )
    assert numbers_in(processes.folder) == [2, 3, 4, 5]
