"""What cannot be sent is refused with a path that leads to it."""

import collections
import io
import pickle
import socket
import threading
import types

import pytest

import farpickle
from tests.support import round_trip, run_as_cell


class Slotted:
    __slots__ = ("__private", "public")

    def __init__(self, public=None, private=None):
        self.public, self.__private = public, private


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def method(self):
        pass


Pair = collections.namedtuple("Pair", "left right")

HIDING_PLACES = {
    "root": lambda culprit: culprit,
    "list": lambda culprit: [0, [1, culprit]],
    "late in a long list": lambda culprit: [*range(2500), culprit],
    "tuple": lambda culprit: (0, (culprit,)),
    "dict value": lambda culprit: {"it's": {(1, 2): {3: culprit}}},
    "value under an object key": lambda culprit: {Plain(): culprit},
    "dict key": lambda culprit: {"a": 1, culprit: 2},
    "set": lambda culprit: {1, culprit},
    "attribute": lambda culprit: Plain(inner=Plain(field=culprit)),
    "attribute that is no identifier": lambda culprit: Plain(**{"two words": culprit}),
    "slot": lambda culprit: Slotted(public=culprit),
    "private slot": lambda culprit: Slotted(private=culprit),
    "named tuple": lambda culprit: Pair(0, culprit),
    "namespace": lambda culprit: types.SimpleNamespace(field=culprit),
    "deque": lambda culprit: collections.deque([0, culprit]),
    "ordered dict": lambda culprit: collections.OrderedDict(a=culprit),
    "bound method": lambda culprit: Plain(field=culprit).method,
    "closure": lambda culprit: lambda: culprit,
    "default": lambda culprit: lambda argument=culprit: argument,
    "keyword default": lambda culprit: lambda *, argument=culprit: argument,
    "global": lambda culprit: run_as_cell("def f(): return conn", conn=culprit)["f"],
    "class attribute": lambda culprit: type("Local", (), {"field": culprit})(),
}


@pytest.fixture
def connection():
    with socket.socket() as unconnected:
        yield unconnected


@pytest.fixture
def generator():
    started = (number for number in range(3))
    next(started)
    return started


@pytest.fixture
def thread():
    stop = threading.Event()
    running = threading.Thread(target=stop.wait)
    running.start()
    yield running
    stop.set()
    running.join()


def refusal(obj):
    with pytest.raises(farpickle.UnpicklableError) as caught:
        farpickle.dumps(obj)
    return caught.value


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_path_evaluates_to_the_culprit(place, generator):
    obj = HIDING_PLACES[place](generator)
    assert eval(refusal(obj).problems[0].path, {"obj": obj}) is generator


@pytest.mark.parametrize(
    ("fixture", "type_name"),
    [("connection", "socket.socket"), ("generator", "generator"), ("thread", "threading.Thread")],
)
def test_message_has_the_path_and_the_type(request, fixture, type_name):
    error = refusal(Plain(nodes={"train": [request.getfixturevalue(fixture)]}))
    (problem,) = error.problems
    assert problem.path == "obj.nodes['train'][0]"
    assert type_name in problem.type
    assert problem.path in str(error)
    assert type_name in str(error)


def test_message_names_the_captured_variable(connection):
    assert "'connection'" in str(refusal(lambda: connection))


def test_message_shows_no_user_data(generator):
    assert "hunter2" not in str(refusal(Plain(password="hunter2", pair=("hunter2", generator))))


def test_message_stays_short_for_a_very_deep_culprit(generator):
    obj = generator
    for _ in range(20_000):
        obj = [obj]
    assert len(str(refusal(obj))) < 2000


def test_handlers_written_for_pickle_catch_it(generator):
    assert isinstance(refusal(generator), pickle.PicklingError)
    assert isinstance(refusal(generator), TypeError)


def test_refusal_can_itself_be_sent(generator):
    error = refusal([generator])
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.problems[0].path) == (str(error), "obj[0]")


def test_exception_from_a_users_reducer_keeps_its_type_and_gets_the_path():
    class Broken:
        def __reduce__(self):
            raise KeyError("missing")

    with pytest.raises(KeyError, match="missing") as caught:
        farpickle.dumps({"model": [Broken()]})
    assert "obj['model'][0]" in "\n".join(caught.value.__notes__)


def test_writing_works_again_after_a_refusal(generator):
    file = io.BytesIO()
    pickler = farpickle.Pickler(file)
    with pytest.raises(farpickle.UnpicklableError):
        pickler.dump([[1], generator])
    file.seek(0)
    pickler.clear_memo()
    pickler.dump([[2]])
    assert farpickle.loads(file.getvalue()) == round_trip([[2]]) == [[2]]


def test_all_culprits_are_listed_and_alike_ones_fold():
    obj = {
        "jobs": [Plain(rows=(row for row in ())) for _ in range(5000)],
        "lock": [socket.socket.__new__(socket.socket)],
    }
    error = refusal(obj)
    assert len(error.problems) == 5001
    assert error.problems[4999].path == "obj['jobs'][4999].rows"
    assert ".rows  (generator, 5,000 of them)" in str(error)
    assert len(str(error)) < 1000


def test_path_leads_through_a_reducers_temporaries(generator):
    class Copying(Plain):
        def __getstate__(self):
            return {"renamed": list(self.inner.items)}

    obj = Copying(inner=Plain(items=[0, Plain(field=generator)]))
    assert refusal(obj).problems[0].path == "obj.inner.items[1].field"


def test_path_leads_into_a_reducers_result(generator):
    obj = iter([0, generator])
    assert eval(refusal(obj).problems[0].path, {"obj": obj}) is generator


def test_message_escapes_terminal_codes(generator):
    assert "\x1b" not in str(refusal({"\x1b[2J": generator}))
