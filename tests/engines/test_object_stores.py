"""Checkpoints behind a URL are whole or absent: in memory, in a store that renames, and on S3."""

import gc
import io
import os
import random
import sys

import pytest

import farpickle

fsspec = pytest.importorskip("fsspec")
LARGE = random.Random(0).randbytes(1 << 20) * 36  # three parts of an upload


@pytest.fixture(scope="module")
def s3_options():
    pytest.importorskip("s3fs")
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {"key": "a", "secret": "b", "endpoint_url": "http://{}:{}".format(*server.get_host_and_port())}
    fsspec.filesystem("s3", **options).mkdir("bucket")
    yield options
    server.stop()


@pytest.fixture(params=["memory", "dir", "file", "s3"])
def place(request, tmp_path):
    """A folder's URL, and its options."""
    if request.param == "s3":
        return f"s3://bucket/{tmp_path.name}", request.getfixturevalue("s3_options")
    if request.param == "dir":
        (tmp_path / "run").mkdir()
        return "dir://run", {"path": str(tmp_path), "target_protocol": "file"}
    return f"{request.param}://{tmp_path}", None


def names_in(folder, options):
    store, path = fsspec.core.url_to_fs(folder, **options or {})
    store.invalidate_cache()
    return [os.path.basename(name) for name in store.ls(path, detail=False)]


@pytest.mark.parametrize("compress", [False, "weights"])
def test_url_gets_the_same_bytes_as_a_disk(place, compress):
    folder, options = place
    obj, url = {"large": LARGE, "step": 3}, f"{folder}/a.pkl"
    farpickle.save(None, url, storage_options=options)
    farpickle.save(obj, url, storage_options=options, compress=compress, wait=False).result()
    farpickle.save(obj, expected := io.BytesIO(), compress=compress)
    with fsspec.open(url, **options or {}) as file:
        assert file.read() == expected.getvalue()
    assert farpickle.load(url, storage_options=options, mmap=True) == obj
    assert farpickle.load(url, storage_options=options, keys=["step"]) == {"step": 3}
    with pytest.raises(FileNotFoundError):
        farpickle.load(f"{folder}/missing.pkl", storage_options=options)


def test_save_that_stops_half_way_leaves_the_old_file_and_nothing_else(place):
    folder, options = place
    farpickle.save("old", f"{folder}/a.pkl", storage_options=options)
    for name in ("a.pkl", "new.pkl"):
        for start in (b"", LARGE):
            with pytest.raises(farpickle.UnpicklableError):
                farpickle.save([start, (i for i in "a")], f"{folder}/{name}", storage_options=options)
    gc.collect()
    assert names_in(folder, options) == ["a.pkl"]
    assert farpickle.load(f"{folder}/a.pkl", storage_options=options) == "old"


@pytest.mark.parametrize(("method", "count"), [("upload_part", 2), ("complete_multipart_upload", 1)])
def test_failure_in_the_middle_of_an_upload(s3_options, monkeypatch, method, count):
    backend = pytest.importorskip("moto.s3.models").S3Backend
    denied = pytest.importorskip("moto.s3.exceptions").AccessForbidden
    run = farpickle.Checkpoints(f"s3://bucket/{method}", keep=1, storage_options=s3_options)
    run.save(1, "old")
    own, calls = getattr(backend, method), []

    def failing(*arguments, **keywords):
        calls.append(1)
        if len(calls) % count == 0:
            raise denied("the credentials have expired")
        return own(*arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(backend, method, failing)
        for step in (1, 2):
            assert isinstance(run.save(step, LARGE, wait=False).exception(), OSError)
    gc.collect()
    assert (run.steps, run.load()) == ([1], "old")
    unfinished = fsspec.filesystem("s3", **s3_options).list_multipart_uploads("bucket")
    assert [each for each in unfinished if method in each["Key"]] == []
    run.save(2, LARGE)
    assert (run.steps, run.load() == LARGE) == ([2], True)


def test_exit_waits_for_an_upload(processes, s3_options):
    saving = f"farpickle.save(bytes(36 << 20), 's3://bucket/last', wait=False, storage_options={s3_options})"
    processes.run("import farpickle", saving)
    assert farpickle.load("s3://bucket/last", storage_options=s3_options) == bytes(36 << 20)


def test_url_without_fsspec_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(ModuleNotFoundError, match="pip install fsspec"):
        farpickle.save(1, "s3://bucket/a")
