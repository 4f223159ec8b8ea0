"""Zip archives, which torch.save and numpy.savez write."""

import zipfile

from farpickle._errors import CorruptError
from farpickle._formats import torch_archives
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import Source


def unwrap(source: Source, opening: Opening) -> Source:
    file = opening.seekable(source)  # the directory is at the end
    try:
        archive = zipfile.ZipFile(file)
    except torch_archives.DAMAGE:
        raise CorruptError("it is a zip archive that is damaged or cut short") from None
    names = archive.namelist()
    for name in names:
        folder = name.removesuffix("data.pkl")
        if (
            name.endswith("/data.pkl")
            and name.count("/") == 1
            and {f"{folder}version", f"{folder}.data/version"} & {*names}
        ):
            return torch_archives.unwrap(archive, file, folder, opening)
    if names and names[0].endswith(".npy"):
        raise Foreign("it is a NumPy .npz file. Open it with numpy.load")
    raise Foreign("it is a zip archive. Unpack it first, or open it with the library that wrote it")
