"""Where the stored samples are."""

import sys
from pathlib import Path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SAMPLES = Path(__file__).parent / "samples"


def of_group(group, *kinds):
    kinds = kinds or ("stream", "checkpoint", "compressed")
    return [path for kind in kinds for path in sorted(SAMPLES.glob(f"*-{group}-{kind}.pkl"))]


def unpacked(path):
    data = path.read_bytes()
    return zstd.decompress(data) if path.stem.endswith("compressed") else data
