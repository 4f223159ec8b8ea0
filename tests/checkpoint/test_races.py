"""Several writers and readers on one name."""

import os
import subprocess
import sys

import pytest

import farpickle

WRITERS, SAVES_EACH, READERS = 4, 75, 2

WRITER = f"""
    import sys, farpickle
    failures = []
    for _ in range({SAVES_EACH}):
        try:
            farpickle.save([sys.argv[1], sys.argv[1].encode() * 2**22], "run/model.pkl")
        except OSError as error:
            failures.append(error)
    print(failures)
    """
READER = """
    import os, farpickle
    reads = 0
    while not (reads and os.path.exists("done")):
        name, data = farpickle.load("run/model.pkl")
        assert data == name.encode() * 2**22
        reads += 1
    """
FOLDER_WRITER = """
    import sys, farpickle
    from farpickle._storage import directories
    if sys.argv[2] == "renames":
        directories._exchange = lambda first, second: False
    for _ in range(40):
        with farpickle.atomic_directory("run/latest") as folder:
            for name in "a", "b":
                (folder / (name + sys.argv[1])).write_text(sys.argv[1])
    """


def start(processes, name, source, *arguments):
    script = processes.folder / name
    if not script.exists():
        processes.write(name, source)
    command = [sys.executable, script, *arguments]
    return subprocess.Popen(command, cwd=processes.folder, stdout=subprocess.PIPE, text=True)


def test_writers_and_busy_readers_never_fail(processes, tmp_path):
    (tmp_path / "run").mkdir()
    farpickle.save(["x", b"x" * 2**22], tmp_path / "run/model.pkl")
    readers = [start(processes, "reader.py", READER) for _ in range(READERS)]
    try:
        writers = [start(processes, "writer.py", WRITER, str(number)) for number in range(WRITERS)]
        failures = [writer.communicate()[0].strip() for writer in writers]
    finally:
        (tmp_path / "done").touch()
        for reader in readers:
            reader.communicate()
    assert failures == ["[]"] * WRITERS
    assert [reader.returncode for reader in readers] == [0] * READERS
    assert os.listdir(tmp_path / "run") == ["model.pkl"]


@pytest.mark.parametrize("method", ["exchange", "renames"])
def test_writers_of_one_folder_all_succeed_and_one_wins(processes, tmp_path, method):
    (tmp_path / "run").mkdir()
    writers = [start(processes, "writer.py", FOLDER_WRITER, str(number), method) for number in range(WRITERS)]
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0] * WRITERS
    assert os.listdir(tmp_path / "run") == ["latest"]
    assert sorted(os.listdir(tmp_path / "run/latest")) in [[f"a{n}", f"b{n}"] for n in range(WRITERS)]
