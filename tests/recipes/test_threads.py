"""Locks, queues, threads, pools and futures."""

import asyncio
import contextvars
import ctypes
import multiprocessing
import queue
import subprocess
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from types import SimpleNamespace

import pytest

import farpickle
from tests.support import every_protocol, round_trip

pytestmark = pytest.mark.filterwarnings("error::farpickle.CopyWarning")


@every_protocol
@pytest.mark.parametrize("make", [threading.Lock, threading.RLock])
def test_owned_lock_arrives_released_and_shared(make, protocol):
    lock = make()
    with lock:
        copy = round_trip(SimpleNamespace(first=lock, more={"second": lock}), protocol)
    assert copy.first is copy.more["second"]
    with ThreadPoolExecutor(1) as other:
        assert other.submit(copy.first.acquire, False).result()


@every_protocol
@pytest.mark.parametrize("module", [threading, asyncio])
@pytest.mark.parametrize("name", ["Lock", "Event", "Condition", "Semaphore", "BoundedSemaphore", "Barrier"])
def test_primitive_is_copied_where_there_is_no_other_party(module, name, protocol):
    if not hasattr(module, name):
        pytest.skip("needs Python 3.11")
    obj = getattr(module, name)(*[2] * (name == "Barrier"))
    assert type(round_trip(obj, protocol)) is type(obj)


def test_captured_lock_arrives_released():
    lock = threading.Lock()
    assert round_trip(lambda: lock.locked())() is False


@pytest.mark.parametrize("cls", [queue.Queue, queue.LifoQueue, queue.PriorityQueue, queue.SimpleQueue])
def test_queue_brings_its_items_and_keeps_them(cls):
    original = cls()
    for item in (4, 1, 3, 2, 9, 8):
        original.put(item)
    original.get()
    copy = round_trip(original)
    assert [copy.get_nowait() for _ in range(5)] == [original.get_nowait() for _ in range(5)]
    assert copy.empty()
    assert round_trip(original).empty()


def test_asyncio_queue_leaves_its_loop_and_waiters():
    async def send():
        inbox = asyncio.Queue()
        waiter = asyncio.create_task(inbox.get())
        await asyncio.sleep(0)
        copy = round_trip(inbox)
        waiter.cancel()
        return copy

    async def use(inbox):
        asyncio.get_running_loop().call_soon(inbox.put_nowait, 7)
        return await inbox.get()

    assert asyncio.run(use(asyncio.run(send()))) == 7


def test_subclasses_and_thread_values_cross_processes(processes):
    processes.write("tenancy.py", "import contextvars; TENANT = contextvars.ContextVar('tenant')")
    processes.send(
        """
        import contextvars, queue, threading, tenancy
        class Counter(threading.local):
            __slots__ = ("shared",)
            def __init__(self, start, *, step):
                self.count, self.step = start, step
        class Worker(threading.Thread):
            def __init__(self, value):
                super().__init__(name="worker", daemon=True)
                self.value = value
            def run(self):
                self.value += 1
        class Inbox(queue.SimpleQueue):
            pass
        counter, done, inbox = Counter(5, step=2), Worker(1), Inbox()
        counter.count, counter.shared, inbox.label = 9, (1,), "in"
        inbox.put(inbox)
        done.start(), done.join()
        mine = contextvars.ContextVar("mine", default=None)
        mine.set(3), tenancy.TENANT.set("blue")
        obj = counter, done, Worker(10), inbox, mine, tenancy.TENANT
        """,
        """
        import contextvars, tenancy
        from concurrent.futures import ThreadPoolExecutor
        counter, done, fresh, inbox, mine, tenant = obj
        assert counter.count == 9
        there = ThreadPoolExecutor().submit(lambda: (counter.count, counter.step, counter.shared))
        assert there.result() == (5, 2, (1,))
        done.join(), fresh.start(), fresh.join()
        assert (done.value, done.is_alive(), done.name) == (2, False, "worker")
        assert (fresh.value, fresh.daemon) == (11, True)
        assert inbox.get_nowait() is inbox and inbox.label == "in"
        assert (mine.get(), contextvars.Context().run(mine.get)) == (3, None)
        assert tenant is tenancy.TENANT and tenant.get("unset") == "unset"
        """,
    )


def test_context_brings_its_values():
    variable, context = contextvars.ContextVar("variable"), contextvars.Context()
    context.run(variable.set, 1)
    variable, context = round_trip((variable, context))
    assert (context[variable], variable.get("unset")) == (1, "unset")


def test_idle_pools_and_finished_futures_arrive_working():
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(2, initializer=int) as threads, ProcessPoolExecutor(1, spawn) as children:
        future = threads.submit(abs, -1)
        future.result()
        copies = round_trip([threads, children, future])
    for pool in copies[:2]:
        with pool:
            assert pool.submit(abs, -2).result() == 2
    assert copies[2].result() == 1
    with pytest.raises(RuntimeError, match="shutdown"):
        round_trip(threads).submit(int)
    with ThreadPool(1) as pool, round_trip(pool) as copy:
        assert copy.map(abs, [-3]) == [3]


def test_finished_asyncio_future_keeps_its_result():
    async def send():
        future = asyncio.get_running_loop().create_future()
        future.set_result(4)
        return await round_trip(future)

    assert asyncio.run(send()) == 4


def test_busy_pool_is_refused():
    started, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (started.set(), stop.wait()))
        started.wait()
        try:
            with pytest.raises(farpickle.UnpicklableError, match="unfinished work"):
                farpickle.dumps(pool)
        finally:
            stop.set()


def test_what_belongs_to_one_process_is_refused_with_its_reason():
    loop, (end, _) = asyncio.new_event_loop(), multiprocessing.Pipe()
    loop.close()
    with subprocess.Popen([sys.executable, "-c", ""]) as child:
        culprits = {
            "event loop": loop,
            "subprocess": child,
            "pipe": end,
            "not done": Future(),
            "pointer": ctypes.pointer(ctypes.c_int(1)),
            "as that process starts": multiprocessing.Lock(),
        }
        with pytest.raises(farpickle.UnpicklableError) as caught:
            farpickle.dumps([culprits, ctypes.c_int(1)])
    for words, problem in zip(culprits, caught.value.problems, strict=True):
        assert words in problem.reason
