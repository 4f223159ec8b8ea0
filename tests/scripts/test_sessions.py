"""save_session and load_session, in scripts. tests/libraries/test_notebook.py has a real kernel."""

FIRST = """
    import functools, os.path, socket, warnings, farpickle
    RATE, LABELS = 2, ["a"]

    @functools.lru_cache
    def price(n):
        return n * RATE

    class Shop:
        def __init__(self):
            self.stock = LABELS
        def __setstate__(self, state):
            vars(self).update(state, rate_at_load=RATE)
        def bump(self):
            global RATE
            RATE += 1

    shop, scale = Shop(), lambda n: n * RATE
    link = socket.socket()
    links, numbers = [link], (n for n in "a")
    def peer():
        return link.family
    """
SAVE = "warnings.simplefilter('ignore'); farpickle.save_session('s.pkl')"


def test_one_warning_names_every_variable_that_stays_behind(processes):
    check = """
        with warnings.catch_warnings(record=True) as caught, open("s.pkl", "wb") as file:
            warnings.simplefilter("always")
            farpickle.save_session(file)
        (text,) = [str(each.message) for each in caught]
        assert all(f"  {name}: " in text for name in ("link", "links", "numbers", "file")), text
        assert farpickle.load("s.pkl", keys=["LABELS"]) == {"LABELS": ["a"]}
        """
    processes.run(FIRST, check)


def test_restored_code_runs_on_the_new_namespace(processes):
    processes.run(FIRST, SAVE)
    check = """
        import farpickle
        KEPT, RATE = "mine", 100
        def price(n): return "old"
        class Shop: pass
        farpickle.load_session("s.pkl")
        assert (KEPT, RATE, shop.rate_at_load, price(3)) == ("mine", 2, 2, 6) and shop.stock is LABELS
        shop.bump()
        assert (RATE, scale(1), price(4)) == (3, 3, 12) and type(shop) is Shop
        assert scale.__globals__ is globals() and os.path.join("a") == "a"
        assert type(link) is type(links) is type(numbers) is farpickle.Omitted
        link = socket.socket()
        assert peer() == socket.AF_INET and "__session__" not in globals()
        """
    processes.run(check, name="second.py")


def test_failed_load_changes_nothing(processes):
    processes.write("gone.py", "class Thing: pass")
    processes.run(FIRST, "import gone; last = gone.Thing()", SAVE)
    (processes.folder / "gone.py").unlink()
    check = """
        import pickle, farpickle
        RATE = 100
        farpickle.save({"RATE": 1}, "plain.pkl")
        for path, kind in ("s.pkl", ImportError), ("plain.pkl", pickle.UnpicklingError):
            try:
                farpickle.load_session(path)
            except kind:
                assert RATE == 100 and "LABELS" not in globals()
            else:
                raise SystemExit(path)
        """
    processes.run(check, name="second.py")
