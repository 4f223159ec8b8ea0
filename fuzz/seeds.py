"""Writes the first corpus of each target: python -m fuzz.seeds TARGET FOLDER."""

import io
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

import farpickle
from fuzz import index, safe, samples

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


def _with_checkpoints() -> Iterator[bytes]:
    yield from streams()
    for obj in samples.data()[:2] + samples.code():
        for compress in (False, True):
            farpickle.save(obj, file := io.BytesIO(), compress=compress)
            yield file.getvalue()


def main(target: str, folder: Path) -> None:
    seeds = {"reader": streams, "inspector": _with_checkpoints, "index": index.seeds, "safe": safe.seeds}
    folder.mkdir(parents=True)
    for number, seed in enumerate(seeds[target]()):
        (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
