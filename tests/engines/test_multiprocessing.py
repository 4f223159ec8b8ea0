"""multiprocessing and concurrent.futures after install(), under every start method."""

import multiprocessing
import os
import subprocess
import sys
import textwrap

import pytest

from tests.support import HANG_S, join

METHODS = multiprocessing.get_all_start_methods()
every_method = pytest.mark.parametrize("method", METHODS)
needs_fork = pytest.mark.skipif("fork" not in METHODS, reason="needs fork")

PRELUDE = """
    import multiprocessing, os, socket, sys, threading
    from concurrent.futures import ProcessPoolExecutor
    import farpickle

    context = multiprocessing.get_context(os.environ["METHOD"])

    def raised(kind, call, *arguments):
        try:
            call(*arguments)
        except kind as error:
            return error
        raise AssertionError("nothing was raised")

    class Holder:
        def __init__(self, held):
            self.held = held
    """


def program(top, main):
    guarded = textwrap.indent(join("farpickle.install()", main, "print('ok')"), "    ")
    return join(PRELUDE, top, "if __name__ == '__main__':") + guarded


def check(processes, method, top, main):
    assert processes.run(program(top, main), env={"METHOD": method}) == "ok\n"


@every_method
def test_lambdas_local_classes_and_locks_go_both_ways(processes, method):
    main = """
        class Guarded:
            def __init__(self):
                self.lock = threading.Lock()

        with context.Pool(1) as pool, ProcessPoolExecutor(1, context) as executor:
            for call in (lambda f: pool.apply(f), lambda f: executor.submit(f).result()):
                assert type(call(lambda: Guarded())) is Guarded
                assert type(call(lambda: Holder(1))) is Holder
                assert call(lambda: lambda x: x + 1)(1) == 2

        queue, (here, there), value = context.Queue(), context.Pipe(), context.Value("i", 0)

        def serve(lock):
            with lock:
                value.value = queue.get()()
            there.send(lambda: 8)

        lock = context.Lock()
        child = context.Process(target=serve, args=(lock,))
        child.start()
        queue.put(lambda: 7)
        assert here.recv()() == 8 and value.value == 7
        child.join()

        with context.Manager() as manager:
            shared = manager.dict(f=lambda: 9)
            assert shared["f"]() == 9
        """
    check(processes, method, "", main)


@every_method
def test_what_the_child_has_stays_by_reference(processes, method):
    top = """
        STATE, FILLED, CALLS, SCALE, SETTINGS, LOADED = None, {}, 0, 1, {"rate": 1}, None
        UNSENDABLE = socket.socket()

        def start(value):
            global STATE, NEW
            STATE = NEW = value
            FILLED["key"] = value

        def look(obj):
            global CALLS
            CALLS += 1
            return STATE, isinstance(obj, Holder), UNSENDABLE.fileno() > 0

        def load():
            global LOADED
            LOADED = "loaded"

        MODE, TABLE = "default", {}

        class App:
            def configure(self):
                global MODE
                MODE = "chosen"
                TABLE["a"] = 1

        def version():
            return 1
        """
    main = """
        SCALE = 3
        SETTINGS["rate"] = 2
        load()
        App().configure()
        start("parent")

        def version():
            return 2

        with context.Pool(1, start, (5,)) as pool, ProcessPoolExecutor(1, context, start, (5,)) as executor:
            for call in (lambda f, *a: pool.apply(f, a), lambda *a: executor.submit(*a).result()):
                assert call(look, Holder(0)) == (5, True, True)
                assert call(lambda: (STATE, NEW, FILLED, CALLS)) == (5, 5, {"key": 5}, 0)
                assert call(lambda: (SCALE, SETTINGS, LOADED)) == (3, {"rate": 2}, "loaded")
                assert call(lambda: UNSENDABLE.fileno() > 0)
                assert call(lambda: (MODE, TABLE)) == ("chosen", {"a": 1})
                assert call(version) == 2
        """
    check(processes, method, top, main)


