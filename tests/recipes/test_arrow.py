import pickle

import pytest

import farpickle

pa = pytest.importorskip("pyarrow")

ROWS = range(20_000)
WORDS = [f"a word of some length {row}" if row % 3 else None for row in ROWS]
ARRAYS = {
    "numbers": lambda: pa.array(ROWS),
    "strings": lambda: pa.array(WORDS),
    "views": lambda: pa.array(WORDS, pa.string_view()),
    "lists": lambda: pa.array([[row, row] for row in ROWS]),
    "structs": lambda: pa.array([{"word": word} for word in WORDS]),
    "categories": lambda: pa.array(["a", "b"] * 10_000).dictionary_encode(),
}
HOLDERS = {
    "array": lambda array: array,
    "chunked": lambda array: pa.chunked_array([array, array]),
    "batch": lambda array: pa.record_batch({"x": array}),
    "table": lambda array: pa.table({"x": array}, metadata={"a": "b"}),
}


@pytest.mark.parametrize("start", [0, 1001])
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("kind", ARRAYS)
def test_a_slice_sends_only_its_rows(kind, holder, start):
    part = HOLDERS[holder](ARRAYS[kind]()).slice(start, 10)
    data = farpickle.dumps(part)
    assert len(data) < 2000
    assert b"farpickle" not in data
    assert pickle.loads(data).equals(part)
