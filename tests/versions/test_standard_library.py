"""Code that we did not write: modules of 3.11's standard library, taken by value and rebuilt on 3.13.

`pytest -rP` shows the counts.
"""

import json

import pytest

MODULES = (
    *("argparse", "ast", "calendar", "configparser", "difflib"),
    *("fractions", "plistlib", "pprint", "statistics", "textwrap"),
)

# Its classes hold instances that are built by their constructors, which call methods of a base class
# whose own methods lead back to those instances. It fails within one version too.
IPADDRESS = pytest.param(
    "ipaddress", marks=pytest.mark.xfail(reason="a base class is used before it is filled")
)

# A copy under a name that the receiver lacks, so that nothing can go by reference.
IMPORT_A_COPY = """
    import importlib.util, sys, warnings
    import farpickle

    spec = importlib.util.spec_from_file_location(f"sent_{name}", importlib.util.find_spec(name).origin)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    farpickle.register_pickle_by_value(module)
    warnings.simplefilter("error", farpickle.CopyWarning)
    """

# The collector also finds those behind properties, caches and tables.
EVERY_FUNCTION = """
    import gc, types

    gc.collect()
    functions = [each for each in gc.get_objects() if type(each) is types.FunctionType]
    obj = [each for each in functions if each.__globals__ is vars(module)]
    obj = [each for each in obj if each.__code__.co_filename == spec.origin]
    """

DESCRIBE = """
    import inspect, json

    def describe(function):
        code = function.__code__
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        return [
            code.co_qualname,
            code.co_firstlineno,
            code.co_freevars,
            [(each.name, each.kind, each.default is each.empty) for each in parameters],
            inspect.isgeneratorfunction(function),
            function.__doc__,
        ]

    with open("functions.json", "w") as file:
        json.dump([describe(function) for function in obj], file)
    """

# The receiver's compiler, given the sender's whole file, is the judge of what each function should be.
MATCHES_THE_WHOLE_FILE = """
    import dis, pathlib, types

    def all_code(code):
        yield code
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield from all_code(constant)

    def steps(code):
        return [
            (step.opname, steps(step.argval) if isinstance(step.argval, types.CodeType) else step.argval)
            for step in dis.get_instructions(code)
        ]

    whole = list(all_code(compile(pathlib.Path(origin).read_bytes(), origin, "exec")))
    for function in obj:
        code = function.__code__
        place = code.co_qualname, code.co_firstlineno
        originals = [steps(each) for each in whole if (each.co_qualname, each.co_firstlineno) == place]
        assert steps(code) in originals, place
    """

QUESTIONS = {
    "textwrap": r"""
        text = "  A well-known\tfact -- goof-ball words, Mr. Smith said.  Supercalifragilistic!\n\n  End. "
        answers = [obj.wrap(text, width, break_long_words=width % 2) for width in range(1, 60)]
        answers += [obj.shorten(text, width) for width in range(8, 60)]
        answers += [obj.dedent(text), obj.indent(text, "> "), obj.fill(text, 20, max_lines=2)]
        answers += [obj.TextWrapper(30, "* ", fix_sentence_endings=True).fill(text)]
        """,
    "fractions": """
        import decimal, math, numbers, operator as op
        F = obj.Fraction
        values = [F(3, -4), F("22/7"), F(" 1.5e-2 "), F(0.1), F(decimal.Decimal("1.25")), F(7)]
        operators = op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod, divmod, op.lt, op.eq
        answers = [apply(a, b) for apply in operators for a in [*values, 2, 0.5] for b in values]
        answers += [apply(a) for apply in (str, hash, float, round, abs, math.floor) for a in values]
        answers += [values[0] ** -3, F(math.pi).limit_denominator(1000), isinstance(F(1), numbers.Rational)]
        """,
    "difflib": r"""
        old = [f"line {number * number} of the file\n" for number in range(30)]
        new = [line.replace("1", "one") for line in old if "4" not in line] + ["<the end>\n"]
        matcher = obj.SequenceMatcher(None, "".join(old), "".join(new))
        answers = [matcher.ratio(), matcher.get_opcodes(), matcher.get_matching_blocks()]
        answers += [list(diff(old, new)) for diff in (obj.ndiff, obj.unified_diff, obj.context_diff)]
        answers += [list(obj.restore(obj.ndiff(old, new), 2)), obj.get_close_matches("line 9 of", old)]
        answers += [obj.HtmlDiff(wrapcolumn=12).make_file(old, new, context=True)]
        """,
}


@pytest.mark.parametrize("name", [*MODULES, IPADDRESS])
def test_every_function_and_method_is_rebuilt(processes, pythons, name):
    described = processes.folder / "functions.json"
    dump = """
        with open("stream.pkl", "wb") as file:
            farpickle.dump((spec.origin, obj), file, portable=True)
        """
    processes.run(f"name = {name!r}", IMPORT_A_COPY, EVERY_FUNCTION, DESCRIBE, dump, python=pythons["3.11"])
    sent = json.loads(described.read_text())
    described.unlink()

    load = "import farpickle; origin, obj = farpickle.load('stream.pkl')"
    processes.run(load, DESCRIBE, MATCHES_THE_WHOLE_FILE, python=pythons["3.13"])
    assert json.loads(described.read_text()) == sent
    assert len(sent) > 10
    print(f"{name}: {len(sent)} functions and methods rebuilt")


@pytest.mark.parametrize("name", QUESTIONS)
def test_module_sent_whole_gives_the_same_answers(processes, pythons, name):
    ask = QUESTIONS[name], "print(*map(ascii, answers), sep='\\n')"
    dump = """
        obj = module
        with open("stream.pkl", "wb") as file:
            farpickle.dump(obj, file, portable=True)
        """
    expected = processes.run(f"name = {name!r}", IMPORT_A_COPY, dump, *ask, python=pythons["3.11"])
    load = "import farpickle; obj = farpickle.load('stream.pkl')"
    assert processes.run(load, *ask, python=pythons["3.13"]).splitlines() == expected.splitlines()
    print(f"{name}: {len(expected.splitlines())} answers are the same")
