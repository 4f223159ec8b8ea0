"""Exceptions and subclasses of list and dict, which have shortcuts in the writer."""

import pickle
import threading

import pytest

import farpickle
from tests.support import every_protocol, round_trip

either_reader = pytest.mark.parametrize("loads", [pickle.loads, farpickle.loads])


class Failure(KeyError):
    def __init__(self, *arguments, code):
        super().__init__(*arguments)
        self.code = code


class Hashed(Failure):
    def __hash__(self):
        return self.code


class Slotted(Exception):
    __slots__ = ("code",)


class Guarded(Exception):
    @property
    def code(self):
        return vars(self)["code"]


class Counting(Exception):
    def __new__(cls, *arguments):
        return super().__new__(cls, len(arguments))


class Items(list):
    pass


class Backwards(list):
    def __iter__(self):
        return reversed(self)


class Table(dict):
    pass


class Filtered(dict):
    def items(self):
        return [(key, value) for key, value in super().items() if key != "secret"]


class Dotted(dict):
    def __init__(self, **entries):
        super().__init__(entries)
        self.__dict__ = self


def having(obj, **attributes):
    for name, value in attributes.items():
        setattr(obj, name, value)
    return obj


def guarded():
    error = Guarded(1)
    vars(error)["code"] = 2
    return error


def described(error):
    fields = (
        "args",
        "code",
        "errno",
        "strerror",
        "filename",
        "filename2",
        "__notes__",
        "__suppress_context__",
    )
    return type(error), str(error), [getattr(error, name, None) for name in fields]


ERRORS = [
    Failure(code=1),
    Failure("text", 2, None, code=[1]),
    Failure([1], {"a": 2}, code=None),
    having(Failure(1, code=2), __notes__=["note"]),
    having(Failure(1, code=2), __suppress_context__=True),
    having(Slotted(1), code=2),
    guarded(),
    Counting("a", "b"),
    having(ValueError([1]), code=2),
    FileNotFoundError(2, "gone"),
    FileNotFoundError(2, "gone", "file"),
    having(FileNotFoundError(2, "gone", "file"), filename2="other"),
    having(FileNotFoundError(2, "gone"), filename="set later"),
    having(FileNotFoundError(2, "gone"), errno=5),
    having(FileNotFoundError(2, "gone"), strerror="other"),
    TimeoutError("only text"),
]


@every_protocol
@pytest.mark.parametrize("error", ERRORS, ids=repr)
def test_exception_keeps_its_fields(error, protocol):
    assert described(round_trip(error, protocol, fix_imports=False)) == described(error)


@either_reader
def test_exception_among_its_own_arguments(loads):
    error = Failure(code=1)
    error.args = (error,)
    error.code = error
    copy = loads(farpickle.dumps(error))
    assert copy.args[0] is copy.code is copy


def test_exception_that_is_reached_through_its_own_dict():
    error = Failure("text", code=5)
    error.itself = error
    assert list(vars(round_trip(vars(error))["itself"])) == ["code", "itself"]


@pytest.mark.parametrize("arguments", [(), (1,), ([],)])
def test_exception_in_a_set_that_it_holds(arguments):
    error = Hashed(*arguments, code=5)
    error.peers = {error}
    copy = round_trip(error)
    assert (copy.args, copy in copy.peers) == (arguments, True)


def test_exception_class_that_changes_after_its_first_use():
    class Late(Exception):
        pass

    assert round_trip(Late(1)).args == (1,)
    Late.__reduce__ = lambda self: (str, ("its own way",))
    assert round_trip(Late(1)) == "its own way"


@pytest.mark.parametrize("size", [0, 1, 2, 1000, 1001, 2500])
@either_reader
@every_protocol
def test_container_arrives_as_pickle_brings_it(size, loads, protocol):
    pairs = {str(i): [i] for i in range(size)}
    values = [Items(pairs.values()), having(Items(pairs), note=1), Backwards(pairs), Table(pairs)]
    values += [having(Table(pairs), note=2), Filtered(pairs, secret=1), Dotted(**pairs)]
    expected = pickle.loads(pickle.dumps(values, protocol))
    copies = loads(farpickle.dumps(values, protocol))
    assert [(type(c), c, vars(c)) for c in copies] == [(type(e), e, vars(e)) for e in expected]


@either_reader
def test_containers_that_hold_each_other(loads):
    items, table = Items(), Table()
    items += [items, table]
    table.update(table=table, items=items)
    items.owner = table
    copy = loads(farpickle.dumps(items))
    assert copy[0] is copy[1]["items"] is copy
    assert copy[1]["table"] is copy[1] is copy.owner


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda culprit: Items([0, culprit]), "[1]"),
        (lambda culprit: Table(key=culprit), "['key']"),
        (lambda culprit: Failure(1, code=culprit), ".code"),
        (lambda culprit: Failure(1, culprit, code=2), ".args[1]"),
    ],
)
def test_culprit_is_named(make, path):
    with pytest.raises(farpickle.UnpicklableError) as raised:
        farpickle.dumps(make(threading.Lock()), rebuild=False)
    assert [problem.path.endswith(path) for problem in raised.value.problems] == [True]
