"""Files as people have them: good, packed, cut and foreign."""

import bz2
import functools
import gzip
import importlib
import io
import lzma
import os
import pickle
import random
import struct
import tarfile
import tempfile
import zipfile
from pathlib import Path

import farpickle
from farpickle._formats.checkpoint.packing import ZSTD

VALUE = {"rate": 0.125, "kind": range(3), "name": "héllo", "raw": random.Random(0).randbytes(100_000)}


def zstd(data):
    module = importlib.import_module(ZSTD)
    return module.compress(data, options={module.CompressionParameter.checksum_flag: 1})


def checkpoint(value, **options):
    with tempfile.TemporaryDirectory() as folder:
        farpickle.save(value, os.path.join(folder, "a"), **options)
        return Path(folder, "a").read_bytes()


def tar(data, name="inner.pkl"):
    file, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(data)
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def zipped(data, name="inner.pkl"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)
        archive.writestr("model/version", "3")
    return file.getvalue()


def legacy_torch(items=1000):
    """Laid out as torch.save did before 1.6, with one storage of floats."""
    storage = b"\x80\x02(X\x07\0\0\0storagectorch\nFloatStorage\nX\x01\0\0\x000X\x03\0\0\0cpuJ%bNtQ."
    start = b"".join(pickle.dumps(part, 2) for part in (0x1950A86A20F9469CFC6C, 1001, {"little": True}))
    pickles = start + storage % struct.pack("<i", items) + pickle.dumps(["0"], 2)
    return pickles + struct.pack("<q", items) + bytes(4 * items)


def joblib():
    """As before version 0.10: the array lies in a file of its own."""
    return b"\x80\x02]cjoblib.numpy_pickle\nNDArrayWrapper\n)\x81}ba."


def _half(data):
    return data[: len(data) // 2]


def _flipped(data):
    return _half(data) + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]


@functools.cache
def files():
    """A name -> its bytes, and None if they give VALUE, or else words that name the cause."""
    plain = {f"protocol {protocol}": pickle.dumps(VALUE, protocol) for protocol in (0, 2, 5)}
    ours = {"checkpoint": checkpoint(VALUE), "compressed checkpoint": checkpoint(VALUE, compress=True)}
    ours["weights"] = checkpoint(VALUE, compress="weights")
    packed = {
        f"{name} in {codec}": pack((plain | ours)[name])
        for name in ("protocol 0", "protocol 5", "checkpoint")
        for codec, pack in {
            "gzip": gzip.compress,
            "bz2": bz2.compress,
            "xz": lzma.compress,
            "zstd": zstd,
        }.items()
    }
    packed["compressed checkpoint in gzip"] = gzip.compress(ours["compressed checkpoint"])
    good = plain | ours | packed
    archive = zipped(plain["protocol 2"], "model/data.pkl")
    foreign = {
        "page": (b"\n<!DOCTYPE html><title>403</title>", "HTML page"),
        "pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        "JSON": (b'{"error": "denied"}', "JSON"),
        "npy": (b"\x93NUMPY\x01\0v\0{'descr': '<i8'}", "numpy.load"),
        "tar": (tar(plain["protocol 5"]), "tar archive"),
        "zip": (zipped(plain["protocol 5"]), "zip archive"),
    }
    return {
        **{name: (data, None) for name, data in good.items()},
        **{f"half of {name}": (_half(data), "cut short") for name, data in good.items()},
        **{f"flipped {name}": (_flipped(data), "damaged") for name, data in (ours | packed).items()},
        "checkpoint without its last byte": (ours["checkpoint"][:-1], "cut short"),
        "flipped checkpoint in sound gzip": (gzip.compress(_flipped(ours["checkpoint"])), "checksum"),
        "torch": (archive, None),
        "torch in gzip": (gzip.compress(archive), None),
        "empty": (b"", "empty"),
        "empty in gzip": (gzip.compress(b""), "empty"),
        "zeros": (bytes(2000), "no pickle"),
        **foreign,
        **{f"{name} in gzip": (gzip.compress(data), words) for name, (data, words) in foreign.items()},
    }
