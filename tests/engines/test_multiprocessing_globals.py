"""Which values of a script's globals a worker's code sees."""

import multiprocessing

import pytest

every_method = pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())


def run(processes, method, definitions, body, pool="context.Pool(1)"):
    main = f"""
        import concurrent.futures, farpickle, multiprocessing
        if __name__ == "__main__":
            farpickle.install()
            context = multiprocessing.get_context({method!r})
            with {pool} as pool:
                {"; ".join(body)}
        """
    processes.run(definitions, main)


@every_method
def test_lambda_sees_changes_made_in_any_way(processes, method):
    definitions = """
        import heapq, numpy as np
        HEAP, GRID = [5], np.zeros(200_000)
        def total(): return GRID.sum()
        """
    body = [
        "assert pool.apply(lambda: (HEAP, total())) == ([5], 0)",
        "heapq.heappush(HEAP, 2)",
        "np.add.at(GRID, 123_456, 3)",
        "assert pool.apply(lambda: (HEAP, total())) == ([2, 5], 3)",
    ]
    run(processes, method, definitions, body)


@every_method
def test_named_function_and_class_see_changed_settings(processes, method):
    definitions = """
        SETTINGS = {"rate": 1}
        class Job:
            retries = 0
            def run(self): return SETTINGS["rate"], self.retries
        """
    body = [
        "assert pool.apply(Job().run) == (1, 0)",
        "SETTINGS.update(rate=2)",
        "Job.retries = 3",
        "assert pool.apply(Job().run) == (2, 3)",
    ]
    run(processes, method, definitions, body)


@every_method
@pytest.mark.parametrize(
    ("pool", "submit", "wait"),
    [
        ("context.Pool(1)", "apply_async", "get"),
        ("concurrent.futures.ProcessPoolExecutor(1, context)", "submit", "result"),
    ],
)
def test_globals_are_taken_at_the_call(processes, method, pool, submit, wait):
    body = [
        f"tasks = [(BOX.append(n), pool.{submit}(lambda: len(BOX)))[1] for n in range(50)]",
        f"assert [task.{wait}() for task in tasks] == list(range(1, 51))",
    ]
    run(processes, method, "BOX = []", body, pool)


@every_method
def test_what_a_worker_keeps_for_itself_stays(processes, method):
    definitions = """
        RANK, CACHE = None, {}
        def start():
            global RANK
            RANK = 4
        def remember(key):
            CACHE[key] = RANK
            return CACHE
        """
    body = [
        "assert pool.apply(lambda: RANK) == 4",
        "pool.apply(remember, 'a')",
        "assert pool.apply(remember, 'b') == {'a': 4, 'b': 4}",
    ]
    run(processes, method, definitions, body, "context.Pool(1, start)")


@pytest.mark.parametrize("kind", ["Queue", "JoinableQueue", "SimpleQueue"])
@pytest.mark.parametrize("error", ["ValueError", "KeyError", "OSError", "TypeError"])
def test_put_raises_what_the_reducer_raises(processes, kind, error):
    processes.run(f"""
        import farpickle, multiprocessing
        class Faulty:
            def __reduce__(self): raise {error}("its own")
        farpickle.install()
        queue = multiprocessing.{kind}()
        try: queue.put([Faulty()])
        except {error} as raised: assert "its own" in str(raised)
        else: raise AssertionError
        queue.put("next")
        assert queue.get() == "next"
        if hasattr(queue, "task_done"):
            queue.task_done()
            queue.join()
        """)
