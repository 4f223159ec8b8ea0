"""Which of a script's globals a checkpoint holds."""

import json

import pytest

import farpickle

SCRIPT = """
    import enum, farpickle, math, os, warnings
    API_KEY = os.environ.get("KEY", "")
    ROWS = [API_KEY + "-row"]
    LABELS = ["cat", "dog"]
    LIMIT, VERBOSE, NOTHING = 2.5, True, None
    class Mode(enum.Enum):
        FAST = 1
    def floor(x): return math.floor(x)
    class Client:
        def __init__(self): self.labels = LABELS
        def key(self): return "Bearer " + API_KEY
        def rows(self): return len(ROWS)
        def settings(self): return floor(LIMIT), VERBOSE, NOTHING, Mode.FAST.name, LABELS is self.labels
    """
KEY = {"KEY": "k-93f1c07e"}


def save(processes, keywords=""):
    """Returns the warnings and the file's bytes."""
    saving = f"""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            farpickle.save(Client(), "client.pkl", {keywords})
        for each in caught: print(each.message)
        """
    return processes.run(SCRIPT, saving, env=KEY).splitlines(), (processes.folder / "client.pkl").read_bytes()


def serve(processes, check, before=""):
    processes.run(before, "import farpickle\nclient = farpickle.load('client.pkl')", check, name="serve.py")


def test_text_and_data_stay_out_with_one_warning(processes):
    (warning,), data = save(processes)
    assert b"k-93f1c07e" not in data
    assert "script_globals=['API_KEY', 'ROWS']" in warning


def test_code_numbers_and_what_the_object_reaches_are_stored(processes):
    save(processes)
    serve(processes, "assert client.settings() == (2, True, None, 'FAST', True)")


def test_script_resumes_without_them(processes):
    save(processes)
    processes.run(SCRIPT, "assert farpickle.load('client.pkl').key() == 'Bearer new'", env={"KEY": "new"})


def test_another_program_uses_its_own_global(processes):
    save(processes)
    serve(processes, "assert client.key() == 'Bearer mine'", before="API_KEY = 'mine'")


@pytest.mark.parametrize(
    "use",
    ["TEXT + ''", "f'{TEXT}'", "TEXT == 'a'", "str(TEXT)", "'a' in TEXT", "{}.get(TEXT)", "TEXT.upper()"],
)
def test_every_use_of_a_missing_global_raises(processes, use):
    processes.run(f"import farpickle\nTEXT = 'a'\nfarpickle.save(lambda: {use}, 'client.pkl')")
    check = """
        try: client()
        except RuntimeError as error: assert "script_globals=['TEXT']" in str(error)
        else: raise AssertionError
        """
    serve(processes, check)


def test_named_globals_are_stored(processes):
    (warning,), _ = save(processes, "script_globals=['ROWS']")
    assert "script_globals=['API_KEY']" in warning
    serve(processes, "assert client.rows() == 1")


def test_true_stores_all(processes):
    assert save(processes, "script_globals=True")[0] == []
    serve(processes, "assert client.key() == 'Bearer k-93f1c07e'", before="API_KEY = 'mine'")


def test_dumps_sends_all(processes):
    processes.send("TOKEN = 'abc'\nobj = lambda: TOKEN", "assert obj() == 'abc'")


def test_inspect_lists_them(processes):
    save(processes, "script_globals=['ROWS']")
    report = json.loads(
        processes.run(
            "import runpy, sys; sys.argv[1:] = 'inspect', '--json', 'client.pkl'", RUN, name="cli.py"
        )
    )
    assert {"ROWS", "LIMIT", "floor"} <= set(report["globals"])
    assert "API_KEY" in set(report["globals_left_out"]) - set(report["globals"])


RUN = "runpy.run_module('farpickle', run_name='__main__')"


def test_script_globals_takes_names(tmp_path):
    with pytest.raises(TypeError, match="names of globals"):
        farpickle.save(1, tmp_path / "one.pkl", script_globals=[["cat"]])


def test_comments_environment_and_read_files_stay_out(processes):
    processes.write("notes.txt", "first\nline-4c1d")
    script = """
        import farpickle
        from os import environ
        class Reader:
            def __init__(self):  # old key: comment-4c1d
                self.file, self.environment = open("notes.txt"), environ
            def next(self):
                # comment-4c1d
                return self.file.readline().strip() + "#kept"
        reader = Reader()
        reader.next()
        farpickle.save(reader, "client.pkl")
        """
    processes.run(script, env={"KEY": "value-4c1d"})
    assert b"-4c1d" not in (processes.folder / "client.pkl").read_bytes()
    serve(
        processes, "import os\nassert client.next() == 'line-4c1d#kept' and client.environment is os.environ"
    )
