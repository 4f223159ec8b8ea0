"""Neither a call that works nor one that fails leaves anything behind, and no cache holds user code."""

import gc
import io
import weakref
from pathlib import Path

import pytest

import farpickle
from tests.core import kinds

PRELUDE = f"""
    import contextlib, sys
    sys.path.insert(0, {str(Path(__file__).parents[2])!r})
    import farpickle
    from tests.core import failing_hooks, kinds
    from tests.core.leaks import assert_no_leak
    """


@pytest.mark.parametrize("leak", ["kept.append(object())", "kept.append(kinds.Plain)"])
def test_the_measure_notices_one_object_or_reference(processes, leak):
    source = f"""
        kept = []
        try:
            assert_no_leak(lambda: {leak}, "it")
        except AssertionError as error:
            print(error)
        """
    output = processes.run(PRELUDE, source, env={"PYTHONMALLOC": "default"})
    assert output.startswith("it leaks")


def test_round_trips_leak_nothing(processes):
    source = """
        samples = [(make(), protocol) for make, protocols in kinds.KINDS.items() for protocol in protocols]
        for portable in (False, True):
            def work():
                for obj, protocol in samples:
                    farpickle.loads(farpickle.dumps(obj, protocol, portable=portable))
            assert_no_leak(work, f"portable={portable}")
        """
    processes.run(PRELUDE, source)


def test_an_exception_from_any_hook_arrives_and_leaks_nothing(processes):
    raised = processes.run(PRELUDE, "print(*failing_hooks.main())")
    expected = """
        __eq__ __getnewargs__ __getstate__ __hash__ __new__ __next__ __reduce__ __setattr__ __setitem__
        __setstate__ buffer_callback extend find_class items persistent_id persistent_load read readinto
        readline rebuild reducer_override registered_reducer set_state write
        """
    assert set(raised.split()) == set(expected.split())


def test_refusals_leak_nothing(processes):
    source = """
        started = (item for item in [1, 2])
        next(started)
        obj = [kinds.instances(), {"key": kinds.Plain(started=started)}, lambda: started]
        def work():
            assert not farpickle.explain(obj).ok
            farpickle.dumps(obj, omit=[type(started)])
            with contextlib.suppress(farpickle.UnpicklableError):
                farpickle.dumps(obj)
        assert_no_leak(work, "a refusal")
        """
    processes.run(PRELUDE, source)


def test_streams_that_are_cut_or_hold_an_unknown_opcode_leak_nothing(processes):
    source = """
        import io, pickletools
        obj = [kinds.atoms(), kinds.containers(), kinds.instances(), kinds.library_values()]
        obj += kinds.functions()
        streams = []
        for data in (farpickle.dumps(obj, 0), farpickle.dumps(obj, 3)):
            for _, _, at in pickletools.genops(data):
                streams += [data[:at] + b"\\xff", data[: min(at + 2, len(data) - 1)]]
        def work():
            for data in streams:
                with contextlib.suppress(farpickle.UnpicklingError, EOFError):
                    farpickle.loads(data)
                with contextlib.suppress(farpickle.UnpicklingError, EOFError):
                    farpickle.load(io.BytesIO(data))
        assert_no_leak(work, "a damaged stream")
        """
    processes.run(PRELUDE, source)


def local_code():
    """Objects to send, and weak references to the classes, functions and code behind them."""

    class Slotted:
        __slots__ = ("first",)

    class Reduced:
        def __reduce__(self):
            return Reduced, ()

    class LocalError(Exception):
        pass

    closure, other = kinds.functions()
    instance, cls = kinds.classes()
    sent = [closure, other, instance, Slotted(), Reduced(), LocalError()]
    held = [closure, closure.__code__, other, cls, cls.helper, Slotted, Reduced, LocalError]
    return sent, [weakref.ref(obj) for obj in held]


def alive(references):
    gc.collect()
    gc.collect()
    return [obj for reference in references if (obj := reference()) is not None]


@pytest.mark.parametrize("portable", [False, True])
def test_the_sender_keeps_no_class_or_function_alive(portable):
    sent, references = local_code()
    farpickle.loads(farpickle.dumps(sent, portable=portable))
    farpickle.Pickler(io.BytesIO(), portable=portable).dump(sent)
    assert farpickle.explain(sent, portable=portable).ok
    with pytest.raises(farpickle.UnpicklableError):
        farpickle.dumps([sent, (item for item in ())], portable=portable)
    del sent
    assert alive(references) == []


@pytest.mark.parametrize("portable", [False, True])
def test_the_receiver_keeps_no_class_or_function_alive(portable):
    sent, originals = local_code()
    data = farpickle.dumps(sent, portable=portable)
    del sent
    assert alive(originals) == []
    copies = farpickle.loads(data)
    farpickle.dumps(copies, portable=portable)
    references = [weakref.ref(obj) for obj in [*copies[:2], *map(type, copies[2:])]]
    del copies
    assert alive(references) == []
