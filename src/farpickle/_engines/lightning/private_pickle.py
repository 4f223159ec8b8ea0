"""A pickle module for torch.save that gives away no more than farpickle.save does."""

import functools
from typing import Any

from farpickle import _core
from farpickle._api import picklers
from farpickle._send import SendPolicy
from farpickle._send.privacy import Stored
from farpickle.restore._definitions import purposes

_POLICY = SendPolicy(purposes.CHECKPOINT, functools.partial(Stored, frozenset(), False))


class Pickler(picklers.Pickler):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        _core.set_policy(self, _POLICY)
