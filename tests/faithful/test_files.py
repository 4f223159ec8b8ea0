import contextlib
import io
import os
import random
import sys
import tempfile

import pytest

import farpickle
from farpickle.restore import file_identity
from tests.support import needs_private_layouts, round_trip


@pytest.mark.parametrize("mode", ["r+", "w+", "rb+", "wb+"])
def test_file_open_for_update_is_refused(tmp_path, mode):
    (tmp_path / "rows").write_text("first")
    with (
        open(tmp_path / "rows", mode) as file,
        pytest.raises(farpickle.UnpicklableError, match="being written"),
    ):
        farpickle.dumps(file)


@pytest.mark.parametrize("make", [tempfile.TemporaryFile, tempfile.NamedTemporaryFile])
@pytest.mark.parametrize(("mode", "data"), [("w+", "ab\ncd"), ("w+b", b"ab\ncd")])
def test_rewound_temporary_file_can_be_read_and_not_written(make, mode, data):
    with make(mode) as file:
        file.write(data)
        with pytest.raises(farpickle.UnpicklableError, match="Rewind"):
            farpickle.dumps(file)
        file.seek(0)
        file.readline()
        copy = round_trip(file)
        assert copy.read() == file.read() == data[3:]
    with pytest.raises(io.UnsupportedOperation):
        copy.write(data)


class Watched(io.FileIO):
    moves = 0

    def seek(self, *where):
        Watched.moves += 1
        return super().seek(*where)


@needs_private_layouts
@pytest.mark.parametrize("newline", [None, "", "\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "shift_jis"])
def test_text_file_in_a_loop_is_sent_without_being_moved(tmp_path, encoding, newline):
    generator = random.Random(0)
    text = "".join(generator.choices(["a", "日本", "\n", "\r\n", "\r"], [20, 20, 1, 1, 1], k=12_000)) + "\r"
    (tmp_path / "rows").write_bytes(text.encode(encoding))
    with open(tmp_path / "rows", encoding=encoding, newline=newline) as plain:
        lines = list(plain)
    with io.TextIOWrapper(io.BufferedReader(Watched(tmp_path / "rows")), encoding, newline=newline) as file:
        Watched.moves = 0
        for number, line in enumerate(file, 1):
            assert line == lines[number - 1]
            if number % 37 == 0 or number >= len(lines) - 1:
                with round_trip(file) as copy:
                    assert list(copy) == lines[number:]
        assert Watched.moves == 0


@pytest.mark.parametrize("largest_hashed", [1 << 30, 1 << 20])
def test_any_edit_to_a_file_is_noticed(tmp_path, monkeypatch, largest_hashed):
    monkeypatch.setattr(file_identity, "LARGEST_HASHED", largest_hashed)
    (path := tmp_path / "records").write_bytes(bytes(9 << 20))
    with open(path, "rb") as file:
        data = farpickle.dumps(file)
    farpickle.loads(data).close()
    with open(path, "r+b") as editor:
        editor.seek(5_000_001)
        editor.write(b"!")
    with pytest.raises(OSError, match="not the file"):
        farpickle.loads(data)


def test_edit_in_the_middle_of_an_hdf5_file_is_noticed(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        file.create_dataset("rows", (1_000_000,), "u1")[...] = 1
    with h5py.File(tmp_path / "rows.h5") as file:
        rows = file["rows"]
        rows.unheard_of = 3
        data = farpickle.dumps(rows)
        assert farpickle.loads(data).unheard_of == 3
    with open(tmp_path / "rows.h5", "r+b") as editor:
        editor.seek(500_000)
        editor.write(b"!")
    with pytest.raises(OSError, match="not the file"):
        farpickle.loads(data)


def test_file_that_stands_in_for_stderr_is_that_file(tmp_path):
    with open(tmp_path / "log", "a") as log, contextlib.redirect_stderr(log):
        data = farpickle.dumps(sys.stderr)
    with farpickle.loads(data) as copy:
        copy.write("line")
    assert (tmp_path / "log").read_text() == "line"


def test_standard_input_is_refused(processes):
    asking = "import farpickle, sys\nprint(farpickle.explain([sys.stdin, sys.stdin.buffer]))"
    assert processes.run(asking).count("Standard input belongs to one process") >= 1


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("kind", ["RuntimeError", "TimeoutError", "TypeError", "OSError"])
def test_signal_handlers_exception_passes_through_every_call(processes, kind):
    processes.run(f"""
        import gzip, io, signal, sqlite3, warnings
        import farpickle
        warnings.simplefilter("ignore")
        raised = {kind}("time is up")
        def stop(*arguments):
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            raise raised
        def interrupt(*_):
            signal.signal(signal.SIGALRM, stop)
            signal.raise_signal(signal.SIGALRM)
        def passes(call, *arguments):
            try: call(*arguments)
            except Exception as error: return error is raised and not hasattr(error, "__notes__")
        class Slow:
            __reduce__ = interrupt
        class SlowFile(io.BytesIO):
            def read(self, size=-1):
                return interrupt() if self.tell() > 100_000 else super().read(size)
        SLOW, cause = Slow(), ValueError()
        cause.__cause__ = KeyError(Slow())
        def mentions(): return SLOW
        assert passes(farpickle.dumps, [(n for n in ()), Slow()])
        assert passes(farpickle.dumps, cause) and passes(farpickle.explain, Slow())
        assert passes(farpickle.dump, mentions, io.BytesIO())
        import random
        assert passes(farpickle.load, SlowFile(gzip.compress(farpickle.dumps(random.randbytes(999_999)))))
        farpickle.save(sqlite3.connect("a.db"), "a.pkl")
        import os
        os.path.isfile = interrupt
        assert passes(farpickle.load, "a.pkl")
        """)
