"""Children that run another Python than their parent, with no farpickle in it."""

import multiprocessing
import os
import venv

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses the layout of a POSIX venv")
METHODS = [method for method in multiprocessing.get_all_start_methods() if method != "fork"]

PRELUDE = """
    import multiprocessing, os, unittest
    from concurrent.futures import ProcessPoolExecutor

    def refused():
        return unittest.TestCase().assertRaisesRegex(ModuleNotFoundError, "bare.*pip install farpickle")

    def read(inbox, outbox):
        with refused():
            inbox.get()
        outbox.put(inbox.get())

    if __name__ == "__main__":
        import farpickle
        farpickle.install()
        context = multiprocessing.get_context(os.environ["METHOD"])
        context.set_executable(os.path.abspath("bare/bin/python"))
        main(context)
    """


def run(processes, method, main, *, can_borrow=False):
    venv.create(processes.folder / "bare", symlinks=True)
    if not can_borrow:  # a child is given its parent's sys.path, which in a container leads nowhere
        [packages] = processes.folder.glob("bare/lib/*/site-packages")
        (packages / "hide.pth").write_text("import sys; sys.modules['farpickle'] = None\n")
    processes.run(main, PRELUDE, env={"METHOD": method})


@pytest.mark.parametrize("method", METHODS)
def test_task_says_what_to_install_and_the_worker_lives(processes, method):
    main = """
        def main(context):
            class Local:
                pass

            with context.Pool(1) as pool, ProcessPoolExecutor(1, context) as executor:
                for call in (lambda f, *a: pool.apply(f, a), lambda *a: executor.submit(*a).result()):
                    worker = [call(os.getpid) for _ in range(300)][-1]  # past the one-byte job numbers
                    for task in ((lambda: 1,), (id, [7, lambda: 1]), (id, Local())):
                        with refused():
                            call(*task)
                    assert call(os.getpid) == worker
                for mapper in (pool.map, pool.imap, executor.map):
                    with refused():
                        list(mapper(lambda x: x, range(9)))
                    assert list(mapper(abs, [-1, -2])) == [1, 2]
        """
    run(processes, method, main)


@pytest.mark.parametrize("method", METHODS)
def test_initializer_that_cannot_be_loaded_fails_each_task(processes, method):
    main = """
        def main(context):
            class Local:
                pass

            held = Local()
            held.number = 1
            options = {"initializer": lambda held: os.getpid(), "initargs": (held,)}
            with context.Pool(1, **options) as pool, ProcessPoolExecutor(1, context, **options) as executor:
                for mapper in (pool.map, executor.map) * 2:
                    with refused():
                        list(mapper(abs, [-1]))
        """
    run(processes, method, main)


def test_queue_raises_in_the_reader_and_a_process_does_not_run(processes):
    main = """
        def main(context):
            inbox, outbox = context.Queue(), context.Queue()
            context.Process(target=read, args=(inbox, outbox)).start()
            inbox.put(lambda: 1)
            inbox.put("next")
            assert outbox.get() == "next"

            with open("errors", "w+") as errors:
                os.dup2(errors.fileno(), 2)
                child = context.Process(target=id, args=(lambda: 1,))
                child.start()
                child.join()
                errors.seek(0)
                assert child.exitcode == 1 and "pip install farpickle" in errors.read()
        """
    run(processes, "spawn", main)


def test_bare_environment_borrows_its_parents_farpickle(processes):
    main = """
        def main(context):
            with context.Pool(1) as pool, ProcessPoolExecutor(1, context) as executor:
                assert pool.apply(lambda: lambda: 1)() == executor.submit(lambda: 1).result() == 1
        """
    run(processes, "spawn", main, can_borrow=True)
