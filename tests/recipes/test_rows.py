"""farpickle.recipes, as a script or another package uses it."""

import os
import re

import pytest

import farpickle
from farpickle import _core, _recipes, recipes
from tests.support import round_trip


class Handle:
    """Stands for a class that is written in C."""

    def __init__(self, path, mode="r"):
        self.path, self.mode, self._position = path, mode, 0

    def seek(self, position):
        self._position = position

    def __getitem__(self, index):
        return Part(self, index)

    def __reduce__(self):
        raise TypeError("cannot pickle a Handle")


class Part:
    def __init__(self, handle, index):
        self.handle, self.index = handle, index

    __reduce__ = Handle.__reduce__


@pytest.fixture(autouse=True)
def _forget_rows():
    yield
    _recipes.users_rows.clear()
    _core.forget_plans()


@pytest.fixture
def handle(tmp_path):
    (tmp_path / "a").write_text("one")
    return Handle(str(tmp_path / "a"), "rb")


def reopen(**more):
    recipes.add(recipes.reopen(Handle, Handle, lambda obj: obj.path, lambda obj: {"mode": obj.mode}, **more))


def reason(obj):
    (problem,) = farpickle.explain(obj).problems
    return problem.reason


def test_state_that_a_row_does_not_account_for_is_refused(handle):
    reopen()
    assert round_trip(handle).mode == "rb"
    handle.seek(2)
    assert reason(handle) == "A copy would lack its _position."
    reopen(then=lambda obj: [("seek", obj._position)])
    assert round_trip(handle)._position == 2


def test_attribute_that_a_user_added_travels(handle):
    reopen()
    handle.label = [handle]
    copy = round_trip(handle)
    assert copy.label[0] is copy


def test_file_must_be_the_same(handle):
    reopen()
    data = farpickle.dumps(handle)
    with open(handle.path, "a") as file:
        file.write("more")
    with pytest.raises(OSError, match="contents differ"):
        farpickle.loads(data)


def test_checkpoint_outlives_the_file(handle, tmp_path):
    reopen()
    recipes.add(recipes.view(Part, lambda part: part.handle, lambda part: part.index))
    with pytest.warns(farpickle.CopyWarning, match="not in the checkpoint"):
        farpickle.save([handle, handle[1], 3], tmp_path / "b")
    os.remove(handle.path)
    with pytest.warns(farpickle.CopyWarning, match="Omitted"):
        loaded = farpickle.load(tmp_path / "b")
    assert [type(each) for each in loaded] == [farpickle.Omitted, farpickle.Omitted, int]


def test_view_lies_in_the_copy_of_its_parent(handle):
    reopen()
    recipes.add(recipes.view(Part, lambda part: part.handle, lambda part: part.index))
    part, parent = round_trip([handle[4], handle])
    assert (part.handle, part.index) == (parent, 4)


def test_secret_stays_out_of_a_checkpoint(tmp_path):
    recipes.add(recipes.export(Handle, lambda obj: [obj.path], secret=True))
    assert round_trip(Handle("tiger")).path == "tiger"
    with pytest.warns(farpickle.CopyWarning, match="secrets=True"):
        farpickle.save(Handle("tiger"), tmp_path / "a")
    assert b"tiger" not in (tmp_path / "a").read_bytes()


def test_refusal_of_a_row_and_rebuild_false(handle):
    recipes.add(recipes.attributes(Handle, refuses={"it is written": lambda obj: obj.mode == "w"}))
    assert vars(round_trip(handle)) == vars(handle)
    assert reason(Handle("a", "w")) == "It cannot move, because it is written."
    with pytest.raises(TypeError, match="cannot pickle a Handle"):
        farpickle.dumps(handle, rebuild=False)


def test_subclass_does_not_become_its_base(handle):
    class Special(Handle):
        pass

    reopen()
    assert reason(Special(handle.path)).startswith("A copy would be a ")


def test_wrong_use():
    with pytest.raises(TypeError, match=r"module\.Class"):
        recipes.attributes("Handle")
    with pytest.raises(TypeError, match="expected a row"):
        recipes.add(Handle)


def test_deliberate_refusal_stands_and_shows_a_line_that_works(handle):
    (problem,) = farpickle.explain(handle).problems
    exec(re.search(r"farpickle\.register\(.*", problem.advice)[0], {"farpickle": farpickle})
    try:
        assert vars(round_trip(handle)) == vars(handle)
    finally:
        farpickle.unregister(Handle)


LIBRARY = """
    import socket

    class Link:
        def __init__(self):
            self._ends = [socket.socket() for _ in range(8)]

    class Session:
        def __init__(self, host):
            self.host, self.extra, self._link = host, None, Link()
    """


@pytest.fixture
def install(processes):
    """Makes the library `shapes`, and a plug-in for it with this text."""

    def run(plug_in, script):
        processes.write("site-packages/shapes.py", LIBRARY)
        if plug_in:
            processes.write("site-packages/shapes_rows.py", plug_in)
            processes.write("site-packages/rows-1.dist-info/METADATA", "Name: rows\nVersion: 1")
            entry = "[farpickle.recipes]\nshapes = shapes_rows:ROWS"
            processes.write("site-packages/rows-1.dist-info/entry_points.txt", entry)
        processes.run("import sys; sys.path.append('site-packages'); import farpickle, shapes", script)

    return run


def test_package_adds_a_row_through_the_entry_point(install):
    plug_in = """
        from farpickle import recipes
        ROWS = [recipes.export("shapes.Session", lambda session: [session.host], ignores=["_link"])]
        """
    sender = """
        farpickle.dumps([1, lambda: 2])
        assert "shapes_rows" not in sys.modules
        farpickle.save(shapes.Session("here"), "session.pkl")
        """
    install(plug_in, sender)
    install(None, "assert farpickle.load('session.pkl').host == 'here' and 'shapes_rows' not in sys.modules")


def test_broken_plug_in_stops_only_its_library(install):
    script = """
        (problem,) = farpickle.explain(shapes.Link()).problems
        assert "shapes_rows:ROWS could not be read (ZeroDivisionError" in problem.reason
        assert farpickle.explain([1]).ok
        """
    install("1 / 0", script)


def test_path_ends_at_the_outermost_object_of_the_library(install):
    script = """
        import re
        session = shapes.Session("here")
        session.extra = (n for n in "a")
        theirs, own = sorted(farpickle.explain({"a": session}).problems, key=lambda problem: problem.path)
        assert (theirs.path, own.path) == ("obj['a']", "obj['a'].extra")
        assert theirs.reason.startswith("Its ._link._ends[0] (socket.socket, with 7 more) is at fault.")
        exec(re.search(r"farpickle.register.*", theirs.advice)[0])
        assert farpickle.loads(farpickle.dumps(session)).host == "here"
        """
    install(None, script)
