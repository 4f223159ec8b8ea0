"""Objects that pickle refuses and cloudpickle sends."""

import abc
import collections
import dataclasses
import logging
import pickle
import sys
import types
import typing
import weakref

import pytest

import farpickle
from tests.support import STRICT, every_protocol, round_trip, run_as_cell

pytestmark = pytest.mark.standalone_too


class Member:
    pass


class Labelled(property):
    def __init__(self, getter, label):
        super().__init__(getter)
        self.label = label


def test_type_variables_keep_their_settings(processes):
    processes.send(
        """
        import typing
        T = typing.TypeVar("T", bound=int, covariant=True)
        P = typing.ParamSpec("P")
        S = typing.TypeVar("S", str, bytes)
        Ts = getattr(typing, "TypeVarTuple", typing.TypeVar)("Ts")
        obj = T, S, P, P.args, Ts, typing.NewType("Id", int)
        """,
        """
        import typing
        T, S, P, args, Ts, Id = obj
        assert (T.__name__, T.__bound__, T.__covariant__, S.__constraints__) == ("T", int, True, (str, bytes))
        assert args.__origin__ is P and isinstance(P, typing.ParamSpec)
        assert isinstance(Ts, getattr(typing, "TypeVarTuple", typing.TypeVar))
        assert (Id(3), Id.__supertype__, Id.__module__) == (3, int, "__main__")
        """,
    )


@every_protocol
def test_type_variable_that_comes_home_is_the_original(protocol):
    variable = typing.TypeVar("variable")
    assert round_trip(variable, protocol) is variable


def test_importable_type_variable_goes_by_name():
    assert b"farpickle" not in farpickle.dumps(typing.AnyStr)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the type statement")
def test_type_aliases_keep_their_values():
    names = run_as_cell(
        "type Tree = list[Tree] | int\ntype Pair[T] = tuple[T, T]\ntype Rose[T] = list[Rose[T]]"
    )
    tree, pair = round_trip([names["Tree"], names["Pair"]])
    assert (tree.__value__, tree.__module__) == (list[tree] | int, "__main__")
    assert (pair.__value__, pair.__module__) == (tuple[pair.__type_params__ * 2], "__main__")
    with pytest.raises(farpickle.UnpicklableError, match="refers to itself"):
        farpickle.dumps(names["Rose"])


@pytest.mark.parametrize("name", ["MISSING", "KW_ONLY", "_FIELD", "_FIELD_CLASSVAR", "_HAS_DEFAULT_FACTORY"])
def test_dataclass_sentinel_keeps_its_identity(name):
    assert round_trip(getattr(dataclasses, name)) is getattr(dataclasses, name)


@every_protocol
def test_descriptor_subclasses_keep_their_type_and_attributes(protocol):
    labelled, abstract = round_trip([Labelled(len, "size"), abc.abstractclassmethod(lambda cls: 7)], protocol)
    assert (type(labelled), labelled.label, labelled.fget) == (Labelled, "size", len)
    assert (type(abstract), abstract.__isabstractmethod__, abstract.__func__(0)) == (
        abc.abstractclassmethod,
        True,
        7,
    )


@pytest.mark.parametrize("kind", ["keys", "values", "items"])
def test_ordered_dict_view_keeps_its_type_and_order(kind):
    view = getattr(collections.OrderedDict(b=1, a=2), kind)()
    copy = round_trip(view)
    assert (type(copy), list(copy)) == (type(view), list(view))


@pytest.mark.parametrize(
    "view",
    [memoryview(b"abcd")[::2], memoryview(bytearray(range(16))).cast("i", (2, 2)), memoryview(b"")],
    ids=["strided", "matrix", "empty"],
)
def test_memoryview_keeps_its_items(view):
    copy = round_trip(view)
    assert (copy.tolist(), copy.format, copy.readonly) == (view.tolist(), view.format, view.readonly)


def test_weak_set_holds_the_copies():
    member = Member()
    copy, members = round_trip([member, weakref.WeakSet([member])])
    assert list(members) == [copy]


def test_text_file_brings_its_contents_and_place(tmp_path):
    (tmp_path / "notes").write_text("été\nhiver\n", encoding="utf-8")
    with open(tmp_path / "notes", encoding="utf-8") as file:
        file.readline()
        copy = round_trip(file)
        assert copy.read() == file.read() == "hiver\n"
        assert (copy.seek(0), copy.readline(), copy.name) == (0, "été\n", file.name)


def test_file_being_written_is_refused(tmp_path):
    with (
        open(tmp_path / "log", "w") as file,
        pytest.raises(farpickle.UnpicklableError, match="being written"),
    ):
        farpickle.dumps(file)


def test_standard_streams_are_the_receivers_own(processes):
    processes.send(
        "import sys; obj = sys.stdout, sys.stderr", "import sys; assert obj == (sys.stdout, sys.stderr)"
    )


def test_logger_that_nobody_can_look_up_is_copied():
    copy = round_trip(logging.Logger("loose", logging.ERROR))
    assert (copy.name, copy.level, copy.parent) == ("loose", logging.ERROR, None)
    assert "loose" not in logging.Logger.manager.loggerDict


@pytest.mark.parametrize("cls", [types.FunctionType, types.CodeType, types.ModuleType, type({}.keys())])
def test_builtin_class_without_a_name_is_found(cls):
    assert round_trip(cls) is cls


@pytest.mark.parametrize(
    "obj",
    [memoryview(b"a"), collections.OrderedDict().keys(), types.FunctionType, typing.TypeVar("Local")],
    ids=["memoryview", "view", "class", "type variable"],
)
def test_strict_mode_refuses_what_pickle_refuses(obj):
    with pytest.raises(pickle.PicklingError):
        farpickle.dumps(obj, **STRICT)
