"""standalone=True: plain pickle loads the stream where farpickle is missing."""

import io
import pickle
import subprocess
import sys

import pytest

import farpickle
from farpickle._inspect.report import Report
from tests.support import HANG_S, every_protocol, run_as_cell

JOB = """
    import dataclasses, enum, sqlite3, threading, farpickle

    class Stage(enum.Enum):
        TRAIN = 1
        TEST = 2

    @dataclasses.dataclass
    class Job:
        stage: Stage
        scale: object
        lock: object
        db: object

    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE t AS SELECT 14 AS x")
    obj = Job(Stage.TEST, lambda x: 3 * x, threading.Lock(), db)
    """
USE = """
import dataclasses, importlib.util, pickle
assert importlib.util.find_spec("farpickle") is None
job, again = (pickle.load(open("stream.pkl", "rb")) for _ in range(2))
with job.lock:
    assert job.scale(*job.db.execute("SELECT x FROM t").fetchone()) == 42
assert job.stage is type(job.stage)(2) is again.stage and type(job) is type(again)
assert dataclasses.replace(job, db=None).stage.name == "TEST"
"""


def run_bare(folder, code):
    child = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code], cwd=folder, capture_output=True, text=True, timeout=HANG_S
    )
    assert child.returncode == 0, child.stderr
    return child.stdout


@every_protocol
def test_bare_python_uses_a_scripts_job(processes, protocol):
    processes.dump(JOB, standalone=True, protocol=protocol)
    run_bare(processes.folder, USE)


def test_bare_python_loads_a_checkpoint(processes):
    processes.run(JOB, "farpickle.save(obj, 'stream.pkl', standalone=True)")
    run_bare(processes.folder, USE)


def test_lambda_stays_under_three_kilobytes(processes):
    assert len(processes.dump("OFFSET = 2; obj = lambda x: x + OFFSET", standalone=True)) < 3000


@every_protocol
def test_plain_data_keeps_its_bytes(protocol):
    data = {"text": "é", "numbers": [1, 2.5, 2**70], "kinds": (range(3), {1}, b"raw")}
    assert farpickle.dumps(data, protocol, standalone=True) == farpickle.dumps(data, protocol)


def test_farpickle_loads_it_as_any_other_stream(processes):
    processes.run("""
        import farpickle
        RATE = 1
        class Model:
            def rate(self): return RATE
        farpickle.save(Model(), "model.pkl", standalone=True)
        RATE = 2
        assert type(farpickle.load("model.pkl")) is Model
        assert farpickle.load("model.pkl", code="saved").rate() == 1
        """)


def test_what_was_left_out_raises_when_it_is_used(processes):
    processes.run("""
        import socket, warnings, farpickle
        TOKEN = "secret"
        warnings.simplefilter("ignore")
        obj = [socket.socket(), lambda: TOKEN.upper()]
        farpickle.save(obj, "a.pkl", omit=[socket.socket], standalone=True)
        """)
    check = """
import pickle, unittest
connection, shout = pickle.load(open("a.pkl", "rb"))
unittest.TestCase().assertRaisesRegex(RuntimeError, r"obj\\[0\\]", lambda: connection.send(b""))
unittest.TestCase().assertRaisesRegex(RuntimeError, "TOKEN", shout)
"""
    run_bare(processes.folder, check)


@pytest.mark.parametrize("source", ["lambda: farpickle.dumps(1)", "[farpickle.loads]"])
def test_use_of_farpickle_itself_is_refused(source):
    obj = run_as_cell(f"import farpickle; obj = {source}")["obj"]
    with pytest.raises(farpickle.UnpicklableError, match="part of farpickle"):
        farpickle.dumps(obj, standalone=True)


@pytest.mark.parametrize(("offset", "words"), [(-15, "needs Python"), (30, "damaged")])
def test_foreign_or_damaged_bytecode_is_refused(processes, offset, words):
    data = bytearray(processes.dump("def unusual(): return 1\nobj = unusual", standalone=True))
    data[data.index(bytes(sys.version_info[:2]) + b"\x07unusual") + 3 + offset] ^= 1
    (processes.folder / "stream.pkl").write_bytes(data)
    code = (
        "import pickle\ntry: pickle.load(open('stream.pkl', 'rb'))\n"
        "except pickle.UnpicklingError as e: print(e)"
    )
    assert words in run_bare(processes.folder, code)


def test_pickler_explain_and_inspect_know_the_keyword():
    function, file = run_as_cell("def unusual(): return 1")["unusual"], io.BytesIO()
    pickler = farpickle.Pickler(file, standalone=True)
    pickler.dump(function)
    assert farpickle.explain(function, standalone=True).size == pytest.approx(file.tell(), abs=10)
    pickler.dump([function, lambda: 2])
    file.seek(0)
    unpickler = pickle.Unpickler(file)
    assert unpickler.load() is unpickler.load()[0]
    assert "function unusual" in str(Report(file))
