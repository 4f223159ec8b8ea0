"""Each way to name, call or change something: pickle makes a marker, and a safe load does not."""

import argparse
import collections
import copyreg
import enum
import functools
import gzip
import io
import json
import os
import pickle
import subprocess
import sys
import threading
import uuid

import pytest

import farpickle

MKDIR = b"cos\nmkdir\n"
CALL = b"(Vmarker\ntR"


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


class Marks:
    def __init__(self, path="marker"):
        os.mkdir(path)


class MarksWhenNew:
    def __new__(cls, path="marker", **_):
        os.mkdir(path)
        return super().__new__(cls)


class Settings:
    def __init__(self, rate):
        self.rate = rate

    @staticmethod
    def mark():
        os.mkdir("marker")


class Stage(enum.Enum):
    TRAIN = 1


HERE = __name__.encode()
MARK = Call(os.mkdir, ("marker",))
STREAMS = {
    "GLOBAL": MKDIR + CALL + b".",
    "STACK_GLOBAL": b"\x80\x04Vos\nVmkdir\n\x93" + CALL + b".",
    "STACK_GLOBAL from the memo": b"\x80\x04Vos\n\x940Vint\n\x940Vmkdir\nq\x010h\x00h\x01\x93" + CALL + b".",
    "INST": b"(Vmarker\nios\nmkdir\n.",
    "OBJ": b"(" + MKDIR + b"Vmarker\no.",
    "NEWOBJ": b"\x80\x02c" + HERE + b"\nMarksWhenNew\n)\x81.",
    "NEWOBJ_EX": b"\x80\x04c" + HERE + b"\nMarksWhenNew\n)}\x92.",
    "a name of Python 2": b"c__builtin__\neval\n(V__import__('os').mkdir('marker')\ntR.",
    "a dotted name": b"\x80\x04cuuid\nos.mkdir\n" + CALL + b".",
    "a dotted name below an admitted one": b"\x80\x04cuuid\nUUID.__init__.__builtins__.get\n(Veval\ntR"
    b"(V__import__('os').mkdir('marker')\ntR.",
    "getattr on a value": b"cbuiltins\ngetattr\n(cpathlib\nPath\n(Vmarker\ntRVmkdir\ntR)R.",
    "getattr on a class": b"cbuiltins\ngetattr\n(cpathlib\nPath\nVmkdir\ntR(cpathlib\nPath\n(Vmarker\ntRtR.",
    "partial": b"cfunctools\npartial\n(" + MKDIR + b"Vmarker\ntR)R.",
    "partial filled by BUILD": b"cfunctools\npartial\n(cbuiltins\nint\ntR(" + MKDIR + b"(Vmarker\nt}Ntb)R.",
    "_reconstructor": b"ccopyreg\n_reconstructor\n(c%b\nMarks\nc%b\nMarks\nVmarker\ntR." % (HERE, HERE),
    "__newobj__": b"ccopyreg\n__newobj__\n(c" + HERE + b"\nMarksWhenNew\ntR.",
    "a nested loads": pickle.dumps(Call(pickle.loads, (pickle.dumps(MARK),))),
    "inside a value": pickle.dumps({"a": [collections.OrderedDict(b=MARK)]}),
    "dropped before the end": MKDIR + CALL + b"0N.",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_only_pickle_marks(data, load=pickle.loads):
    with pytest.raises(farpickle.UntrustedError) as caught:
        farpickle.safe_loads(data)
    assert caught.value.names == farpickle.untrusted(data) != []
    with pytest.warns(farpickle.CopyWarning):
        farpickle.safe_loads(data, placeholders=True)
    assert not os.path.exists("marker")
    load(data)
    assert os.path.isdir("marker")


@pytest.mark.parametrize("way", STREAMS)
def test_way_to_name_or_call(way):
    assert_only_pickle_marks(STREAMS[way])


@pytest.mark.parametrize("code", [b"\x82\xf0", b"\x83\xf0\x00", b"\x84\xf0\x00\x00\x00"])
def test_extension_code_also_once_it_is_cached(code):
    copyreg.add_extension("os", "mkdir", 240)
    try:
        data = b"\x80\x02" + code + CALL + b"."
        assert pickle.loads(b"\x80\x02" + code + b".") is os.mkdir
        assert_only_pickle_marks(data)
    finally:
        copyreg.remove_extension("os", "mkdir", 240)


def test_code_by_value():
    assert_only_pickle_marks(farpickle.dumps(Call(lambda: os.mkdir("marker"), ())))


def test_held_callable():
    data = pickle.dumps(collections.defaultdict(Marks))
    assert_only_pickle_marks(data, lambda data: pickle.loads(data)["missing"])


def test_general_callable_of_the_list_cannot_be_held():
    data = b"ccollections\ndefaultdict\n(cbuiltins\ngetattr\ntR."
    with pytest.raises(farpickle.UntrustedError, match=r"builtins\.getattr is held"):
        farpickle.safe_loads(data)


def test_recipe_that_opens_a_file_is_untrusted():
    with open("log", "a") as log:
        data = farpickle.dumps([log, threading.Lock()])
    os.remove("log")
    assert "farpickle.restore.files.raw" in farpickle.untrusted(data)
    with pytest.raises(farpickle.UntrustedError):
        farpickle.safe_loads(data)
    assert not os.path.exists("log")


def test_persistent_id_is_refused():
    with pytest.raises(pickle.UnpicklingError, match="persistent"):
        farpickle.safe_loads(b"Pa\n.")


def test_no_module_is_imported(processes):
    processes.write("marks.py", "import os; os.mkdir('marker'); Name = 1")
    processes.run("""
        import os, pickle, sys, farpickle
        for data in (b"cmarks\\nName\\n.", b"c_codecs\\nencode\\n(Va\\nVidna\\ntR."):
            try:
                farpickle.safe_loads(data)
            except farpickle.UntrustedError:
                assert not os.path.exists("marker") and "encodings.idna" not in sys.modules
            else:
                raise AssertionError(data)
        pickle.loads(b"cmarks\\nName\\n0" + data)
        assert os.path.exists("marker") and "encodings.idna" in sys.modules
        """)


CHANGES = {
    "BUILD on a class": (b"ccollections\nCounter\n(N}Vmarker\nI1\nstb.", "collections.Counter.marker"),
    "BUILD on a function": (b"ccopyreg\n_reconstructor\n}Vmarker\nI1\nsb.", "copyreg._reconstructor.marker"),
    "BUILD on a singleton": (b"cuuid\nSafeUUID\n(I0\ntR}Vmarker\nI1\nsb.", "uuid.SafeUUID.safe.marker"),
    "setattr on a class": (b"cbuiltins\nsetattr\n(cuuid\nUUID\nVmarker\nI1\ntR.", "uuid.UUID.marker"),
    "setattr on a singleton": (
        b"cbuiltins\nsetattr\n(cuuid\nSafeUUID\n(I0\ntRVmarker\nI1\ntR.",
        "uuid.SafeUUID.safe.marker",
    ),
    "vars of a singleton": (
        b"cbuiltins\nvars\n(cuuid\nSafeUUID\n(I0\ntRtRVmarker\nI1\ns.",
        "uuid.SafeUUID.safe.marker",
    ),
    "BUILD on a trusted module": (b"c__main__\nuuid\n}Vmarker\nI1\nsb.", "uuid.marker"),
    "SETITEM on a trusted dict": (b"c__main__\ntable\nVmarker\nI1\ns.", "table['marker']"),
    "SETITEMS on a trusted dict": (b"c__main__\ntable\n(Vmarker\nI1\nu.", "table['marker']"),
    "APPEND on a trusted list": (b"c__main__\nrows\nI1\na.", "rows[0]"),
    "APPENDS on a trusted list": (b"c__main__\nrows\n(I1\ne.", "rows[0]"),
    "ADDITEMS on a trusted set": (b"\x80\x04c__main__\nseen\n(I1\n\x90.", "min(seen)"),
    "APPENDS through the memo": (b"c__main__\nrows\nq\x000h\x00(I1\ne.", "rows[0]"),
}


@pytest.mark.parametrize("way", CHANGES)
def test_way_to_change_what_the_stream_has_not_made(way, processes):
    data, marker = CHANGES[way]
    processes.run(f"""
        import collections, contextlib, copyreg, pickle, uuid, farpickle
        table, rows, seen = {{}}, [], set()
        def marker():
            with contextlib.suppress(AttributeError, LookupError, ValueError):
                return {marker}
        trusted = ["__main__." + name for name in ("table", "rows", "seen", "uuid")]
        try:
            farpickle.safe_loads({data!r}, trusted=trusted)
        except farpickle.UntrustedError:
            assert marker() is None
        else:
            raise AssertionError("it was loaded")
        pickle.loads({data!r})
        assert marker() == 1
        """)


# ---- Through the libraries' own functions ----


def test_pickle_nested_in_a_torch_storage():
    torch = pytest.importorskip("torch")
    torch.save(MARK, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    assert_only_pickle_marks(pickle.dumps(Call(torch.storage._load_from_bytes, (file.getvalue(),))))


@pytest.mark.parametrize("is_zip", [True, False])
def test_torch_file(is_zip):
    torch = pytest.importorskip("torch")
    torch.save([torch.ones(2), MARK], file := io.BytesIO(), _use_new_zipfile_serialization=is_zip)
    assert_only_pickle_marks(file.getvalue(), lambda data: torch.load(io.BytesIO(data), weights_only=False))


def test_function_given_to_a_tensors_constructor():
    torch = pytest.importorskip("torch")
    data = pickle.dumps(Call(torch._tensor._rebuild_from_type_v2, (os.mkdir, type(None), ("marker",), {})))
    assert_only_pickle_marks(data)


def test_pickle_nested_in_a_joblib_object_array():
    joblib, np = pytest.importorskip("joblib"), pytest.importorskip("numpy")
    joblib.dump([np.ones(3), np.array([MARK], object)], file := io.BytesIO())
    assert_only_pickle_marks(file.getvalue(), lambda data: joblib.load(io.BytesIO(data)))


def test_class_given_to_a_pandas_index():
    pd = pytest.importorskip("pandas")
    assert_only_pickle_marks(pickle.dumps(Call(pd.core.indexes.base._new_Index, (MarksWhenNew, {}))))


def test_function_held_by_an_estimator():
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    data = pickle.dumps(preprocessing.FunctionTransformer(os.mkdir))
    assert_only_pickle_marks(data, lambda data: pickle.loads(data).func("marker"))


def test_no_object_array_is_made_of_raw_bytes():
    np = pytest.importorskip("numpy")
    address = id(None).to_bytes(8, sys.byteorder)
    data = pickle.dumps(Call(np.ndarray, ((1,), np.dtype(object), address)))
    with pytest.raises(farpickle.UntrustedError, match="objects of raw bytes"):
        farpickle.safe_loads(data)
    assert pickle.loads(data)[0] is None


# ---- The error, and trust ----


def test_whole_stream_is_checked_before_the_first_call():
    with pytest.raises(farpickle.UntrustedError) as caught:
        farpickle.safe_loads(pickle.dumps([Call(Marks, ()), Settings(1), Call(print, ())]), trusted=[Marks])
    assert not os.path.exists("marker")
    assert caught.value.names == ["builtins.print", f"{__name__}.Settings"]
    assert isinstance(caught.value, pickle.UnpicklingError)
    assert pickle.loads(pickle.dumps(caught.value)).names == caught.value.names


@pytest.mark.parametrize("protocol", range(6))
def test_line_in_the_error_can_be_pasted(protocol):
    data = pickle.dumps([Settings(0.5), Stage.TRAIN, functools.partial(max, 1), Settings.mark], protocol)
    with pytest.raises(farpickle.UntrustedError) as caught:
        farpickle.safe_loads(data)
    keywords = eval(f"dict({str(caught.value).splitlines()[-1]})")
    settings, stage, at_least_1, mark = farpickle.safe_loads(data, **keywords)
    assert (settings.rate, stage, at_least_1(0), mark) == (0.5, Stage.TRAIN, 1, Settings.mark)
    assert farpickle.untrusted(data, **keywords) == []


def test_trust_in_a_class_does_not_reach_its_attributes():
    for protocol in (2, 4):
        with pytest.raises(farpickle.UntrustedError, match=r"Settings\.mark"):
            farpickle.safe_loads(pickle.dumps(Call(Settings.mark, ()), protocol), trusted=[Settings])
    assert not os.path.exists("marker")


def test_name_is_judged_after_renaming():
    data = pickle.dumps(uuid.UUID(int=1))
    with pytest.raises(farpickle.UntrustedError, match="MarksWhenNew"):
        farpickle.safe_loads(data, rename={"uuid.UUID": MarksWhenNew})


@pytest.mark.parametrize("trusted", [[os], [1], None])
def test_what_is_no_name_cannot_be_trusted(trusted):
    with pytest.raises(TypeError):
        farpickle.safe_loads(b"N.", trusted=trusted)


def test_name_stays_text_in_the_error():
    with pytest.raises(farpickle.UntrustedError) as caught:
        farpickle.safe_loads(b"c\x1b[2Jos\nsystem\n.")
    assert "\x1b" not in str(caught.value)


def test_untrusted_raises_for_a_file_that_it_cannot_read_to_the_end():
    with pytest.raises((pickle.UnpicklingError, EOFError)):
        farpickle.untrusted(pickle.dumps([1, "text", MARK])[:-4])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_path_file_and_pipe_agree(pack, tmp_path):
    def from_a_pipe(path, **options):
        copy = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
        with subprocess.Popen([sys.executable, "-c", copy, path], stdout=subprocess.PIPE) as child:
            return farpickle.safe_load(child.stdout, **options)

    def from_a_file(path, **options):
        with open(path, "rb") as file:
            return farpickle.safe_load(file, **options)

    (path := tmp_path / "a").write_bytes(pack(pickle.dumps([Settings(2), "x" * 100_000])))
    for load in (farpickle.safe_load, from_a_file, from_a_pipe):
        with pytest.raises(farpickle.UntrustedError, match="Settings"):
            load(path)
        assert load(path, trusted=[Settings])[0].rate == 2


def test_command_line_says_whether_a_file_is_safe(tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "farpickle", *arguments], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    (tmp_path / "plain").write_bytes(pickle.dumps({"a": uuid.UUID(int=1)}))
    (tmp_path / "marks").write_bytes(STREAMS["GLOBAL"])
    assert run("verify", "--safe", "plain")[0] == run("verify", "marks")[0] == 0
    status, text = run("verify", "--safe", "marks")
    assert status == 1
    assert "os.mkdir" in text
    assert "Safe to load" in run("inspect", "plain")[1]
    reports = [json.loads(run("inspect", "--json", name)[1]) for name in ("plain", "marks")]
    assert [(each["safe"], list(each["untrusted"])) for each in reports] == [
        (True, []),
        (False, ["os.mkdir"]),
    ]
    assert not os.path.exists("marker")


# ---- What an instance may claim to be ----


def with_state(cls, state, *more):
    return Call(copyreg._reconstructor, (cls, object, None), state, *more)


def test_stand_ins_answer_cannot_be_forged():
    torch = pytest.importorskip("torch")
    parts = [MARK, 1001, {}, NotImplemented, []]
    nested = b"".join(pickle.dumps(part, 2) for part in parts[:3]) + b"cbuiltins\nNotImplemented\n.]."
    data = pickle.dumps(Call(torch.storage._load_from_bytes, (nested,)))
    with pytest.raises(farpickle.UntrustedError):
        farpickle.safe_loads(data)
    assert not os.path.exists("marker")
    with pytest.raises(RuntimeError):
        pickle.loads(data)
    assert os.path.isdir("marker")


def test_no_instance_claims_to_be_an_array_at_an_address():
    np, torch = pytest.importorskip("numpy"), pytest.importorskip("torch")
    bunch = pytest.importorskip("sklearn.utils").Bunch
    mine = np.arange(3)
    claim = {"__array_interface__": mine.__array_interface__}
    layer = torch.nn.Identity()
    layer._modules.update(claim)
    odd_key = with_state(argparse.Namespace, {np.str_(*claim): mine.__array_interface__})
    pairs = Call(copyreg._reconstructor, (torch.optim.lr_scheduler.StepLR, object, None), claim)
    for obj in (argparse.Namespace(**claim), bunch(**claim), layer, odd_key, pairs):
        for protocol in (0, 4):
            data = pickle.dumps(obj, protocol)
            assert np.shares_memory(np.asarray(pickle.loads(data)), mine)
            with pytest.raises(farpickle.UntrustedError, match="__array_interface__"):
                farpickle.safe_loads(data)
    assert farpickle.safe_loads(pickle.dumps(argparse.Namespace(**claim)), trusted=[argparse.Namespace])


def test_setstate_is_given_nothing_that_it_would_call():
    torch = pytest.importorskip("torch")
    ridge = pytest.importorskip("sklearn.linear_model").Ridge
    duck = argparse.Namespace(get=torch.nn.Identity(), pop=torch.nn.Identity())
    optimizer = {"defaults": {}, "state": duck, "param_groups": []}
    for obj in (
        with_state(torch.optim.Adam, optimizer),
        with_state(ridge, duck),
        with_state(ridge, {"predict": duck.get}),
        with_state(pytest.importorskip("sklearn.svm").SVC, {"predict_proba": duck.get}),
        collections.defaultdict(duck.get),
    ):
        with pytest.raises(farpickle.UntrustedError):
            farpickle.safe_loads(pickle.dumps(obj))


def test_estimator_that_would_open_files_needs_trust():
    text = pytest.importorskip("sklearn.feature_extraction.text")
    pipeline = pytest.importorskip("sklearn.pipeline")
    for model in (text.CountVectorizer(input="filename"), pipeline.Pipeline([], memory="cache")):
        with pytest.raises(farpickle.UntrustedError, match=type(model).__name__):
            farpickle.safe_loads(data := pickle.dumps(model))
        assert farpickle.safe_loads(data, trusted=[type(model)]).get_params() == model.get_params()


def test_record_is_not_taken_for_a_dtype():
    np = pytest.importorskip("numpy")
    record = np.rec.array([(0, None)], dtype=[("hasobject", "i1"), ("o", "O")])[0]
    with pytest.raises(farpickle.UntrustedError):
        farpickle.safe_loads(pickle.dumps(Call(np.ndarray, ((1,), record, bytes(record.itemsize)))))


def test_zone_that_the_process_shares_gets_no_new_period():
    pytz = pytest.importorskip("pytz")
    before = dict(pytz.timezone("Europe/Paris")._tzinfos)
    with pytest.raises(farpickle.UntrustedError):
        farpickle.safe_loads(pickle.dumps(Call(pytz._p, ("Europe/Paris", 60, 0, "marker"))))
    assert pytz.timezone("Europe/Paris")._tzinfos == before


def test_result_of_a_trusted_function_is_not_taken_for_a_class():
    data = b"ccopyreg\n__newobj__\n(cfunctools\npartial\n(cbuiltins\nint\ntRtR."
    with pytest.raises(pickle.UnpicklingError):
        farpickle.safe_loads(data, trusted=[functools.partial])


def test_untrusted_names_a_misused_stand_in():
    np = pytest.importorskip("numpy")
    make = np.ones(1).__reduce__()[0]
    for arguments in ((np.ndarray, (5,), b"b"), (np.ndarray, (1, 5), b"b"), (uuid.UUID, (0,), b"b")):
        with pytest.raises(farpickle.UntrustedError) as caught:
            farpickle.safe_loads(data := pickle.dumps(Call(make, arguments)))
        assert farpickle.untrusted(data) == caught.value.names == [f"{make.__module__}._reconstruct"]
