"""A lazy Zarr array that reads its tiles from a TIFF file.

Reported in https://github.com/cgohlke/tifffile/issues/64
"""

import numpy as np
import tifffile
import zarr

NEEDS = ["tifffile", "zarr", "numpy"]


def build(tmp):
    tifffile.imwrite(tmp / "slide.tif", np.arange(4096, dtype="u2").reshape(64, 64), tile=(16, 16))
    return zarr.open(tifffile.imread(tmp / "slide.tif", aszarr=True), mode="r")


def check(obj):
    assert (obj.shape, obj.chunks) == ((64, 64), (16, 16))
    assert obj[40, 15:18].tolist() == [2575, 2576, 2577]
