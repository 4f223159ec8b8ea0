"""Writes the first corpus of each target: python -m fuzz.seeds READER_FOLDER INSPECT_FOLDER INDEX_FOLDER."""

import io
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

import farpickle
from fuzz import samples
from fuzz.index import seeds as index_seeds

# Opcodes that only Python 2 wrote, and extension codes.
OLD_STREAMS = [
    b"(S'a\\n'\nU\x01bT\x01\x00\x00\x00cI01\nL5L\n2(1l.",
    b"(ifuzz.samples\nPlain\n(cfuzz.samples\nPlain\no\x86.",
    b"\x80\x02\x82\x01\x83\x01\x00\x84\x01\x00\x00\x00\x87.",
    b"\x80\x04\x8d\x01\0\0\0\0\0\0\0ar\x05\0\0\0\x8e\x01\0\0\0\0\0\0\0bj\x05\0\0\0\x87.",
]


class Persistent(farpickle.Pickler):
    def persistent_id(self, obj: object) -> str | None:
        return "id" if obj == 1 else None


def streams() -> Iterator[bytes]:
    yield from OLD_STREAMS
    buffers = [pickle.PickleBuffer(b"fixed"), pickle.PickleBuffer(bytearray(b"free"))]
    yield farpickle.dumps(buffers, buffer_callback=lambda _: False)
    for protocol in range(farpickle.HIGHEST_PROTOCOL + 1):
        for obj in samples.data() + samples.code():
            if protocol >= 2 or farpickle.explain(obj, protocol=protocol).ok:  # slots need protocol 2
                yield farpickle.dumps(obj, protocol)
        file = io.BytesIO()
        Persistent(file, protocol).dump([1, 2])
        yield file.getvalue()


def main(reader: Path, inspect: Path, index: Path) -> None:
    index.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(index_seeds()):
        (index / f"seed-{number}").write_bytes(seed)
    for folder in (reader, inspect):
        folder.mkdir(parents=True, exist_ok=True)
        for number, stream in enumerate(streams()):
            (folder / f"stream-{number}").write_bytes(stream)
    for number, obj in enumerate(samples.data()[:2] + samples.code()):
        farpickle.save(obj, inspect / f"checkpoint-{number}")
        farpickle.save(obj, inspect / f"compressed-{number}", compress=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
