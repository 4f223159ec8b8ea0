"""No call changes what other threads see of the process, and a fork is safe at any moment."""

import os
import threading
import warnings

import pytest

import farpickle


class Watcher:
    """Looks from another thread, in the middle of a walk."""

    def __init__(self):
        self.seen = []

    def look(self):
        self.seen.append((warnings.filters, list(warnings.filters), warnings.showwarning, os.getcwd()))

    def __reduce__(self):
        thread = threading.Thread(target=self.look)
        thread.start()
        thread.join()
        return int, ()


@pytest.mark.parametrize("call", ["dumps", "explain", "save"])
def test_other_threads_see_no_change(tmp_path, call):
    watcher = Watcher()
    watcher.look()
    getattr(farpickle, call)([lambda: 1, watcher], *[tmp_path / "model.pkl"] * (call == "save"))
    before, *during = watcher.seen
    assert during
    assert all(each == before and each[0] is before[0] for each in during)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("nth_import", [1, 2, 5, 9])
def test_fork_while_another_thread_makes_the_first_save(processes, nth_import):
    processes.run(f"""
        import itertools, os, signal, sys, threading, warnings
        import farpickle
        warnings.simplefilter("ignore")
        paused, forked, count = threading.Event(), threading.Event(), itertools.count(1)
        def pause(event, arguments):
            is_ours = event == "exec" and "farpickle" in arguments[0].co_filename
            if is_ours and threading.current_thread() is first and next(count) == {nth_import}:
                paused.set()
                forked.wait()
        def use(name):
            farpickle.save([lambda: 7, threading.Event()], name)
            return farpickle.load(name)[0]()
        first = threading.Thread(target=use, args=["parent.pkl"])
        sys.addaudithook(pause)
        first.start()
        assert paused.wait(200)
        if not (child := os.fork()):
            signal.alarm(200)
            os._exit(use("child.pkl"))
        forked.set()
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        """)
