"""What replaces a file or a folder lets in the same people."""

import os
import struct
import sys

import pytest

import farpickle

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="POSIX access lists are Linux's")

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
OWNER, USER, GROUP, MASK, OTHERS, NO_ID = 1, 2, 4, 16, 32, 2**32 - 1
ENTRIES = [(OWNER, 7, NO_ID), (USER, 5, 4321), (GROUP, 0, NO_ID), (MASK, 5, NO_ID), (OTHERS, 0, NO_ID)]
ONE_GUEST = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ENTRIES)


def let_guest_in(path, name):
    try:
        os.setxattr(path, name, ONE_GUEST)
    except OSError as error:
        pytest.skip(f"this file system has no access lists: {error}")


def test_file_keeps_its_list(tmp_path):
    (path := tmp_path / "model.pkl").touch()
    let_guest_in(path, ACCESS)
    farpickle.save(1, path)
    assert (os.getxattr(path, ACCESS), farpickle.load(path)) == (ONE_GUEST, 1)


def test_file_does_not_gain_the_folders_list(tmp_path):
    (path := tmp_path / "model.pkl").touch()
    let_guest_in(tmp_path, DEFAULT)
    farpickle.save(1, path)
    assert ACCESS not in os.listxattr(path)


def test_folder_keeps_both_lists(tmp_path):
    (path := tmp_path / "latest").mkdir()
    let_guest_in(path, ACCESS)
    let_guest_in(path, DEFAULT)
    with farpickle.atomic_directory(path) as folder:
        (folder / "step").write_text("1")
    assert os.getxattr(path, ACCESS) == os.getxattr(path, DEFAULT) == ONE_GUEST
    assert ACCESS in os.listxattr(path / "step")
