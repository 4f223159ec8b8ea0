"""Goes through a library's settings. Each arrives in effect in another process, or is refused."""

import pytest

from tests.support import join


def each(cases):
    return pytest.mark.parametrize(("change", "outcome"), cases)


def assert_in_effect(processes, make, change, look, helpers="", on_both_sides=""):
    """`look` is an expression that the change alters. The copy must give what the original does."""
    shown = join(
        helpers,
        f"def look(obj):\n    try: return repr({look})\n    except Exception as error: return repr(error)",
    )
    fresh = processes.run(shown, make, "print(look(obj))", name="fresh/fresh.py")
    for leftover in processes.folder.glob("*.db*"):
        leftover.unlink()
    sending = "import farpickle\nopen('stream.pkl', 'wb').write(farpickle.dumps(obj))"
    quiet = "import warnings, farpickle\nwarnings.simplefilter('error', farpickle.CopyWarning)"
    data = processes.run(
        quiet, shown, on_both_sides, make, change, sending, "print(look(obj))", name="sender.py"
    )
    loading = "obj = farpickle.load('stream.pkl')\nprint(look(obj))"
    assert fresh != data == processes.run(quiet, shown, on_both_sides, loading, name="receiver.py")


def assert_refused(processes, make, change, name, helpers=""):
    """The refusal names the setting, and its line for a disconnected copy works."""
    asking = """
        import farpickle
        problem = farpickle.explain(obj).problems[0]
        print(problem.reason)
        if line := problem.advice.partition("For a disconnected copy: ")[2]:
            exec(line, {"farpickle": farpickle})
            farpickle.loads(farpickle.dumps(obj))
        """
    assert name in processes.run(helpers, make, change, asking)
