"""Clients that no row knows. One that travels only because we rebuild its parts must not leak its key."""

from collections.abc import Mapping
from typing import Any

from farpickle._recipes.context import Context
from farpickle._recipes.lookup import CREDENTIALS
from farpickle._recipes.parts import added_attributes, is_installed, once_per_walk

_SECRET_HEADERS = ("auth", "key", "token", "secret", "cookie")


def _is_secret(name: str, value: object) -> bool:
    if not name.endswith("headers"):
        return isinstance(value, str | bytes) and bool(value)
    keys = value if isinstance(value, Mapping) else ()
    return any(word in str(key).lower() for key in keys for word in _SECRET_HEADERS)


def holder(obj: object, context: Context) -> Any:
    if context.stores_secrets or not is_installed(type(obj)):
        return NotImplemented
    if any(_is_secret(name, value) for name, value in added_attributes(obj).items() if name in CREDENTIALS):
        client = obj
        for ancestor in context.ancestors():
            if is_installed(type(ancestor)):
                client = ancestor
            elif type(ancestor).__module__ not in ("builtins", "collections"):
                break
        _, is_ours = once_per_walk(
            context, (holder, id(client)), lambda: (client, context.pickle_refuses(client))
        )
        if is_ours:
            context.carries_secret("what may be credentials")
    return NotImplemented
