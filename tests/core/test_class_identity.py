"""Which class a receiver uses for one that was sent by value."""

HELPERS = """
    import pathlib, subprocess, sys
    import farpickle
    def save(obj, name): pathlib.Path(name).write_bytes(farpickle.dumps(obj))
    def restore(name): return farpickle.loads(pathlib.Path(name).read_bytes())
    """

FIRST_RUN = """
    class Model:
        def version(self): return "old"
    def schedule(): return "old"
    model = Model()
    model.step = 7
    save((model, schedule), "state.pkl")
    """

EDITED = """
    class Model:
        def version(self): return "new"
    def schedule(): return "new"
    """


def test_class_sent_twice_is_one_class_unless_it_has_changed(processes):
    processes.run(
        HELPERS,
        """
        class Model:
            def version(self): return 1
        save(Model(), "first.pkl")
        save(Model(), "again.pkl")
        Model.version = lambda self: 2
        save(Model(), "second.pkl")
        """,
        name="sender.py",
    )
    processes.run(
        HELPERS,
        """
        first = restore("first.pkl")
        assert first.version() == 1
        second = restore("second.pkl")
        assert type(restore("again.pkl")) is type(first)
        assert (first.version(), second.version()) == (1, 2)
        """,
    )


def test_two_classes_of_one_name_stay_apart(processes):
    processes.send(
        """
        def make(number):
            class Model:
                size = number
            return Model
        obj = make(1), make(2)
        """,
        "assert (obj[0].size, obj[1].size) == (1, 2)",
    )


def test_class_that_comes_home_is_the_original_untouched(processes):
    processes.write(
        "worker.py",
        HELPERS,
        """
        Model = restore("out.pkl")
        Model.label = "changed by the worker"
        save(Model(), "back.pkl")
        """,
    )
    processes.run(
        HELPERS,
        """
        RATE = 1
        def make():
            class Model:
                label = "original"
                def rate(self): return RATE
            return Model
        Model = make()
        method = Model.rate
        save(Model, "out.pkl")
        subprocess.run([sys.executable, "worker.py"], stdin=subprocess.DEVNULL, check=True)
        model = restore("back.pkl")
        RATE = 2
        assert type(model) is Model and Model.rate is method
        assert (model.label, model.rate()) == ("original", 2)
        """,
    )


def test_script_that_resumes_from_its_own_file_runs_todays_code(processes):
    processes.run(HELPERS, FIRST_RUN, name="train.py")
    check = """
        model, function = restore("state.pkl")
        assert type(model) is Model and function is schedule
        assert (model.step, model.version(), function()) == (7, "new", "new")
        """
    processes.run(HELPERS, EDITED, check, name="train.py")


def test_script_that_dropped_a_class_gets_the_stored_one(processes):
    processes.run(HELPERS, FIRST_RUN, name="train.py")
    processes.run(HELPERS, "assert restore('state.pkl')[0].version() == 'old'", name="train.py")


def test_another_script_with_the_same_names_gets_the_senders_code(processes):
    processes.run(HELPERS, FIRST_RUN, name="train.py")
    check = """
        model, function = restore("state.pkl")
        assert (model.version(), function()) == ("old", "old")
        assert (Model().version(), schedule()) == ("new", "new")
        """
    processes.run(HELPERS, EDITED, check, name="evaluate.py")


def test_spawned_worker_that_imports_the_script_gets_the_senders_state(processes):
    processes.run("""
        import multiprocessing
        import farpickle
        RATE = 1
        def rate(): return RATE
        def call(data): return farpickle.loads(data)()
        if __name__ == "__main__":
            RATE = 2
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(call, [farpickle.dumps(rate)]) == 2
        """)
