"""Puts one of the two extension modules in this module's place. src/core/cpython says how they differ."""

import os
import sys

from farpickle import _layouts

_is_private = _layouts.are_tested() and os.environ.get("FARPICKLE_PUBLIC_API", "0") in ("", "0")
_name = "farpickle._core_private" if _is_private else "farpickle._core_public"
sys.modules[__name__] = __import__(_name, fromlist=["dumps"])