UNIMPORTABLE = """
    import farpickle, multiprocessing
    farpickle.install()
    filled = []

    def start(value):
        global state
        state = value
        filled.append(value)

    def look(_):
        return state, filled

    class Point:
        pass

    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(1, start, (4,)) as pool:
            assert pool.map(look, [0]) == pool.map(lambda _: (state, filled), [0]) == [(4, [4])]
            assert type(pool.apply(Point)) is Point
            assert pool.apply(lambda p: isinstance(p, Point), (Point(),))
    print("ok")
    """


@pytest.mark.parametrize("way", ["-c", "stdin", "package", "module"])
def test_other_ways_to_start_python(processes, way):
    source = textwrap.dedent(UNIMPORTABLE)
    processes.write("package/__main__.py", source)
    processes.write("package/module.py", "if __name__ == '__main__':\n" + textwrap.indent(source, "    "))
    words = {"-c": ["-c", source], "stdin": ["-"], "package": ["-m", "package"]}
    command = [sys.executable, *words.get(way, ["-m", "package.module"])]
    done = subprocess.run(
        command, input=source, cwd=processes.folder, capture_output=True, text=True, timeout=HANG_S
    )
    assert done.stdout == "ok\n", done.stderr


def test_notebook(tmp_path, monkeypatch):
    from jupyter_client.manager import KernelManager

    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    manager = KernelManager(ip="127.0.0.1")
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(HANG_S)
        for cell in (
            textwrap.dedent(UNIMPORTABLE),
            "def f(): return 1\npool = multiprocessing.Pool(1)\nassert pool.apply(f) == 1",
            "def f(): return 2\nassert pool.apply(f) == 2\npool.terminate()",
        ):
            reply = client.execute_interactive(cell, timeout=HANG_S)["content"]
            assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@needs_fork
def test_each_forked_pool_gets_by_value_only_what_changed_since_its_fork(processes):
    main = """
        def f():
            return 1

        items, lock = [1], context.Lock()
        with context.Pool(1) as old, context.Manager():
            def f():
                return 2

            class Late:
                pass

            def is_late(obj):
                return type(obj) is sys.modules["__main__"].Late

            items.append(2)
            assert old.apply(f) == 2 and old.apply(lambda: items) == [1, 2]
            assert type(old.apply(Late)) is Late
            assert old.apply(lambda: lock.acquire())
            with context.Pool(1) as new:
                assert new.apply(is_late, (Late(),))
            here, there = context.Pipe()
            child = context.Process(target=lambda: there.send(is_late(there.recv())))
            child.start()
            here.send(Late())
            assert here.recv()
            child.join()
        """
    check(processes, "fork", "", main)


@every_method
def test_faults_reach_the_caller_and_the_workers_live_on(processes, method):
    top = """
        class Picky(Exception):
            def __init__(self, code, *, detail):
                super().__init__(f"{code}: {detail}")

        def throw(error):
            raise error

        class Unloadable:
            def __reduce__(self):
                return throw, (FileNotFoundError("gone"),)
        """
    main = """
        from multiprocessing.pool import MaybeEncodingError

        with context.Pool(1) as pool, ProcessPoolExecutor(1, context) as executor:
            for call in (lambda f, *a: pool.apply(f, a), lambda *a: executor.submit(*a).result()):
                worker = call(os.getpid)
                for task in ((id, Holder(_ for _ in ())), (lambda: Holder(_ for _ in ()),)):
                    error = raised(farpickle.UnpicklableError, call, *task)
                    assert error.problems[0].path.endswith(".held") and ".held" in str(error)
                error = raised(ZeroDivisionError, call, lambda: 1 / 0)
                assert "<lambda>" in str(error.__cause__)
                assert str(raised(Picky, call, throw, Picky(1, detail="x"))) == "1: x"
                for own in (context.Lock(), context.Queue(), context.Value("i"), context.Event()):
                    assert "through inheritance" in str(raised(RuntimeError, call, id, own))
                raised(NotImplementedError, call, id, pool)
                assert call(os.getpid) == worker
            raised(MaybeEncodingError, pool.apply, lambda: (_ for _ in ()))
            raised(FileNotFoundError, pool.map, id, [1, Unloadable()])
            raised(FileNotFoundError, list, pool.imap(lambda _: Unloadable(), range(300)))
            assert pool.apply(abs, (-1,)) == 1

        queue = context.JoinableQueue(1)
        assert "obj.held" in str(raised(farpickle.UnpicklableError, queue.put, Holder(_ for _ in ())))
        queue.join()
        queue.put(1)
        assert queue.get() == 1
        """
    check(processes, method, top, main)


