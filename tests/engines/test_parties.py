"""A task's sender goes on running, so what would signal between the two is not copied."""

import pytest

PRELUDE = """
    import contextvars, farpickle, functools, multiprocessing, queue, threading
    from concurrent.futures import ProcessPoolExecutor
    class Owner:
        def __init__(self, held): self.held = [held]
    def kind_of(owner): return type(owner.held[0]).__name__
    def refusal(call, *arguments):
        try: call(*arguments)
        except Exception as error: return f"{error} {error.__cause__}"
        return "nothing was raised"
    """
ENGINES = {
    "pool": ("multiprocessing.get_context('spawn').Pool(1)", "engine.apply(f, a)", "Manager()"),
    "executor": (
        "ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))",
        "engine.submit(f, *a).result()",
        "Manager()",
    ),
    "joblib": ("__import__('joblib').Parallel(2)", "engine([(f, a, {})])[0]", "Manager()"),
    "dask": (
        "__import__('distributed').Client("
        "n_workers=1, host='127.0.0.1', protocol='tcp', dashboard_address=None)",
        "engine.submit(f, *a, pure=False).result()",
        "distributed.",
    ),
    "ray": (
        "(ray := __import__('ray')).init("
        "'local', num_cpus=1, include_dashboard=False, _node_ip_address='127.0.0.1')",
        "ray.get(ray.remote(lambda f, *a: f(*a)).remote(f, *a))",
        "ray.util.queue.Queue|an actor",
    ),
}


def run(processes, engine, body):
    start, call, own = ENGINES[engine]
    main = f"""
        def call(f, *a): return {call}
        OWN = {own.split("|")!r}
        if __name__ == "__main__":
            farpickle.install()
            with {start} as engine:
                body()
        """
    processes.run(PRELUDE, body, main)


@pytest.mark.parametrize("engine", ENGINES)
def test_what_signals_is_refused_unless_an_object_owns_it(processes, engine):
    body = """
        def body():
            for make in (threading.Lock, threading.RLock, threading.Event, threading.Semaphore, queue.Queue):
                each = make()
                for task in ((id, each), (id, {"a": [each]}), (functools.partial(id, each),)):
                    text = refusal(call, *task)
                    assert "there to signal" in text and any(name in text for name in OWN), text
                assert call(kind_of, Owner(each)) == type(each).__name__
            results, lock = queue.SimpleQueue(), threading.Lock()
            assert "there to signal" in refusal(call, results.put, 1)
            assert "there to signal" in refusal(call, lambda: results.put(1))
            assert call(lambda: lock.locked()) is False
        """
    run(processes, engine, body)


@pytest.mark.parametrize("engine", ENGINES)
def test_values_of_the_callers_thread_arrive_or_are_refused(processes, engine):
    body = f"""
        def body():
            local, variable = threading.local(), contextvars.ContextVar("rank")
            local.rank = 3
            variable.set(4)
            for task, expected, arrives in (
                ((getattr, local, "rank", None), 3, {engine not in ("joblib", "dask")}),
                ((lambda: variable.get(),), 4, {engine != "joblib"}),
            ):
                assert call(*task) == expected if arrives else "thread" in refusal(call, *task)
        """
    run(processes, engine, body)


def test_pool_takes_arguments_at_the_call_and_keeps_a_common_one_once(processes):
    body = """
        import time, tracemalloc
        def body():
            items, large = [], bytes(5_000_000)
            engine.apply_async(time.sleep, (1,))
            tracemalloc.start()
            tasks = [(items.append(n), engine.apply_async(len, (items,)))[1] for n in range(20)]
            waiting = [engine.apply_async(bytes.count, (large, 1, n)) for n in range(60)]
            assert tracemalloc.get_traced_memory()[1] < 60_000_000
            assert [task.get() for task in tasks + waiting] == [*range(1, 21), *[0] * 60]
            local = threading.local()
            local.rank = 3
            assert engine.map(vars, [Owner(1)]) and engine.starmap(getattr, [(local, "rank")]) == [3]
            assert list(engine.imap(functools.partial(getattr, local), ["rank"])) == [3]
            assert "thread of its own" in refusal(list, engine.imap(id, [local]))
        """
    run(processes, "pool", body)
