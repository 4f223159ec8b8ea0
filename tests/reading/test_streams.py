"""Files that hold several pickles, and errors that are not the file's fault."""

import gzip
import io
import marshal
import pickle
import random
import sys

import pytest

import farpickle
from farpickle._cli import main
from tests.reading.files import checkpoint, zipped, zstd
from tests.reading.ways import Bare, pipe

RECORDS = [(number, "x" * number**2) for number in range(40)]
WRITERS = {
    "pickles": lambda: b"".join(map(pickle.dumps, RECORDS)),
    "lines": lambda: b"".join(pickle.dumps(record, 0) for record in RECORDS),
    "checkpoints": lambda: b"".join(map(checkpoint, RECORDS)),
    "compressed checkpoints": lambda: b"".join(checkpoint(record, compress=True) for record in RECORDS),
    "both": lambda: b"".join((checkpoint, pickle.dumps)[record[0] % 2](record) for record in RECORDS),
}


def all_of(load):
    records = []
    while True:
        try:
            records.append(load())
        except EOFError as error:
            if type(error) is not EOFError:  # it was cut short
                raise
            return records


class Counted(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        data = super().read(size)
        self.taken += len(data)
        return data


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
@pytest.mark.parametrize("kind", WRITERS)
def test_repeated_load_gives_every_record(tmp_path, kind, pack):
    data = pack(WRITERS[kind]())
    (tmp_path / "log").write_bytes(data)
    with open(tmp_path / "log", "rb") as file, pipe(data) as buffered, pipe(data, 0) as unbuffered:
        for source in (file, buffered, unbuffered, io.BytesIO(data), Bare(data)):
            assert all_of(lambda source=source: farpickle.load(source)) == RECORDS
        file.seek(0)
        assert farpickle.load(file) == RECORDS[0]
        file.seek(0)
        assert all_of(lambda: farpickle.load(file)) == RECORDS


@pytest.mark.parametrize("kind", ["pickles", "checkpoints"])
def test_callers_own_decompressor_is_read_once(kind):
    data = gzip.compress(WRITERS[kind]())
    with gzip.open(counted := Counted(data)) as file:
        assert all_of(lambda: farpickle.load(file)) == RECORDS
    assert counted.taken == len(data)
    with pipe(data) as piped, gzip.open(piped) as file:
        assert all_of(lambda: farpickle.load(file)) == RECORDS


@pytest.mark.parametrize(
    "first", [pickle.dumps(1), pickle.dumps(1, 0), b"K\x01.", checkpoint(1)], ids=range(4)
)
def test_bytes_behind_a_pickle_stay_in_the_file(first):
    bare = Bare(first + b"rest")
    with pipe(first + b"rest", 0) as unbuffered, pipe(first + b"rest") as buffered:
        for file in (bare, unbuffered, buffered, io.BytesIO(first + b"rest")):
            assert (farpickle.load(file), file.read(9)) == (1, b"rest")


def test_packed_file_that_is_no_pickle_is_refused_unread():
    file = Counted(gzip.compress(bytes(1 << 20)) * 2000)
    with pytest.raises(pickle.UnpicklingError):
        farpickle.load(file)
    assert file.taken < len(file.getvalue()) / 4


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("error", [TimeoutError, ConnectionResetError, EOFError, ValueError])
def test_error_of_the_storage_is_not_called_damage(compress, error):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell() > 1 << 19:
                raise raised
            return super().read(size)

        readinto = property()

    raised = error("of the storage")
    data = checkpoint([random.Random(seed).randbytes(1 << 16) for seed in range(32)], compress=compress)
    with pytest.raises(error) as caught:
        farpickle.load(Failing(data))
    assert caught.value is raised


class Curious:
    def __reduce__(self):
        return Curious, (), 1

    def __setstate__(self, state):
        self.callers = [sys._getframe(1).f_code.co_name, sys._getframe(2).f_code.co_name]
        self.module = sys._getframe(1).f_globals["__name__"]


@pytest.mark.parametrize("write", [pickle.dumps, checkpoint, lambda obj: gzip.compress(checkpoint(obj))])
def test_setstate_sees_the_callers_frame(tmp_path, write):
    (tmp_path / "a").write_bytes(write(Curious()))
    with open(tmp_path / "a", "rb") as file:
        from_file, from_path = farpickle.load(file), farpickle.load(tmp_path / "a")
    assert from_file.callers[0] == from_path.callers[1] == "test_setstate_sees_the_callers_frame"
    assert from_file.module == from_path.module == __name__


def test_subclass_finds_the_classes_of_a_compressed_checkpoint():
    class Tracing(farpickle.Unpickler):
        def find_class(self, module, name):
            seen.append(name)
            return super().find_class(module, name)

    seen = []
    assert Tracing(io.BytesIO(checkpoint(range(3), compress=True))).load() == range(3)
    assert seen == ["range"]


def test_marshal_is_not_called_json():
    with pytest.raises(pickle.UnpicklingError, match="no pickle"):
        farpickle.loads(marshal.dumps({"epoch": 3}, 2))


@pytest.mark.parametrize(
    ("name", "data", "status"),
    [
        ("history.npz", zipped(pickle.dumps({}), "meta.npy"), 0),
        ("index.html", b"<!DOCTYPE html>", 0),
        ("model.pkl", b"<!DOCTYPE html>", 1),
        ("model.pkl", b"version https://git-lfs.github.com/spec/v1\n", 1),
        ("model.pkl", zipped(bytes(5000), "model/data.pkl")[:2500], 1),
    ],
    ids=range(5),
)
def test_folder_fails_verify_for_a_bad_download_only(tmp_path, name, data, status):
    (tmp_path / "good.ckpt").write_bytes(checkpoint(1))
    (tmp_path / name).write_bytes(data)
    assert main(["verify", str(tmp_path)]) == status
