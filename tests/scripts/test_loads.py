"""What a load does, and leaves alone, in the program that runs it."""

import io
import pickle
import sys

import pytest

import farpickle
from tests.scripts.programs import in_a_shell
from tests.support import run_as_cell


def test_resumed_schedule_follows_a_global_that_is_bound_after_the_load(processes):
    script = """
        import farpickle, os
        first = {"done": 0, "rate": lambda: 2.0**-step}
        state = farpickle.load("run.pkl") if os.path.exists("run.pkl") else first
        for step in range(state["done"], state["done"] + 2):
            print(state["rate"]())
        farpickle.save({**state, "done": step + 1}, "run.pkl")
        """
    assert (processes.run(script) + processes.run(script)).split() == ["1.0", "0.5", "0.25", "0.125"]


def test_one_checkpoint_leaves_the_objects_of_another_alone(processes):
    processes.run("""
        import farpickle
        class Scorer:
            offset = 0
            def score(self): return GAIN + self.offset
        for GAIN in (10, 20):
            Scorer.offset += 1
            farpickle.save(Scorer(), f"{GAIN}.pkl")
        """)
    compare = """
        import farpickle
        first, second, again = (farpickle.load(f"{gain}.pkl") for gain in (10, 20, 10))
        assert (first.score(), second.score(), again.score()) == (11, 22, 11)
        assert type(first) is type(again) is not type(second)
        """
    processes.run(compare, name="compare.py")


def test_choice_does_not_depend_on_what_was_dumped_before(processes):
    data = processes.dump("def rate(): return 'stored'\nobj = rate")
    own = "import farpickle\ndef rate(): return 'own'\nfarpickle.loads(farpickle.dumps(rate))"
    processes.load(data, "assert obj() == 'stored' and rate() == 'own'", before=own)


def test_code_belongs_to_one_load(processes):
    processes.run("""
        import farpickle, io
        def rate(): return "stored"
        data = farpickle.dumps(rate)
        class Nested:
            def __reduce__(self): return farpickle.loads, (data,)
        both = farpickle.dumps([rate, Nested()])
        def rate(): return "today's"
        assert [each() for each in farpickle.loads(both, code="saved")] == ["stored", "today's"]
        assert farpickle.Unpickler(io.BytesIO(data), code="saved").load()() == "stored"
        assert farpickle.loads(data) is farpickle.Unpickler(io.BytesIO(data)).load() is rate
        """)


@pytest.mark.parametrize("code", ["latest", True, b"saved"])
def test_other_values_of_code_are_refused(code):
    data = pickle.dumps(1)
    for load in (farpickle.loads, farpickle.load, farpickle.Unpickler):
        with pytest.raises((ValueError, TypeError), match=r"current.*saved"):
            load(data if load is farpickle.loads else io.BytesIO(data), code=code)


def test_unchanged_definition_is_not_mixed_with_stored_code_on_another_global(processes):
    shared = "def double(): return 2 * LIMIT"
    data = processes.dump(f"LIMIT = 1\n{shared}\ndef only_stored(): return LIMIT\nobj = double, only_stored")
    processes.write("stream.pkl").write_bytes(data)
    output = in_a_shell(
        processes.folder,
        f"import farpickle, pickle\nLIMIT = 5\n{shared}",
        "try: farpickle.load('stream.pkl')\nexcept pickle.UnpicklingError as error: print(error)",
    )
    assert "'LIMIT'" in output
    assert "code='saved'" in output


def test_module_from_outside_the_path_is_the_receivers_own_where_it_has_one(processes):
    processes.write("plugins/shapes.py", "class Square:\n    side = 3")
    borrow = "import sys; sys.path.insert(0, 'plugins'); import shapes; del sys.path[0]"
    data = processes.dump(f"{borrow}\nobj = shapes.Square()")
    processes.load(data, "assert type(obj) is shapes.Square", before=borrow)
    processes.load(data, "assert obj.side == 3")


def test_what_belongs_to_the_process_is_the_receivers(processes):
    source = """
        from os import environ as settings
        from random import getrandbits as draw
        obj = lambda: (settings, draw(60))
        """
    check = """
        import os, random
        random.seed(7)
        assert obj()[0] is os.environ
        random.seed(7)
        assert obj()[1] == random.Random(7).getrandbits(60)
        """
    processes.send(source, check)


def test_saving_the_scripts_module_is_refused(tmp_path):
    with pytest.raises(farpickle.UnpicklableError, match="__main__"):
        farpickle.save(sys.modules["__main__"], tmp_path / "all.pkl")


def test_dump_writes_a_class_whose_method_uses_what_cannot_travel(processes):
    script = """
        import farpickle, os, socket
        LINK = socket.socket()
        class Reporter:
            def link(self): return LINK
        if not os.path.exists("state.pkl"):
            with open("state.pkl", "wb") as file:
                farpickle.dump(Reporter(), file)
        assert farpickle.load("state.pkl").link() is LINK
        """
    processes.run(script)
    processes.run(script)
    other = "import farpickle\nassert isinstance(farpickle.load('state.pkl').link(), farpickle.Omitted)"
    processes.run(other, name="other.py")


def test_function_that_is_loaded_twice_compiles_twice():
    torch = pytest.importorskip("torch")
    cell = run_as_cell("import torch\ndef shift(x): return torch.relu(x) + OFFSET")
    for offset in (1, 1, 2):
        cell["OFFSET"] = offset
        compiled = torch.compile(farpickle.loads(farpickle.dumps(cell["shift"])), backend="eager")
        assert compiled(torch.tensor([-1, 3])).tolist() == [offset, 3 + offset]


def test_notebook_class_with_a_magic_is_saved_without_the_shell(processes):
    pytest.importorskip("IPython")
    shell = """
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        def run(cell): shell.run_cell(cell).raise_error()
        run("import farpickle")
        run("class Timed:\\n    def run(self):\\n        x = %time 6 * 7\\n        return x")
        """
    folder = {"IPYTHONDIR": str(processes.folder)}
    processes.run(
        shell, 'run(\'note = "other-" "cell"\'); run(\'farpickle.save(Timed(), "t.pkl")\')', env=folder
    )
    assert b"other-" not in (processes.folder / "t.pkl").read_bytes()
    check = "run('t = farpickle.load(\"t.pkl\"); assert type(t) is Timed and t.run() == 42')"
    processes.run(shell, check, env=folder)
