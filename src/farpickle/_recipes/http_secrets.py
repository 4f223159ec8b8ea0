"""Credentials that HTTP clients keep."""

import re
from collections.abc import Iterable

from farpickle._recipes.context import Context

_SECRET_NAME = re.compile(r"auth|token|secret|key|passw|cookie", re.IGNORECASE)


def note_credentials(context: Context, names: Iterable[object], *others: object) -> None:
    """`names` are those of headers and query parameters. Any of `others` that is true is a secret."""
    if any(others) or any(_SECRET_NAME.search(str(name)) for name in names):
        context.carries_secret("the credentials of an HTTP client")
