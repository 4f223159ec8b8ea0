"""One program in two versions, with a definition of each kind. Each reports the version of all its parts."""

import ast
import subprocess
import sys

from tests.support import HANG_S, join

KINDS = ("function", "lambda", "closure", "class", "enum")
NAMED = ("function", "class", "enum")


def definitions(version):
    return join(f"""
        import enum
        VERSION = {version}
        def helper(): return {version}
        def function(): return {version}, helper(), VERSION
        class Model:
            def __call__(self): return {version}, helper(), VERSION
        class Stage(enum.Enum):
            TRAIN = "train"
            def __call__(self): return {version}, helper(), VERSION
        def enclose(read):
            def closure(): return read(), helper(), VERSION
            return closure
        def samples():
            return {{
                "function": function,
                "lambda": lambda: (helper(), VERSION),
                "closure": enclose(helper),
                "class": Model(),
                "enum": Stage.TRAIN,
            }}
        """)


SAVE = join("""
    import farpickle
    for kind, sample in samples().items(): farpickle.save(sample, kind + ".pkl")

    """)


def loading(**options):
    """Prints for each kind the versions that ran, whether on this program's globals, and the warnings."""
    return join(f"""
        import farpickle, pickle, warnings
        def outcome(kind):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    sample = farpickle.load(kind + ".pkl", **{options!r})
                except pickle.UnpicklingError as error:
                    return str(error)
            code = sample if hasattr(sample, "__globals__") else type(sample).__call__
            return set(sample()), code.__globals__ is globals(), [str(each.message) for each in caught]

        print("outcomes", {{kind: outcome(kind) for kind in {KINDS!r}}})
        """)


def outcomes_in(output):
    return ast.literal_eval(output.rpartition("outcomes ")[2].splitlines()[0])


def in_a_shell(folder, *cells):
    """Runs the cells in one process that has no script, as a notebook's kernel does."""
    typed = "".join(f"exec(compile({cell!r}, '<cell>', 'exec'))\n" for cell in cells)
    shell = subprocess.run(
        [sys.executable, "-B", "-q", "-i"],
        input=typed,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=HANG_S,
    )
    assert "Traceback" not in shell.stderr, shell.stderr
    return shell.stdout
