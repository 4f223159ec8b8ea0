"""Small subtrees are written without frames, and may be left at any item. The bytes stay the same."""

import collections
import datetime as dt
import decimal
import io
import pickle
import random
import uuid

import pytest

import farpickle
from tests.core.graphs import Pair, Plain, Slotted, assert_same_graph


class NeverThere:
    """With `omit`, every item takes the way with frames."""


def leaf(rng):
    size = rng.choice([0, 1, 3, 7, 8, 9, 16, 17, 40, 64, 255, 256, 300])
    return rng.choice(
        [
            rng.randrange(-5, 70_000),
            rng.getrandbits(rng.choice([31, 40, 64, 100])),
            rng.random(),
            None,
            True,
            "".join(rng.choices(rng.choice(["abc", "abcdefgé", "abcdefghijklmnopq€", "a🙂"]), k=size)),
            rng.randbytes(size),
            dt.datetime(2024, 1, 1) + dt.timedelta(seconds=size),
            decimal.Decimal(size) / 7,
            uuid.UUID(int=size),
            complex(size, 1),
        ]
    )


def key(rng):
    return (leaf(rng), leaf(rng)) if rng.random() < 0.2 else leaf(rng)


def tree(rng, budget, made):
    if budget <= 1:
        return rng.choice(made) if made and rng.random() < 0.2 else leaf(rng)
    count = rng.choice([0, 1, 1, 1, 2, 3, 4, 9])
    kind = rng.choice([list, dict, tuple, set, frozenset, Plain, Slotted, Pair, int, float])
    if kind in (int, float):
        return [leaf(rng) if rng.random() < 0.05 else kind(rng.random() * 1e5) for _ in range(9 * count)]
    if kind in (set, frozenset):
        made.append(kind(key(rng) for _ in range(count)))
        return made[-1]
    parts = (tree(rng, (budget - 1) // count, made) for _ in range(count))
    if kind in (tuple, Pair):
        made.append(tuple(parts) if kind is tuple else Pair(next(parts, None), next(parts, None)))
        return made[-1]
    made.append(node := kind())
    for position, part in enumerate(parts):
        if kind is list:
            node.append(part)
        elif kind is dict:
            node[key(rng)] = part
        elif position < len(Slotted.__slots__) and rng.random() < 0.8:
            setattr(node, f"field{position}", part)
    return node


@pytest.mark.parametrize("seed", range(12))
def test_bytes_are_those_of_the_way_with_frames(seed):
    rng = random.Random(seed)
    value = [tree(rng, rng.choice([5, 50, 500]), []) for _ in range(600)]
    stream, file = farpickle.dumps(value), io.BytesIO()
    farpickle.dump(value, file)
    assert len(stream) > 2 * 65536
    assert stream == farpickle.dumps(value, omit=[NeverThere]) == file.getvalue()
    assert_same_graph(value, pickle.loads(stream))


@pytest.mark.parametrize(
    "wrap", [lambda x: [x], lambda x: (1, x), lambda x: {"a": x, "b": 2}, lambda x: Pair(x, 3)]
)
def test_nesting_of_every_depth_is_whole(wrap):
    value = "end"
    for _ in range(80):
        value = wrap(value)
        assert pickle.loads(farpickle.dumps(value)) == value


@pytest.mark.parametrize("alphabet", ["é", "€", "🙂", "\ud800"])
def test_one_wide_character_anywhere_in_ascii_text(alphabet):
    texts = [f"{'a' * at}{alphabet}{'b' * (70 - at)}" for at in range(71)]
    assert pickle.loads(farpickle.dumps(texts)) == texts


def test_decimal_of_very_many_digits_in_a_file():
    value, file = [decimal.Decimal(1), [decimal.Decimal("7" * 200_000), "after"]], io.BytesIO()
    farpickle.dump(value, file)
    assert pickle.loads(file.getvalue()) == value


def test_key_of_an_ordered_dict_is_shared_with_whatever_else_holds_it():
    table = collections.OrderedDict((f"key {n}", n) for n in range(3))
    dict.__setitem__(without_node := collections.OrderedDict(), f"key {len(table)}", 0)
    value = [table, [*table][1], without_node, *dict.keys(without_node)]
    copy = pickle.loads(farpickle.dumps(value))
    assert copy[0] == table
    assert [*copy[0]][1] is copy[1]
    assert copy[3] == "key 3"


def test_keys_of_one_stream_are_not_fetched_in_the_next():
    rows = [{"first": [n], "second": [n]} for n in range(100)]
    for value in (rows, [["other"], *rows], [{"second": 1}]):
        assert pickle.loads(farpickle.dumps(value)) == value
