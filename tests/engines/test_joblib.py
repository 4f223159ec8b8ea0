"""joblib's backends, and scikit-learn on top of them."""

import pytest

pytest.importorskip("joblib")
pytest.importorskip("numpy")

SCRIPT = """
    import os, threading, traceback
    import numpy as np
    from joblib import Parallel, delayed
    import farpickle

    class Counter:
        def __init__(self, count=0):
            self.lock, self.count = threading.Lock(), count

    class Failure(Exception):
        def __init__(self, *, counter):
            super().__init__("failed")
            self.counter = counter

    def fail():
        raise Failure(counter=Counter(7))

    def bump(counter):
        assert type(counter) is Counter
        return Counter(counter.count + 1)

    def call(function, *arguments):
        return Parallel(2, backend=os.environ.get("BACKEND", "loky"))([delayed(function)(*arguments)])[0]

    def error_of(*arguments):
        try:
            call(*arguments)
        except Exception as error:
            return error
        raise AssertionError("no error")

    def shown(*arguments):
        return "".join(traceback.format_exception(error_of(*arguments)))
    """


@pytest.mark.parametrize(
    "env",
    [
        {"BACKEND": "loky"},
        {"BACKEND": "multiprocessing"},
        {"BACKEND": "multiprocessing", "JOBLIB_START_METHOD": "spawn"},
    ],
    ids=lambda env: "-".join(env.values()),
)
def test_arguments_results_and_errors_travel(processes, env):
    checks = """
        if __name__ == "__main__":
            assert call(abs, -1) == 1  # loky keeps these workers
            farpickle.install("joblib")
            made = call(bump, Counter(1))
            assert (type(made), made.count) == (Counter, 2)
            assert call(lambda: lambda: 3)() == 3

            error = error_of(fail)
            assert (type(error), error.counter.count) == (Failure, 7), error

            assert call(lambda pair: type(pair[0]), (np.ones(500_000), Counter())) is np.memmap
            assert call(type, np.ones(5)) is np.ndarray
            (made,) = call(lambda array: np.array([bump(array[0])]), np.array([Counter(1)]))
            assert (type(made), made.count) == (Counter, 2)

            assert "['poller']  (threading." in shown(len, {"poller": threading.current_thread()})
            assert "['poller']  (threading." in shown(lambda: {"poller": threading.current_thread()})

            farpickle.uninstall()
            assert "cannot pickle '_thread.lock'" in shown(bump, Counter())
        """
    processes.run(SCRIPT, checks, env=env)


def test_a_pickler_that_the_user_chose_stays(processes):
    checks = """
        farpickle.install("joblib")
        assert "cannot pickle '_thread.lock'" in shown(id, threading.Lock())
        """
    processes.run(SCRIPT, checks, env={"LOKY_PICKLER": "pickle"})


def test_cloudpickles_by_value_modules_are_honoured(processes):
    checks = """
        import cloudpickle, sys, types
        farpickle.install("joblib")
        module = sys.modules["only_here"] = types.ModuleType("only_here")
        exec("def count(counter): return counter.count", vars(module))
        cloudpickle.register_pickle_by_value(module)
        assert call(module.count, Counter(42)) == 42
        """
    processes.run(SCRIPT, checks)


def test_scikit_learn_clones_and_sends_a_parameter_with_a_lock(processes):
    pytest.importorskip("sklearn")
    checks = """
        farpickle.install("joblib")
        from sklearn.base import BaseEstimator, clone
        from sklearn.model_selection import GridSearchCV, cross_validate

        class Model(BaseEstimator):
            def __init__(self, counter=None):
                self.counter = counter

            def fit(self, X, y=None):
                self.pid_ = os.getpid()
                return self

            def score(self, X, y=None):
                return self.counter.count

        model = Model(Counter(3))
        assert clone(model).counter.lock is not model.counter.lock
        # The inner search clones in the workers.
        search = GridSearchCV(model, {"counter": [Counter(1), Counter(5)]}, cv=2)
        results = cross_validate(search, np.ones((8, 1)), cv=2, n_jobs=2, return_estimator=True)
        assert list(results["test_score"]) == [5, 5]
        assert results["estimator"][0].best_estimator_.pid_ != os.getpid()
        """
    processes.run(SCRIPT, checks)
