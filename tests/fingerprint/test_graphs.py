"""Values: what counts, what does not, and graphs of any form."""

import collections
import datetime
import decimal
import fractions
import itertools
import pathlib
import re
import socket
import threading
import weakref

import pytest

import farpickle
from farpickle import fingerprint
from tests.fingerprint.generated import Node, graph

SEEDS = range(1500)


def test_copy_in_a_process_with_another_hash_seed_is_equal(processes):
    roots = [graph(seed)[0] for seed in SEEDS]
    expected = list(map(fingerprint, roots))
    assert len(set(expected)) > len(SEEDS) * 0.8
    check = f"import farpickle; assert list(map(farpickle.fingerprint, obj)) == {expected}"
    before = f"import sys; sys.path.insert(0, {str(pathlib.Path(__file__).parents[2])!r})"
    (processes.folder / "stream.pkl").write_bytes(farpickle.dumps(roots))
    load = "import farpickle; obj = farpickle.load('stream.pkl')"
    processes.run(before, load, check, env={"PYTHONHASHSEED": "77"})


def test_change_to_any_one_leaf_shows():
    for seed in SEEDS:
        root, count = graph(seed)
        assert fingerprint(root) == fingerprint(graph(seed)[0]), seed
        assert all(fingerprint(graph(seed, at)[0]) != fingerprint(root) for at in range(count)), seed


def ring(size, *marked):
    nodes = [Node() for _ in range(size)]
    for at, node in enumerate(nodes):
        node.neighbours, node.mark = {nodes[at - 1], nodes[(at + 1) % size]}, at in marked
    return nodes


def chain(depth, end):
    for _ in range(depth):
        end = [end]
    return end


class Tags(set):
    pass


def different():
    shared, nodes = [1], ring(4)
    return [
        *(None, 0, 0.0, -0.0, False, 1, 1.0, True, 1 + 0j, "1", b"1", bytearray(b"1"), 2**64, -(2**64)),
        *(decimal.Decimal(1), decimal.Decimal("1.0"), fractions.Fraction(1), pathlib.PurePosixPath("1")),
        *(
            [],
            (),
            {},
            set(),
            frozenset(),
            Tags(),
            [[]],
            [()],
            [1],
            (1,),
            {1},
            {1.0},
            frozenset({1}),
            Tags({1}),
        ),
        *(
            {1: 2},
            {2: 1},
            {1: 2, 3: 4},
            {3: 4, 1: 2},
            collections.OrderedDict({1: 2}),
            collections.Counter({1: 2}),
        ),
        *(["ab", "c"], ["a", "bc"], [[1], 2], [[1, 2]], {(1, 2), (3, 4)}, {(1, 4), (3, 2)}),
        *("a" * 70_000, "a" * 70_001, b"a" * 70_000, "a" * 69_999 + "b", "é" * 70_000),
        *([0] * 50_000, [1] + [0] * 49_999, [0] * 49_999 + [1], set(range(3000)), set(range(1, 3001))),
        *([shared, shared], [shared, [1]], [shared, shared, [1]], [shared, [1], shared]),
        *(nodes, set(nodes), set(ring(6)), {*ring(3), *ring(3)}, set(ring(40, 0, 20)), set(ring(40, 0, 19))),
        *(datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 1, tzinfo=datetime.timezone.utc)),
        *(re.compile("a"), re.compile("a", re.IGNORECASE), len, max, int, ValueError("a"), ValueError("b")),
    ]


def test_unequal_values_differ_and_equal_ones_do_not():
    first, second = list(map(fingerprint, different())), list(map(fingerprint, different()))
    assert first == second
    assert [(a, b) for a, b in itertools.combinations(range(len(first)), 2) if first[a] == first[b]] == []
    assert all(re.fullmatch("[0-9a-f]{32}", each) for each in first)


def test_sharing_of_what_cannot_change_does_not_count():
    makers = [lambda: "a" * int("500"), lambda: (int("1000"), float("1")), lambda: fractions.Fraction(1, 3)]
    makers += [lambda: frozenset("ab"), lambda: datetime.datetime(2020, 1, 1, tzinfo=datetime.timezone.max)]
    shared = [1]
    for make in makers:
        assert fingerprint([*[make()] * 2, shared, shared]) == fingerprint([make(), make(), shared, shared])


def test_history_of_a_container_does_not_count():
    moved = collections.OrderedDict(b=2, a=1)
    moved.move_to_end("b")
    assert fingerprint(moved) == fingerprint(collections.OrderedDict(a=1, b=2))
    assert fingerprint(Tags([0, 8, 16])) == fingerprint(Tags([16, 8, 0]))
    nodes = ring(5, 0)
    assert fingerprint((nodes, weakref.WeakSet(nodes))) == fingerprint((nodes, weakref.WeakSet(nodes[::-1])))


def test_any_depth():
    assert fingerprint(chain(200_000, 1)) == fingerprint(chain(200_000, 1)) != fingerprint(chain(200_000, 2))


def test_what_is_shared_is_walked_once():
    doubled = ("a" * 1_000_000,)
    for _ in range(200):
        doubled = (doubled, doubled)
    assert fingerprint(doubled) != fingerprint(doubled[0])


def test_refusal_names_every_path_and_omit_leaves_out():
    def job(rate):
        return {"rate": rate, "lock": threading.Lock(), "links": [{link}], "rows": (n for n in "a")}

    with socket.socket() as link:
        with pytest.raises(farpickle.UnpicklableError, match="2 objects cannot be fingerprinted") as caught:
            fingerprint(job(1))
        assert caught.value.problems[1].path == "obj['rows']"
        keys = [fingerprint(job(rate), omit=[socket.socket, "obj['rows']"]) for rate in (1, 1, 2)]
        assert keys[0] == keys[1] != keys[2]
        assert (
            len(
                {
                    fingerprint(job(rate), omit=[socket.socket, "obj['rows']", "obj['rate']"])
                    for rate in (1, 2)
                }
            )
            == 1
        )
