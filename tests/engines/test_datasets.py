"""Hugging Face's datasets, with real workers and a real cache."""

import contextlib
import sqlite3

import pytest

pytest.importorskip("datasets")

SCRIPT = """
    import os, sqlite3, threading, warnings
    import farpickle
    {first}
    import datasets, multiprocess
    from helpers import tidy
    farpickle.install()
    warnings.simplefilter("error", RuntimeWarning)

    def labeller():
        lock, db = threading.Lock(), sqlite3.connect("labels.db")
        def label(row):
            with lock, open("calls.txt", "a") as calls:
                calls.write("x")
                return {{"label": tidy(db.execute({query!r}, (row["id"],)).fetchone()[0])}}
        return label

    if __name__ == "__main__":
        multiprocess.set_start_method({method!r})
        if not os.path.exists("rows"):
            datasets.Dataset.from_dict({{"id": [1, 2, 1, 2]}}).save_to_disk("rows")
        rows = datasets.load_from_disk("rows").map(labeller(), num_proc=2)
        first = lambda row, db: db.execute("SELECT ? = 1", (row["id"],)).fetchone()[0]
        print(*rows.filter(first, fn_kwargs={{"db": sqlite3.connect(":memory:")}}, num_proc=2)["label"])
    """
QUERY = "SELECT name FROM labels WHERE id = ?"


def change(processes, statements):
    with contextlib.closing(sqlite3.connect(processes.folder / "labels.db")) as db:
        db.executescript(statements)


@pytest.fixture
def run(processes):
    """What the script prints, and whether it has called the function."""
    change(processes, "CREATE TABLE labels (id, name); INSERT INTO labels VALUES (1, 'cat'), (2, 'dog');")
    processes.write("helpers.py", "def tidy(text): return text")

    def run(query=QUERY, method="fork", first=""):
        calls = processes.write("calls.txt", "")
        printed = processes.run(SCRIPT.format(query=query, method=method, first=first))
        return printed.split(), "x" in calls.read_text()

    return run


def test_cache_is_hit_until_something_changes(run, processes):
    assert run() == (["cat", "cat"], True)
    assert run(first="farpickle.install()") == (["cat", "cat"], False)
    assert run(QUERY.replace("name", "upper(name)")) == (["CAT", "CAT"], True)
    change(processes, "UPDATE labels SET name = 'cow' WHERE id = 1")
    assert run() == (["cow", "cow"], True)
    processes.write("helpers.py", "def tidy(text): return text.title()")
    assert run() == (["Cow", "Cow"], True)


def test_spawned_workers(run):
    assert run(method="spawn") == (["cat", "cat"], True)


def test_refusals_and_uninstall(processes):
    script = """
        import socket, warnings, farpickle
        farpickle.install("datasets")
        import datasets, pytest
        rows, LINK = datasets.Dataset.from_dict({"id": [1, 2]}), socket.socket()
        with pytest.warns(RuntimeWarning, match="LINK"):
            assert rows.map(lambda row: {"open": LINK.fileno() > 0}, num_proc=2)["open"] == [True, True]
        with pytest.warns(RuntimeWarning), pytest.raises(farpickle.UnpicklableError, match="generator"):
            rows.map(lambda row, more: row, fn_kwargs={"more": (n for n in "a")}, num_proc=2)
        farpickle.uninstall()
        assert datasets.arrow_dataset.update_fingerprint.__module__ == "datasets.fingerprint"
        """
    processes.run(script)