@every_method
def test_module_loaded_from_a_file_stays_by_reference_unless_registered(processes, method):
    processes.write("hidden/plugin.py", "class Plugin: pass\nVALUE = 1\ndef value(): return VALUE")
    top = """
        import importlib.util
        spec = importlib.util.spec_from_file_location("plugin", "hidden/plugin.py")
        plugin = sys.modules["plugin"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(plugin)

        def is_plugin(obj):
            return isinstance(obj, plugin.Plugin)
        """
    main = """
        with context.Pool(1) as pool:
            assert pool.apply(is_plugin, (plugin.Plugin(),))
            plugin.VALUE = 2
            assert pool.apply(plugin.value) == 1
            farpickle.register_pickle_by_value(plugin)
            assert pool.apply(plugin.value) == 2
        """
    check(processes, method, top, main)


@needs_fork
def test_lock_of_another_start_method_keeps_its_own_refusal(processes):
    main = """
        lock = multiprocessing.get_context("fork").Lock()
        assert "fork context" in str(raised(RuntimeError, context.Process(target=id, args=(lock,)).start))
        """
    check(processes, "spawn", "", main)


def test_registered_reducers_win_and_uninstall_restores(processes):
    main = """
        import io, pickle
        from multiprocessing.reduction import ForkingPickler

        farpickle.register(Holder, lambda _: (str, ("ours",)))
        assert pickle.loads(ForkingPickler.dumps(Holder(0))) == "ours"
        ForkingPickler.register(Holder, lambda _: (str, ("theirs",)))
        assert pickle.loads(ForkingPickler.dumps(Holder(0))) == "theirs"
        with context.Pool(1) as pool, socket.socket() as sock:
            assert pool.apply(lambda s: s.family, (sock,)) == sock.family
        farpickle.uninstall()
        assert type(ForkingPickler(io.BytesIO())) is ForkingPickler
        raised(pickle.PicklingError, ForkingPickler.dumps, lambda: 0)
        """
    check(processes, "spawn", "", main)


def test_arrays_arrive_as_writable_as_they_did(processes):
    pytest.importorskip("numpy")
    main = """
        import numpy, pickle
        from multiprocessing.reduction import ForkingPickler

        for array in (numpy.arange(4), numpy.frombuffer(bytes(32)), numpy.frombuffer(bytes(64))[::2]):
            arrived = ForkingPickler.loads(ForkingPickler.dumps(array))
            assert arrived.flags.writeable == pickle.loads(pickle.dumps(array)).flags.writeable
        """
    check(processes, "spawn", "", main)


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
def test_child_without_farpickle_still_serves_plain_data(processes):
    processes.write("hide/sitecustomize.py", "import sys; sys.modules['farpickle'] = None")
    python = processes.write("python", f'#!/bin/sh\nPYTHONPATH=hide exec "{sys.executable}" "$@"')
    python.chmod(0o755)
    source = f"""
        import multiprocessing
        if __name__ == "__main__":
            import farpickle
            farpickle.install()
            context = multiprocessing.get_context("spawn")
            context.set_executable({str(python)!r})
            with context.Pool(1) as pool:
                assert pool.apply(eval, ("__import__('sys').modules['farpickle']",)) is None
                print(pool.map(abs, [-1]))
        """
    assert processes.run(source) == "[1]\n"
