"""tar archives, which pandas writes for a name that ends in .tar."""

import tarfile
from typing import NoReturn

from farpickle._errors import CorruptError
from farpickle._formats.opening import Foreign, Opening
from farpickle._formats.sources import Source

CAUSE = "it is a tar archive. Unpack it first, or open it with the library that wrote it"


def unwrap(source: Source, opening: Opening) -> NoReturn:
    def check() -> None:
        try:
            with tarfile.open(fileobj=source.stream, mode="r|") as archive:
                for _member in archive:
                    opening.progress(None)
        except tarfile.TarError as error:
            raise CorruptError(f"it is a tar archive that is damaged or cut short ({error})") from None

    raise Foreign(CAUSE, check=check)
