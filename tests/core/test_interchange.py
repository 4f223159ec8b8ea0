"""pickle and farpickle read each other."""

import io
import pickle
import pickletools

import cloudpickle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import farpickle
from tests.core.graphs import assert_same_graph, blueprints, build
from tests.support import every_protocol

DIRECTIONS = pytest.mark.parametrize(
    ("writer", "reader"),
    [(farpickle, pickle), (pickle, farpickle), (farpickle, farpickle)],
    ids=["farpickle-pickle", "pickle-farpickle", "farpickle-farpickle"],
)


@every_protocol
@DIRECTIONS
@given(data=st.data())
def test_graphs_keep_their_values_sharing_and_cycles(writer, reader, protocol, data):
    root = build(data.draw(blueprints(protocol)))[-1]
    assert_same_graph(root, reader.loads(writer.dumps(root, protocol)))


@every_protocol
@given(data=st.data())
def test_streams_use_only_the_opcodes_of_their_protocol(protocol, data):
    stream = farpickle.dumps(build(data.draw(blueprints(protocol)))[-1], protocol)
    assert max(opcode.proto for opcode, _, _ in pickletools.genops(stream)) <= protocol


@every_protocol
@DIRECTIONS
def test_values_larger_than_a_frame_or_a_batch_go_through_files(writer, reader, protocol):
    words = [f"word{i}" for i in range(70_000)]
    value = [words, dict.fromkeys(words[:2001]), set(range(2001)), "é" * 70_000, bytes(200_000), words[::-1]]
    file = io.BytesIO()
    writer.dump(value, file, protocol)
    file.seek(0)
    assert_same_graph(value, reader.load(file))


def test_default_protocol_is_5():
    assert farpickle.dumps(None)[:2] == b"\x80\x05"


def test_cloudpickle_streams_load():
    offset = 2
    assert farpickle.loads(cloudpickle.dumps(lambda x: x + offset))(40) == 42


@every_protocol
def test_ordinary_data_loads_without_farpickle(processes, protocol):
    define = """
        import argparse, collections, datetime, decimal, fractions, http, pathlib, re, uuid
        expected = [
            argparse.Namespace(rate=0.1), collections.Counter("abca"), collections.defaultdict(list, a=[1]),
            datetime.datetime(2024, 2, 29, 1, tzinfo=datetime.timezone.utc), decimal.Decimal("1.10"),
            fractions.Fraction(1, 3), http.HTTPStatus.OK, pathlib.PurePosixPath("a/b"), re.compile("a+"),
            uuid.UUID(int=7), {1, 2}, frozenset("ab"), bytearray(b"x"), 1j, slice(1, 2), type(None), sorted,
        ]
        """
    data = processes.dump(define + "obj = expected", protocol=protocol)
    processes.load_without_farpickle(data, define + "assert obj == expected")
