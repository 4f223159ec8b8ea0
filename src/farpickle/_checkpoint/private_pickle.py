"""A pickle module for torch.save that gives away no more than farpickle.save does."""

import functools
from typing import Any

from farpickle import _picklers
from farpickle._checkpoint.privacy import Stored
from farpickle._code import purposes


class Pickler(_picklers.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._make_findings = functools.partial(Stored, frozenset(), False)
        self._purpose = purposes.CHECKPOINT
