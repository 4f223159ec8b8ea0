"""omit= leaves out what it names, and nothing else."""

import collections
import copy
import io
import pickle
import socket
from types import SimpleNamespace

import pytest

import farpickle
from farpickle import Omitted
from tests.core.test_refusals import Pair, Plain, Slotted, refusal
from tests.explain.test_paths import PLACES
from tests.support import every_protocol, round_trip, run_as_cell


class Copying(Plain):
    def __getstate__(self):
        return dict(reversed(vars(self).items()))


class Renaming(Plain):
    def __getstate__(self):
        return {"text": f"token {self.token}"}


@pytest.mark.parametrize("place", PLACES)
def test_every_printed_path_can_be_omitted(place, connection):
    obj = PLACES[place](connection)
    assert b"Omitted" in farpickle.dumps(obj, omit=[refusal(obj).problems[0].path])


def test_receiver_gets_a_placeholder_that_names_the_path(processes):
    processes.send(
        "import socket; conn = socket.socket(); obj = {'jobs': [conn, conn, conn.fileno], 'n': 1}",
        """
        import farpickle
        first, second, method = obj['jobs']
        assert first is second and isinstance(method, farpickle.Omitted) and obj['n'] == 1
        try:
            first.send(b'')
        except RuntimeError as error:
            assert "obj['jobs'][0]" in str(error)
        else:
            raise AssertionError
        """,
        omit=["obj['jobs'][0]"],
    )


@every_protocol
def test_types_cover_subclasses(protocol, connection):
    arrived = round_trip(Plain(a=[connection], b=2), protocol, omit=[socket.SocketType])
    assert (repr(arrived.a), arrived.b) == ("[<Omitted obj.a[0]>]", 2)


def test_star_matches_any_index_or_key_under_any_root_name():
    obj = {"[*]": {"a": [Plain(log=[1], n=1), 5], "b": [Plain(log=None, n=None)]}}
    arrived = round_trip(obj, omit=["job['[*]'][*][*].log"])["[*]"]
    assert isinstance(arrived["a"][0].log, Omitted)
    assert repr(arrived["b"][0].log) == "<Omitted job['[*]']['b'][0].log>"
    assert arrived["b"][0].n is None


TWINS = {
    "list": (lambda x: [x, x], "obj[-1]", "obj[0]"),
    "tuple": (lambda x: (x, x, []), "obj[1]", "obj[0]"),
    "dict": (lambda x: {"b": x, "a": x}, "obj['a']", "obj['b']"),
    "nested": (lambda x: {"b": {"a": x}, "a": x}, "obj['a']", "obj['b']['a']"),
    "ordered": (lambda x: collections.OrderedDict(b=x, a=x), "obj['a']", "obj['b']"),
    "deque": (lambda x: collections.deque([x, x]), "obj[1]", "obj[0]"),
    "attribute": (lambda x: Plain(b=x, a=x), "obj.a", "obj.b"),
    "dict in attribute": (lambda x: Plain(b={"a": x}, a=x), "obj.a", "obj.b['a']"),
    "namespace": (lambda x: SimpleNamespace(b=x, a=x), "obj.a", "obj.b"),
    "state": (lambda x: Copying(b=x, a=x), "obj.a", "obj.b"),
    "slot": (lambda x: Slotted(x, x), "obj.public", "obj._Slotted__private"),
    "named tuple": (lambda x: Pair(x, x), "obj.right", "obj.left"),
}


@pytest.mark.parametrize("shape", TWINS)
@pytest.mark.parametrize("protocol", [2, 5])
def test_shared_value_is_omitted_in_one_place_only(shape, protocol):
    make, omitted, kept = TWINS[shape]
    for value in (None, 0, "a", (), int, len):
        names = {"obj": round_trip(make(value), protocol, omit=[omitted])}
        assert isinstance(eval(omitted, names), Omitted)
        assert eval(kept, names) == value


def test_global_string_stays_out_of_the_stream():
    function = run_as_cell("def f(): return TOKEN", TOKEN="hunter2")["f"]
    assert b"hunter2" not in farpickle.dumps(function, omit=["f.__globals__['TOKEN']"])


def test_path_whose_data_would_leave_in_another_form_is_an_error():
    with pytest.raises(ValueError, match="nothing that is sent"):
        farpickle.dumps(Renaming(token="hunter2"), omit=["obj.token"])


def test_path_under_an_omitted_object_is_no_error():
    assert isinstance(round_trip(Plain(a=Plain(b=[])), omit=["obj.a.b", "obj.a"]).a, Omitted)


@pytest.mark.parametrize(
    ("omit", "kind", "text"),
    [
        ("obj['a']", TypeError, "list of types and paths"),
        (socket.socket, TypeError, "list of types and paths"),
        (0, TypeError, "list of types and paths"),
        ([3], TypeError, "instance of int"),
        ([str], ValueError, "by path"),
        (["obj['b']"], ValueError, "matches nothing"),
        (["obj[*].missing"], ValueError, "step 2 of 2"),
        (["obj["], ValueError, "not a path"),
        (["obj.clear()"], ValueError, "not a path"),
        (["obj[obj.clear()]"], ValueError, "not a path"),
        (["obj" + "[0]" * 100_000], ValueError, "omit: "),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_value_is_a_clear_error_and_changes_nothing(omit, kind, text):
    obj = collections.defaultdict(list, a=[1])
    for function in (farpickle.dumps, farpickle.explain):
        with pytest.raises(kind, match=text):
            function(obj, omit=omit)
    assert obj == {"a": [1]}


def test_pickler_omits_in_every_dump_when_given_an_iterator():
    file = io.BytesIO()
    pickler = farpickle.Pickler(file, omit=iter([Plain]))
    pickler.dump([Plain(token="hunter2")])
    pickler.dump([Plain(token="hunter2")])
    assert b"hunter2" not in file.getvalue()


@pytest.mark.parametrize("use", ["x.a", "x()", "x[0]", "len(x)", "bool(x)", "1 + x", "list(x)", "x.a = 1"])
def test_any_use_raises_with_the_path(use):
    with pytest.raises(RuntimeError, match=r"obj\.log was left out"):
        exec(use, {"x": Omitted("obj.log")})


def test_placeholder_can_be_sent_on():
    for carry in (round_trip, copy.deepcopy, lambda obj: pickle.loads(pickle.dumps(obj))):
        assert repr(carry({Omitted("obj.log")})) == "{<Omitted obj.log>}"
