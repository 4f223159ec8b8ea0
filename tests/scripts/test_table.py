"""The table in docs/scripts.md: each kind of definition, by each kind of loader, unedited and edited."""

import multiprocessing
import textwrap

import pytest

from tests.scripts.programs import KINDS, NAMED, SAVE, definitions, in_a_shell, loading, outcomes_in

SAVED = {1}, False, []
ERROR = "the error"
START_METHODS = multiprocessing.get_all_start_methods()


def own(version):
    return {version}, True, []


def later_run(processes, today, load):
    processes.run(definitions(1), SAVE, name="train.py")
    return processes.run(today, load, name="train.py")


def same_run(processes, today, load):
    return processes.run(definitions(1), SAVE, today, load, name="train.py")


def same_shell(processes, today, load):
    return in_a_shell(processes.folder, definitions(1), SAVE, today, load)


def later_run_after_a_worker_saved(processes, today, load):
    by_a_worker = """
        import farpickle, multiprocessing
        if __name__ == "__main__":
            farpickle.install()
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                for kind, sample in samples().items():
                    pool.apply(farpickle.save, (sample, kind + ".pkl"))
        """
    processes.run(definitions(1), by_a_worker, name="train.py")
    return processes.run(today, load, name="train.py")


def later_run_after_another_program_saved_again(processes, today, load):
    processes.run(definitions(1), SAVE, name="train.py")
    again = (
        f"import farpickle\nfor kind in {KINDS}: farpickle.save(farpickle.load(kind + '.pkl'), kind + '.pkl')"
    )
    processes.run(again, name="convert.py")
    return processes.run(today, load, name="train.py")


def script_of_the_same_file_name(processes, today, load):
    processes.run(definitions(1), SAVE, name="first/train.py")
    return processes.run(today, load, name="second/train.py")


def restarted_shell(processes, today, load):
    in_a_shell(processes.folder, definitions(1), SAVE)
    return in_a_shell(processes.folder, today, load)


def shell_after_a_script(processes, today, load):
    processes.run(definitions(1), SAVE, name="train.py")
    return in_a_shell(processes.folder, today, load)


def other_script(processes, today, load):
    processes.run(definitions(1), SAVE, name="train.py")
    return processes.run(today, load, name="serve.py")


MAKERS = [
    later_run,
    same_run,
    same_shell,
    later_run_after_a_worker_saved,
    later_run_after_another_program_saved_again,
]
NAMESAKES = [script_of_the_same_file_name, restarted_shell, shell_after_a_script]
LOADERS = [*MAKERS, *NAMESAKES, other_script]


def by_default(loader, version, kind):
    if loader in MAKERS or version == 1:
        return own(version)
    # A lambda has no name to differ under, but the helper that it calls has.
    return ERROR if loader in NAMESAKES else SAVED


def simplified(outcome):
    names_both = isinstance(outcome, str) and "code='saved'" in outcome and "code='current'" in outcome
    return ERROR if names_both else outcome


@pytest.mark.parametrize("version", [1, 2], ids=["unedited", "edited"])
@pytest.mark.parametrize("loader", LOADERS)
def test_default(processes, loader, version):
    outcomes = outcomes_in(loader(processes, definitions(version), loading()))
    assert {kind: simplified(outcomes[kind]) for kind in KINDS} == {
        kind: by_default(loader, version, kind) for kind in KINDS
    }


@pytest.mark.parametrize(("code", "expected"), [("current", own(2)), ("saved", SAVED)])
@pytest.mark.parametrize("loader", LOADERS)
def test_code_decides(processes, loader, code, expected):
    assert outcomes_in(loader(processes, definitions(2), loading(code=code))) == dict.fromkeys(
        KINDS, expected
    )


@pytest.mark.parametrize("loader", [*NAMESAKES, other_script])
def test_program_without_the_definitions_runs_the_saved_ones(processes, loader):
    assert outcomes_in(loader(processes, "", loading())) == dict.fromkeys(KINDS, SAVED)


@pytest.mark.parametrize("loader", [later_run, later_run_after_a_worker_saved])
def test_program_that_lost_the_names_is_warned(processes, loader):
    outcomes = outcomes_in(loader(processes, "", loading()))
    for kind, name in zip(NAMED, ("function", "Model", "Stage"), strict=True):
        versions, _, (warning,) = outcomes[kind]
        assert (versions, repr(name) in warning) == ({1}, True)
    assert outcomes["lambda"][0] == outcomes["closure"][0] == {1}


def test_error_names_the_definition(processes):
    outcomes = outcomes_in(script_of_the_same_file_name(processes, definitions(2), loading()))
    assert [outcomes[kind].split()[0] for kind in NAMED] == ["'function'", "'Model'", "'Stage'"]


@pytest.mark.parametrize("version", [1, 2], ids=["unedited", "edited"])
@pytest.mark.parametrize("method", START_METHODS)
def test_worker_runs_the_senders_code_as_it_is_at_the_call(processes, method, version):
    start = f"""
        import farpickle, multiprocessing
        def outcomes():
            return {{kind: set(pool.apply(each)) for kind, each in samples().items()}}
        if __name__ == "__main__":
            farpickle.install()
            pool = multiprocessing.get_context({method!r}).Pool(1)
            assert all(each == {{1}} for each in outcomes().values())
        """
    edit = textwrap.indent(definitions(2), "    ") if version == 2 else ""
    finish = f"if __name__ == '__main__':\n{edit}\n    with pool: print('outcomes', outcomes())"
    assert outcomes_in(processes.run(definitions(1), start, finish)) == {kind: {version} for kind in KINDS}
